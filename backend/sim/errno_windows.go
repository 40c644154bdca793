package sim

import "golang.org/x/sys/windows"

// Winsock's own numbers, as a real context reports them.
const (
	errAddressInUse  = windows.WSAEADDRINUSE
	errBadDescriptor = windows.WSAENOTSOCK
	errBrokenPipe    = windows.WSAESHUTDOWN
	errInvalid       = windows.WSAEINVAL
	errNoDescriptors = windows.WSAEMFILE
	errNoSpace       = windows.WSAENOBUFS
	errNotConnected  = windows.WSAENOTCONN
	errRefused       = windows.WSAECONNREFUSED
	errReset         = windows.WSAECONNRESET
	errTooLong       = windows.WSAEMSGSIZE
)
