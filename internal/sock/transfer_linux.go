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

func read(h *driver.Handle, buf []byte) (int, error) {
	if !h.Kind.IsSocket() || len(buf) > maxRawTransfer {
		return syscall.Read(int(h.FD), buf)
	}
	return transfer(unix.SYS_RECVFROM, h.FD, buf, unix.MSG_DONTWAIT)
}

func write(h *driver.Handle, buf []byte) (int, error) {
	if !h.Kind.IsSocket() || len(buf) > maxRawTransfer {
		return syscall.Write(int(h.FD), buf)
	}
	return transfer(unix.SYS_SENDTO, h.FD, buf, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// transfer makes a call that cannot block, so the scheduler need not hear of it.
// The socket calls also skip the file layer's checks that read and write pass.
func transfer(call uintptr, fd driver.FD, buf []byte, flags uintptr) (int, error) {
	// The conversion in the argument list keeps buf alive and in place.
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(unsafe.SliceData(buf))), uintptr(len(buf)), flags, 0, 0)
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}
