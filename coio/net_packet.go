package coio

import (
	"net"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// NetPacketConn returns c as a [net.PacketConn] for ordinary goroutines, on the
// terms of [Conn.NetConn], except that every call goes by way of the context. As
// in package net on Unix, a datagram that is too long is cut with no error.
func (c *PacketConn) NetPacketConn() net.PacketConn { return c.adapt() }

// NetConn is like [PacketConn.NetPacketConn], for a socket that is connected. The
// result is a [net.PacketConn] too, as one of package net is.
func (c *PacketConn) NetConn() net.Conn { return c.adapt() }

func (c *PacketConn) adapt() *netPacketConn { return &netPacketConn{duplex: c.duplex(), conn: c} }

type netPacketConn struct {
	*duplex
	conn *PacketConn

	// Each is guarded by its direction's lock, and kept so that a call allocates nothing.
	receiving, sending exchange[int]
	arrival            [1]Message
}

func (c *netPacketConn) LocalAddr() net.Addr  { return c.conn.LocalAddr() }
func (c *netPacketConn) RemoteAddr() net.Addr { return c.conn.RemoteAddr() }
func (c *netPacketConn) Close() error         { return c.conn.Close() }

func (c *netPacketConn) Read(buf []byte) (int, error) {
	m, err := c.receive(buf)
	return len(m.Data), err
}

func (c *netPacketConn) ReadFrom(buf []byte) (int, net.Addr, error) {
	m, err := c.receive(buf)
	return len(m.Data), netAddr(c.conn.network, driver.Addr{IP: m.Addr, Path: m.Path}), err
}

func (c *netPacketConn) Write(data []byte) (int, error) { return c.send(Message{Data: data}) }

func (c *netPacketConn) WriteTo(data []byte, addr net.Addr) (int, error) {
	to := sock.FromNetAddr(addr)
	if to == (driver.Addr{}) {
		return 0, c.conn.fail("write", errNoDestination)
	}
	return c.send(Message{Data: data, Addr: to.IP, Path: to.Path})
}

func (c *netPacketConn) receive(buf []byte) (Message, error) {
	if err := c.in.enter(nil); err != nil {
		return Message{}, err
	}
	defer c.in.lock.unlock()
	c.arrival[0] = Message{Buf: buf}
	defer clear(c.arrival[:])
	c.receiving = exchange[int]{conn: c.conn, kind: receiveMany, batch: c.arrival[:]}
	_, err := c.in.run(nil, &c.receiving)
	return c.arrival[0], err
}

func (c *netPacketConn) send(m Message) (int, error) {
	if err := c.out.enter(nil); err != nil {
		return 0, err
	}
	defer c.out.lock.unlock()
	c.sending = exchange[int]{conn: c.conn, kind: sendOne, one: [1]Message{m}}
	defer clear(c.sending.one[:])
	return c.out.run(nil, &c.sending)
}
