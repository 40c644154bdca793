//go:build unix

package sock

import (
	"errors"
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// maxVector is the least IOV_MAX of the systems that this runs on.
const maxVector = 1024

// A Trier makes the system call that a request stands for, without waiting. It
// keeps scratch space, so it is not safe for concurrent use. The zero value is
// ready.
type Trier struct{ datagrams datagrams }

// Try stores r's result and reports true, or reports that r must wait.
func (t *Trier) Try(r *driver.Request) (done bool) {
	for {
		var n int
		var err error
		switch r.Op {
		case driver.Read:
			n, err = read(r.Handle, r.Buf)
		case driver.Write:
			n, err = write(r.Handle, r.Buf)
		case driver.WriteVector:
			n, err = writev(r.Handle, Vector(r.Bufs))
		case driver.Accept:
			err = tryAccept(r)
		case driver.Connect:
			if err = tryConnect(r); err == syscall.EAGAIN { //nolint:errorlint // A bare errno.
				r.Err = err // The listener's queue is full, and no event tells of room.
				return true
			}
		case driver.Receive:
			n, err = t.datagrams.receive(r.Handle, r.Messages)
		case driver.Send:
			n, err = t.datagrams.send(r.Handle, r.Messages)
			if err == syscall.EAGAIN && r.Messages[0].Addr.Path != "" { //nolint:errorlint // A bare errno.
				r.Err = err // The socket polls as writable however full the destination is.
				return true
			}
		case driver.WhenReadable, driver.WhenWritable:
			return r.Attempt(r)
		case driver.Sync:
			err = errors.ErrUnsupported
		}
		if interrupted(err) {
			continue
		}
		if n, err = outcome(n, err); err == driver.ErrWouldBlock { //nolint:errorlint // Never wrapped.
			return false
		}
		r.N, r.Err = n, err
		return true
	}
}

// Vector returns as much of bufs as one system call takes, beginning with a
// buffer that is not empty.
func Vector(bufs [][]byte) [][]byte {
	for len(bufs) > 1 && len(bufs[0]) == 0 {
		bufs = bufs[1:]
	}
	return bufs[:min(len(bufs), maxVector)]
}

func tryAccept(r *driver.Request) error {
	fd, peer, err := accept(r.Handle)
	if lostInQueue(err, r.Handle.Kind) {
		return syscall.EINTR // Try the next one.
	}
	r.Accepted, r.Addr = fd, FromSockaddr(peer)
	return err
}

func tryConnect(r *driver.Request) error {
	fd := int(r.Handle.FD)
	if r.Begun {
		if errno, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ERROR); err != nil {
			return err
		} else if errno != 0 {
			return syscall.Errno(errno)
		}
	}
	// Asking again tells a finished connection from a spurious event.
	peer, err := ToSockaddr(r.Addr, false)
	if err != nil {
		return err
	}
	r.Begun = true
	switch err := syscall.Connect(fd, peer); err { //nolint:errorlint // A bare errno.
	case syscall.EINPROGRESS, syscall.EALREADY, syscall.EINTR:
		return driver.ErrWouldBlock
	case syscall.EISCONN:
		return nil
	default:
		return err
	}
}
