//go:build !windows

package sim

import "syscall"

const (
	errAddressInUse  = syscall.EADDRINUSE
	errBadDescriptor = syscall.EBADF
	errBrokenPipe    = syscall.EPIPE
	errInvalid       = syscall.EINVAL
	errNoDescriptors = syscall.EMFILE
	errNoSpace       = syscall.ENOBUFS
	errNotConnected  = syscall.ENOTCONN
	errRefused       = syscall.ECONNREFUSED
	errReset         = syscall.ECONNRESET
	errTooLong       = syscall.EMSGSIZE
)
