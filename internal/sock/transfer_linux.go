//go:build !race

package sock

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

// maxRawTransfer bounds what is copied in a raw system call, which the runtime
// cannot interrupt for a collection.
const maxRawTransfer = 256 << 10

// The socket calls skip the file layer's checks that read and write pass. With these flags
// they cannot block, so the scheduler need not hear of them.
const (
	receiveFlags = unix.MSG_DONTWAIT
	sendFlags    = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
)

func mayBeRaw(h *driver.Handle, buf []byte) bool {
	return h.Kind.IsSocket() && len(buf) <= maxRawTransfer
}

func read(h *driver.Handle, buf []byte) (int, error) {
	if !mayBeRaw(h, buf) {
		return syscall.Read(int(h.FD), buf)
	}
	return transfer(unix.SYS_RECVFROM, h.FD, buf, receiveFlags)
}

func write(h *driver.Handle, buf []byte) (int, error) {
	if !mayBeRaw(h, buf) {
		return syscall.Write(int(h.FD), buf)
	}
	return transfer(unix.SYS_SENDTO, h.FD, buf, sendFlags)
}

func transfer(call uintptr, fd driver.FD, buf []byte, flags uintptr) (int, error) {
	// The conversion in the argument list keeps buf alive and in place.
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// TransferEach is [Transfer] for each request of a batch, and stores the results. It makes the
// calls from its own frame, since the return from each that is open across one is mispredicted.
func TransferEach(batch []*driver.Request) {
	for _, r := range batch {
		call, flags := uintptr(unix.SYS_SENDTO), uintptr(sendFlags)
		if r.Op == driver.Read {
			call, flags = unix.SYS_RECVFROM, receiveFlags
		}
		n, errno := uintptr(0), unix.EINTR
		if mayBeRaw(r.Handle, r.Buf) {
			// The conversion in the argument list keeps the buffer alive and in place.
			n, _, errno = syscall.RawSyscall6(call, uintptr(r.Handle.FD), uintptr(unsafe.Pointer(unsafe.SliceData(r.Buf))), uintptr(len(r.Buf)), flags, 0, 0)
		}
		switch errno {
		case 0:
			r.N, r.Err = int(n), nil
		case unix.EINTR: // The call is still to be made.
			r.N, r.Err = Transfer(r)
		default:
			r.N, r.Err = outcome(0, errno)
		}
	}
}
