package coio

import (
	"io"
	"net"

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
// to stop, Read fails with an error that matches [exec.ErrStopped], and a body
// that returns it completes stopped. Write is still tried, a few dozen times, so a
// deferred Flush works; [task.Shield] lets it wait too. If a stop leaves bytes
// unwritten, the error also matches [io.ErrShortWrite], and counts as a failure.
//
// Write writes everything, or reports how much it did. Deadlines work as in package
// net, on the clock of package time. They are shared by all of c's adapters, and do
// not apply to its senders.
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
// On Unix, Read and Write wait in Go's poller, and cost what those of package net do.
// Elsewhere, and for sendfile(2), a call that must wait is handed to c's context, and
// ends only on a turn of that, even at a deadline or Close. So keep the context running,
// as a [backend.Group] or a work guard does. Once it is stopped, calls fail with an error
// that matches [exec.ErrStopped], and once it is closed, [backend.ErrClosed]. A call that
// is made on that context, and would hold it up, fails with [backend.ErrRunning].
func (c *Conn) NetConn() net.Conn { return &goroutineConn{netConn{c.duplex(), c, nil}} }

type netConn struct {
	*duplex
	conn *Conn
	task *task.Task // nil for ordinary goroutines
}

func (c *netConn) LocalAddr() net.Addr  { return c.conn.LocalAddr() }
func (c *netConn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }
func (c *netConn) CloseWrite() error    { return c.conn.CloseWrite() }
func (c *netConn) Close() error         { return c.conn.Close() }

func (c *netConn) Read(buf []byte) (int, error)  { return c.in.read(c.task, c.conn, buf) }
func (c *netConn) Write(buf []byte) (int, error) { return c.out.write(c.task, c.conn, buf) }

// A goroutineConn is the netConn of callers that may wait for a disk.
type goroutineConn struct{ netConn }

// ReadFrom lets [io.Copy] and net/http use sendfile(2).
func (c *goroutineConn) ReadFrom(r io.Reader) (int64, error) {
	sent, handled, err := c.conn.sendFileFrom(r)
	if handled {
		return sent, err
	}
	copied, err := io.Copy(&c.netConn, r)
	return sent + copied, err
}

// try makes one read or write that does not wait, on the calling goroutine.
func (c *Conn) try(op driver.Op, buf []byte) (int, error) {
	h := &c.handle
	if !h.Acquire() {
		return 0, loop.ErrHandleClosed
	}
	defer h.Release()
	if op == driver.Read {
		return c.readAtOnce(buf)
	}
	return h.System().TryWrite(&h.Handle, buf)
}
