package coio

import (
	"net"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// A Conn is a connected socket: TCP or a Unix stream. It is an [exec.Discarder],
// so an algorithm that drops one closes it.
type Conn struct{ socket }

// ReadSome reads what has arrived into buf, waiting if nothing has, and sends
// the count. It fails with [io.EOF] once the peer has stopped writing. An empty
// buf gives zero.
func (c *Conn) ReadSome(buf []byte) exec.Sender[int] {
	return &transfer{object: &c.object, op: driver.Read, buf: buf}
}

// WriteSome writes as much of buf as there is room for, waiting if there is
// none, and sends the count. [WriteAll] writes the rest too.
func (c *Conn) WriteSome(buf []byte) exec.Sender[int] {
	return &transfer{object: &c.object, op: driver.Write, buf: buf}
}

// CloseWrite tells the peer that nothing more will be written. Reading goes on.
func (c *Conn) CloseWrite() error { return c.control("close", driver.System.CloseWrite) }

// LocalAddr returns the address of this end.
func (c *Conn) LocalAddr() net.Addr { return endpoint(c.network, c.local) }

// RemoteAddr returns the address of the peer.
func (c *Conn) RemoteAddr() net.Addr { return endpoint(c.network, c.remote) }
