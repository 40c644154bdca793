package sim

// The platform's error numbers.
const (
	AddressInUse  = errAddressInUse
	BrokenPipe    = errBrokenPipe
	NoDescriptors = errNoDescriptors
	NoSpace       = errNoSpace
	NotConnected  = errNotConnected
	Refused       = errRefused
	Reset         = errReset
	TooLong       = errTooLong
)
