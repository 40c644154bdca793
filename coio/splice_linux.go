package coio

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

// A splicer moves bytes from one socket to another through a pipe, without
// copying them. The zero value has no pipe, and takes no bytes.
type splicer struct {
	tried, opened bool
	r, w          int
}

const (
	// spliceSize is the default of /proc/sys/fs/pipe-max-size.
	spliceSize = 1 << 20
	// minSpliceSize is a pipe's usual capacity. A user who has many pipes gets
	// smaller ones, which are slower than a buffer.
	minSpliceSize = 64 << 10
)

// open gives s a pipe, if it can have one and the streams can use it.
func (s *splicer) open(dst Writer, src Reader) {
	if s.tried {
		return
	}
	if s.tried = true; !isKernelSocket(dst) || !isKernelSocket(src) {
		return
	}
	r, w, err := newPipe()
	if err != nil {
		return
	}
	s.opened, s.r, s.w = true, int(r), int(w)
	size, err := unix.FcntlInt(uintptr(w), unix.F_SETPIPE_SZ, spliceSize)
	if err != nil {
		size, _ = unix.FcntlInt(uintptr(w), unix.F_GETPIPE_SZ, 0)
	}
	if size < minSpliceSize {
		s.close()
		s.tried = true
	}
}

func isKernelSocket(stream any) bool {
	c, ok := stream.(*Conn)
	return ok && !isSimulated(c.handle.Loop())
}

func (s *splicer) close() {
	if s.opened {
		_, _ = unix.Close(s.r), unix.Close(s.w) // A pipe has nothing to flush.
	}
	*s = splicer{}
}

// fill moves what has arrived on r's socket into the empty pipe. If it reports
// false, an ordinary read must decide: at TCP's urgent mark splice(2) would wait
// for ever or report a false end, and not every socket supports it.
func (s *splicer) fill(r *driver.Request) (done bool) {
	if !s.opened {
		return false
	}
	n, err := splice(int(r.Handle.FD), s.w, spliceSize)
	if err == nil && n == 0 || errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINVAL) ||
		errors.Is(err, unix.EPERM) || errors.Is(err, errors.ErrUnsupported) {
		return false
	}
	r.N, r.Err = n, err
	return true
}

// drain is an attempt to move the held bytes from the pipe to r's socket.
func (s *splicer) drain(r *driver.Request, held int) (done bool) {
	n, err := splice(s.r, int(r.Handle.FD), held)
	if errors.Is(err, unix.EAGAIN) {
		return false
	}
	r.N, r.Err = n, err
	return true
}

// recall takes the held bytes out of the pipe. One read gets all that is there.
func (s *splicer) recall(held int) ([]byte, error) {
	data := make([]byte, held)
	n, err := unix.Read(s.r, data)
	return data[:max(n, 0)], os.NewSyscallError("read", err)
}

func splice(from, to, limit int) (n int, err error) {
	err = uninterrupted(func() error {
		moved, err := unix.Splice(from, nil, to, nil, limit, unix.SPLICE_F_NONBLOCK|unix.SPLICE_F_MOVE)
		n = max(int(moved), 0)
		return err
	})
	return n, err
}
