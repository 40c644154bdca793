package coio

import (
	"errors"
	"io"
	"net"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/task"
)

// In returns c as a [net.Conn] whose Read and Write suspend t rather than block
// its loop, so that bufio, encoding/json, io.Copy and crypto/tls work in a task.
// They allocate nothing. The result has a CloseWrite method too.
//
// It belongs to t alone, and so does all that wraps it: only Close, CloseWrite
// and the deadline setters may be called from elsewhere. Another task may take
// an In of its own for the other direction, but two tasks must not share a
// tls.Conn, whose locks would block the loop. For that, use [Conn.NetConn].
//
// The calls return errors and never unwind. Once t or c's context has been asked
// to stop, they fail with an error that matches [exec.ErrStopped], and a body
// that returns it completes stopped. Write writes everything, or reports how
// much it did. Deadlines work as in package net, on the clock of package time.
// They are shared by all of c's adapters, and do not apply to its senders.
func (c *Conn) In(t *task.Task) net.Conn {
	mustHaveTask(t)
	return &netConn{c.duplex(), c, t}
}

func mustHaveTask(t *task.Task) {
	if t == nil {
		panic("coio: In of a nil task")
	}
}

// NetConn returns c as a [net.Conn] for ordinary goroutines, any number at once,
// as net/http and gRPC need. Its calls block, so a task must use [Conn.In]
// instead. They allocate nothing, and Write and the deadlines are as for In.
//
// A call that need not wait is made by the calling goroutine. One that must wait
// is handed to c's context, and ends only on a turn of that, even at a deadline
// or Close. So keep the context running, as a [backend.Group] or a work guard
// does. Once it is stopped, calls fail with an error that matches
// [exec.ErrStopped], and once it is closed, [backend.ErrClosed].
func (c *Conn) NetConn() net.Conn { return &netConn{c.duplex(), c, nil} }

type netConn struct {
	*duplex
	conn *Conn
	task *task.Task // nil for ordinary goroutines
}

func (c *netConn) LocalAddr() net.Addr  { return c.conn.LocalAddr() }
func (c *netConn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }
func (c *netConn) CloseWrite() error    { return c.conn.CloseWrite() }
func (c *netConn) Close() error         { return c.conn.Close() }

func (c *netConn) Read(buf []byte) (int, error) {
	if err := c.in.enter(c.task); err != nil {
		return 0, err
	}
	defer c.in.leave()
	return c.move(&c.in, driver.Read, buf)
}

func (c *netConn) Write(buf []byte) (int, error) {
	if err := c.out.enter(c.task); err != nil {
		return 0, err
	}
	defer c.out.leave()
	return c.out.relay.vigil.writeEvery(buf, func(rest []byte) (int, error) {
		if len(rest) < len(buf) {
			if err := c.out.admit(c.task); err != nil {
				return 0, err
			}
		}
		return c.move(&c.out, driver.Write, rest)
	})
}

// writeEvery makes an [io.Writer]'s Write of a call that may write only a part.
func (v vigil) writeEvery(buf []byte, writeSome func([]byte) (int, error)) (written int, err error) {
	for {
		n, err := writeSome(buf[written:])
		if written += n; err != nil || written == len(buf) {
			return written, err
		} else if n == 0 {
			return written, io.ErrShortWrite
		} else if v.cancelled() {
			return written, v.object.fail("write", exec.ErrStopped)
		}
	}
}

// move makes one read or write. A task's always goes by way of the loop, so that
// a socket which is never empty cannot starve the others.
func (c *netConn) move(l *lane, op driver.Op, buf []byte) (int, error) {
	if len(buf) == 0 {
		return 0, nil
	}
	if c.task == nil {
		switch n, err := c.try(op, buf); {
		case err == nil && n == 0 && op == driver.Read:
			return 0, io.EOF
		case !errors.Is(err, driver.ErrWouldBlock):
			return n, l.object.fail(l.name, err)
		}
	}
	l.transfer = transfer{object: l.object, op: op, buf: buf}
	return l.run(c.task, &l.transfer)
}

func (c *netConn) try(op driver.Op, buf []byte) (int, error) {
	h := &c.conn.handle
	if !h.Acquire() {
		return 0, loop.ErrHandleClosed
	}
	defer h.Release()
	if op == driver.Read {
		return h.System().TryRead(&h.Handle, buf)
	}
	return h.System().TryWrite(&h.Handle, buf)
}
