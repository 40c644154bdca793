package sock

import (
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
	case r.Op == driver.Read && h.Kind == driver.File && len(r.Buf) <= maxRawTransfer:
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
