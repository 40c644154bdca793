package sock

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

// maxAtOnce bounds what a loop copies from the page cache in one call.
const maxAtOnce = 1 << 20

// TransferAtOnce does as much of a Read or Write as needs no waiting, on a
// descriptor that may block, and returns the count. It leaves failures and the end
// of the file to be found by a blocking call, since not all files take RWF_NOWAIT
// and Linux 5.9 and 5.10 report a false end with it (see BUGS in readv(2)).
func TransferAtOnce(r *driver.Request) (n int) {
	switch h := r.Handle; {
	case len(r.Buf) == 0 || len(r.Buf) > maxAtOnce && h.Kind == driver.File:
	case h.Direct: // The call would wait for the disk, whatever its flags.
	case r.Op == driver.Read && h.Kind == driver.File && r.Offset != driver.AtPosition && len(r.Buf) <= maxRawTransfer:
		// This cannot sleep, as a read at the file's position can for that lock, so it may be raw.
		//
		// The conversion in the argument list keeps the vector alive and in place. The buffer
		// is alive through it, and no stack moves during a raw call.
		vector := unix.Iovec{Base: &r.Buf[0]}
		vector.SetLen(len(r.Buf))
		got, _, _ := syscall.RawSyscall6(unix.SYS_PREADV2, uintptr(h.FD), uintptr(unsafe.Pointer(&vector)), 1,
			uintptr(r.Offset), uintptr(r.Offset>>32), unix.RWF_NOWAIT)
		n = int(got)
	case r.Op == driver.Read:
		n, _ = unix.Preadv2(int(h.FD), [][]byte{r.Buf}, r.Offset, unix.RWF_NOWAIT)
	case r.Op == driver.Write && h.Kind != driver.File:
		n, _ = unix.Pwritev2(int(h.FD), [][]byte{r.Buf}, r.Offset, unix.RWF_NOWAIT)
	}
	return max(n, 0)
}

// IsDirect reports whether a file bypasses the page cache.
func IsDirect(fd driver.FD) (bool, error) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return flags&unix.O_DIRECT != 0, os.NewSyscallError("fcntl", err)
}
