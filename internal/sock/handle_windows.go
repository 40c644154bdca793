package sock

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/windows"
)

// fileInformation returns a class of information about h that is one word long.
func fileInformation(h windows.Handle, class uint32) (word uint32, ok bool) {
	var status windows.IO_STATUS_BLOCK
	// The I/O manager answers these classes itself, and is done with word on return.
	err := windows.NtQueryInformationFile(h, &status, (*byte)(unsafe.Pointer(&word)), uint32(unsafe.Sizeof(word)), class)
	return word, err == nil
}

// IsOverlapped reports whether calls on h can return before they are over.
func IsOverlapped(h windows.Handle) bool {
	const fileModeInformation = 16
	mode, ok := fileInformation(h, fileModeInformation)
	return ok && mode&(windows.FILE_SYNCHRONOUS_IO_ALERT|windows.FILE_SYNCHRONOUS_IO_NONALERT) == 0
}

// OnlyAppends reports whether every write to h goes to the end of its file.
func OnlyAppends(h windows.Handle) bool {
	const fileAccessInformation = 8
	access, _ := fileInformation(h, fileAccessInformation)
	return access&(windows.FILE_APPEND_DATA|windows.FILE_WRITE_DATA) == windows.FILE_APPEND_DATA
}

// PipeWriteLimit returns the longest write to h that is all or nothing. A
// cancelled write to a pipe reports no bytes, even if the reader took some. But
// one that fits in the pipe's buffer is over before the reader comes to it.
func PipeWriteLimit(h windows.Handle) uint32 {
	var flags, fromServer, toServer uint32
	switch err := windows.GetNamedPipeInfo(h, &flags, &fromServer, &toServer, nil); {
	case err != nil:
		return 4096 // A device, or a handle without the right to ask. This is a pipe's usual size.
	case flags&windows.PIPE_TYPE_MESSAGE != 0:
		return MaxTransfer // A shorter write would be another message.
	case flags&windows.PIPE_SERVER_END != 0:
		return min(max(fromServer, 1), MaxTransfer)
	default:
		return min(max(toServer, 1), MaxTransfer)
	}
}

// IsEndOfStream reports whether a read's error only says that nothing is left.
func IsEndOfStream(err error) bool {
	return errors.Is(err, windows.ERROR_HANDLE_EOF) || errors.Is(err, windows.ERROR_BROKEN_PIPE)
}

// IsOverflow reports whether a read's error only says that it filled its buffer
// with the start of a longer message.
func IsOverflow(err error) bool {
	return errors.Is(err, windows.WSAEMSGSIZE) || errors.Is(err, windows.ERROR_MORE_DATA)
}
