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
type Trier struct {
	datagrams datagrams
	joined    []byte
}

// An Outcome is how a try ended.
type Outcome uint8

// The outcomes.
const (
	Done       Outcome = iota // the request has its result
	AwaitEvent                // the call would block
	TryLater                  // likewise, and no event will tell when it would not
)

// Try makes r's call, and stores the result if there is one.
func (t *Trier) Try(r *driver.Request) Outcome {
	if r.Op == driver.WhenReadable || r.Op == driver.WhenWritable {
		if r.Attempt(r) {
			return Done
		}
		return AwaitEvent
	}
	n, err := t.call(r)
	for interrupted(err) {
		n, err = t.call(r)
	}
	switch {
	case r.Op == driver.Send && receiverIsFull(r, err):
		return TryLater
	case r.Op == driver.Connect && errors.Is(err, syscall.EAGAIN):
		r.Err = err // A Unix listener's queue is full, which is an error in package net too.
		return Done
	}
	n, err = outcome(n, err)
	if err == driver.ErrWouldBlock { //nolint:errorlint // Never wrapped.
		return AwaitEvent
	}
	r.N, r.Err = n, err
	return Done
}

func (t *Trier) call(r *driver.Request) (int, error) {
	switch r.Op {
	case driver.Read:
		return read(r.Handle, r.Buf)
	case driver.Write:
		return write(r.Handle, r.Buf)
	case driver.WriteVector:
		return t.writeVector(r.Handle, Vector(r.Bufs))
	case driver.Accept:
		return 0, tryAccept(r)
	case driver.Connect:
		return 0, tryConnect(r)
	case driver.Receive:
		return t.datagrams.receive(r.Handle, r.Messages)
	default:
		return t.datagrams.send(r.Handle, r.Messages)
	}
}

// maxJoined bytes cost less to copy than writev costs over a plain send.
const maxJoined = 2 << 10

func (t *Trier) writeVector(h *driver.Handle, bufs [][]byte) (int, error) {
	if !h.Kind.IsSocket() { // A file may need its buffers aligned.
		return writev(h, bufs)
	}
	t.joined = t.joined[:0]
	for _, buf := range bufs {
		if len(buf) > maxJoined-len(t.joined) {
			return writev(h, bufs)
		}
		t.joined = append(t.joined, buf...)
	}
	return write(h, t.joined)
}

// receiverIsFull reports whether a send failed for lack of room at a Unix socket,
// while the sender still polls as writable. Linux says so with EAGAIN to a socket
// that is not connected, and macOS and the BSDs with ENOBUFS to any: send(2).
func receiverIsFull(r *driver.Request, err error) bool {
	return r.Handle.Unix && (errors.Is(err, syscall.ENOBUFS) || errors.Is(err, syscall.EAGAIN) && r.Messages[0].Addr.Path != "")
}

// Transfer makes the call of a Read or Write, as TryRead and TryWrite do.
func Transfer(r *driver.Request) (int, error) {
	if r.Op == driver.Read {
		return OS{}.TryRead(r.Handle, r.Buf)
	}
	return OS{}.TryWrite(r.Handle, r.Buf)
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
		errno, err := syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_ERROR) // Reading it clears it.
		if err != nil {
			return err
		}
		if errno != 0 {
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
