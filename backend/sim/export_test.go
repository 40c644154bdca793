package sim

// The platform's error numbers.
const (
	ErrAddressInUse  = errAddressInUse
	ErrBrokenPipe    = errBrokenPipe
	ErrNoDescriptors = errNoDescriptors
	ErrNoSpace       = errNoSpace
	ErrNotConnected  = errNotConnected
	ErrRefused       = errRefused
	ErrReset         = errReset
	ErrTooLong       = errTooLong
)
