package backend

import (
	"errors"
	"fmt"
	"math/bits"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// What Attach keeps in a handle's Flags.
const (
	// writeLimitMask covers the binary logarithm of the longest write.
	writeLimitMask = 1<<5 - 1
	// skipsPort says that a call which succeeds at once queues no packet.
	skipsPort = 1 << 5
)

func writeLimit(h *driver.Handle) int { return 1 << (h.Flags & writeLimitMask) }

// maxSend bounds a write to a stream socket. An overlapped send ends only when
// all of it has been taken, so a longer one would hide a slow peer's progress.
const maxSend = 256 << 10

// Attach ties h to the port, until its last duplicate is closed.
func (d *iocp) Attach(h *driver.Handle) error {
	handle, limit, maySkip := windows.Handle(h.FD), uint32(sock.MaxTransfer), true
	switch {
	case h.Kind.IsSocket():
		protocol, err := sock.Protocol(h.FD)
		if err != nil {
			return err
		}
		// A layered provider with handles of its own loses completions if
		// packets are skipped (Microsoft's KB2568167).
		limit, maySkip = maxSend, protocol.ServiceFlags1&windows.XP1_IFS_HANDLES != 0
	case !isOverlapped(handle):
		return driver.ErrBlocking
	case h.Kind == driver.Pipe:
		limit = pipeWriteLimit(handle)
	}
	if _, err := windows.CreateIoCompletionPort(handle, d.port, keyIO, 0); errors.Is(err, windows.ERROR_INVALID_PARAMETER) {
		return fmt.Errorf("the handle belongs to another completion port: %w", os.NewSyscallError("createiocompletionport", err))
	} else if err != nil {
		return os.NewSyscallError("createiocompletionport", err)
	}
	h.Flags = uint8(bits.Len32(limit) - 1)
	const modes = windows.FILE_SKIP_COMPLETION_PORT_ON_SUCCESS | windows.FILE_SKIP_SET_EVENT_ON_HANDLE
	if maySkip && windows.SetFileCompletionNotificationModes(handle, modes) == nil {
		h.Flags |= skipsPort
	}
	if h.Kind.IsSocket() {
		return sock.SetNonblocking(h.FD, true) // For TryRead and TryWrite.
	}
	return nil
}

// isOverlapped reports whether calls on h can return before they are over.
func isOverlapped(h windows.Handle) bool {
	const fileModeInformation = 16
	var status windows.IO_STATUS_BLOCK
	var mode uint32
	// This query never pends, so it is done with mode when it returns.
	err := windows.NtQueryInformationFile(h, &status, (*byte)(unsafe.Pointer(&mode)), uint32(unsafe.Sizeof(mode)), fileModeInformation)
	return err == nil && mode&(windows.FILE_SYNCHRONOUS_IO_ALERT|windows.FILE_SYNCHRONOUS_IO_NONALERT) == 0
}

// pipeWriteLimit returns the longest write to h that is all or nothing. A
// cancelled write to a pipe reports no bytes, even if the reader took some. But
// one that fits in the pipe's buffer is over before the reader comes to it.
func pipeWriteLimit(h windows.Handle) uint32 {
	var flags, fromServer, toServer uint32
	switch err := windows.GetNamedPipeInfo(h, &flags, &fromServer, &toServer, nil); {
	case err != nil:
		return 4096 // A device, or a handle without the right to ask. This is a pipe's usual size.
	case flags&windows.PIPE_TYPE_MESSAGE != 0:
		return sock.MaxTransfer // A shorter write would be another message.
	case flags&windows.PIPE_SERVER_END != 0:
		return min(max(fromServer, 1), sock.MaxTransfer)
	default:
		return min(max(toServer, 1), sock.MaxTransfer)
	}
}
