package coio

import (
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

// maxAtOnce bounds what the consumer copies from the page cache in one call.
const maxAtOnce = 1 << 20

// moveAtOnce does as much of m as needs no waiting, and returns the count. It
// leaves failures and the end of the file to be found by a blocking call, since
// not all files take RWF_NOWAIT and Linux 5.9 and 5.10 report a false end with
// it (see BUGS in readv(2)).
func moveAtOnce(h *driver.Handle, m motion) (n int) {
	switch {
	case m.empty() || len(m.buf) > maxAtOnce && h.Kind == driver.File:
	case m.op == driver.Read:
		n, _ = unix.Preadv2(int(h.FD), [][]byte{m.buf}, m.offset, unix.RWF_NOWAIT)
	case m.op == driver.Write && h.Kind != driver.File:
		n, _ = unix.Pwritev2(int(h.FD), [][]byte{m.buf}, m.offset, unix.RWF_NOWAIT)
	}
	return max(n, 0)
}

func newPipe() (r, w driver.FD, err error) {
	var fds [2]int
	err = syscall.Pipe2(fds[:], syscall.O_CLOEXEC|syscall.O_NONBLOCK)
	return driver.FD(fds[0]), driver.FD(fds[1]), err
}

func syncFile(fd driver.FD) error {
	return uninterrupted(func() error { return syscall.Fsync(int(fd)) })
}
