package coio

import (
	"errors"
	"fmt"
	"net"
	"net/netip"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// A PacketConn is a datagram socket: UDP or Unix, connected or not. It is an
// [exec.Discarder], and stands for coio's udp::socket.
//
// It takes one receive at a time, and any number of sends. A datagram is sent
// whole or not at all, and an empty one is a datagram like any other.
type PacketConn struct{ boundSocket }

// A Message is one datagram, and the room for it. One that has been received can
// be sent as it is, with [PacketConn.SendBatch], which returns it to its source
// from the address that it was sent to.
type Message struct {
	// Buf is the room that a receive may fill. A send ignores it.
	Buf []byte
	// Data is the datagram. A receive sets it to the part of Buf that it filled.
	Data []byte
	// Addr is the source or destination on UDP, and Path on a Unix socket. To send
	// to the connected peer, leave both zero. A source on IPv4 is never in its
	// IPv6-mapped form, even on a socket that has both families.
	Addr netip.AddrPort
	Path string
	// Local is this host's end, on a UDP socket that is bound to every address. A
	// receive sets it to the address that a reply should leave from, since a client
	// may hear no other, or to zero if the system knows none. A send leaves from it,
	// unless it is zero or could not reach Addr: it is of the other family, or is a
	// loopback address and Addr is not. Then the system chooses, as it does on macOS
	// and the BSDs for an empty datagram.
	Local netip.Addr
	// Truncated says that the datagram was longer than Buf. The rest is gone.
	Truncated bool
}

// ErrTruncated is matched by the error of a [PacketConn.Receive] whose buffer was
// too short.
var ErrTruncated = errors.New("datagram is longer than the buffer")

// A BatchError says that the first N datagrams of a batch were sent, and that Err
// kept the next from being. If the batch was stopped, Err is [exec.StopError]'s.
type BatchError struct {
	N   int
	Err error
}

var _ exec.ProgressError = (*BatchError)(nil)

// Error returns the count and the cause.
func (e *BatchError) Error() string { return fmt.Sprintf("after %d datagrams: %v", e.N, e.Err) }

// Unwrap returns Err.
func (e *BatchError) Unwrap() error { return e.Err }

// Repeatable reports whether none was sent, so that a retry sends none twice.
func (e *BatchError) Repeatable() bool { return e.N == 0 }

// WithCause implements [exec.ProgressError].
func (e *BatchError) WithCause(err error) error { return &BatchError{N: e.N, Err: err} }

// ListenPacket is like [net.ListenPacket], for a socket on sch's context. The
// network is "udp", "udp4", "udp6" or "unixgram". With "udp" and no host, the
// socket has both families. With a multicast address, it is bound to every address
// of that family, on a port that others like it may share, and joins no group. It
// blocks only if address has a host name to look up. A Unix socket makes a file,
// which Close removes.
func ListenPacket(sch exec.Scheduler, network, address string) (*PacketConn, error) {
	c := new(PacketConn)
	if err := c.bind(sch, packetNetwork, network, address); err != nil {
		return nil, err
	}
	return c, nil
}

// LocalAddr returns the address of this end, with the port that was chosen.
func (c *PacketConn) LocalAddr() net.Addr { return endpoint(c.network, c.local) }

// RemoteAddr returns the address of the peer, or nil if c is not connected.
func (c *PacketConn) RemoteAddr() net.Addr { return netAddr(c.network, c.remote) }

// Send sends data as one datagram to the connected peer, and sends its length.
func (c *PacketConn) Send(data []byte) exec.Sender[int] { return c.SendTo(data, netip.AddrPort{}) }

// SendTo is like [PacketConn.Send], to addr. If c is connected to another peer,
// it fails with [net.ErrWriteToConnected].
func (c *PacketConn) SendTo(data []byte, addr netip.AddrPort) exec.Sender[int] {
	return &exchange[int]{conn: c, kind: sendOne, one: [1]Message{{Data: data, Addr: addr}}}
}

// SendToPath is like [PacketConn.SendTo] for a Unix socket. While the receiver is
// full, an unconnected socket tries again at intervals of up to 10 ms.
func (c *PacketConn) SendToPath(data []byte, path string) exec.Sender[int] {
	return &exchange[int]{conn: c, kind: sendOne, one: [1]Message{{Data: data, Path: path}}}
}

// SendBatch sends every one of messages, in order, and sends their number. It
// fails with a [*BatchError], as it does if it is stopped after the first.
//
// On Linux many go in one system call, and neighbours of one size for one
// destination cross the network stack as a single packet (UDP_SEGMENT).
func (c *PacketConn) SendBatch(messages []Message) exec.Sender[int] {
	return &exchange[int]{conn: c, kind: sendMany, batch: messages}
}

// Receive waits for a datagram, stores it in buf and sends its length. If buf is
// too short, it is filled, and the error is a [*PartialError] that matches
// [ErrTruncated].
func (c *PacketConn) Receive(buf []byte) exec.Sender[int] {
	return &exchange[int]{conn: c, kind: receiveOne, one: [1]Message{{Buf: buf}}}
}

// ReceiveFrom waits for a datagram, stores it in buf, and sends it with its
// source. One that is too long is no error, and has Truncated set.
func (c *PacketConn) ReceiveFrom(buf []byte) exec.Sender[Message] {
	return &exchange[Message]{conn: c, kind: receiveMessage, one: [1]Message{{Buf: buf}}}
}

// ReceiveBatch waits for a datagram, stores it and others that have arrived in
// the first of messages, each as [PacketConn.ReceiveFrom] would, and sends their
// number. On Linux one system call takes up to 64, and elsewhere one. An empty
// batch gives zero.
func (c *PacketConn) ReceiveBatch(messages []Message) exec.Sender[int] {
	return &exchange[int]{conn: c, kind: receiveMany, batch: messages}
}

var (
	sendOne = &exchangeKind[int]{op: driver.Send, result: func(_ *PacketConn, moved []driver.Message) (int, error) {
		return len(moved[0].Buf), nil
	}}
	receiveOne = &exchangeKind[int]{op: driver.Receive, result: func(c *PacketConn, moved []driver.Message) (int, error) {
		if moved[0].Truncated {
			return 0, &PartialError{N: moved[0].N, Err: c.fail("read", ErrTruncated)}
		}
		return moved[0].N, nil
	}}
	receiveMessage = &exchangeKind[Message]{op: driver.Receive, result: func(_ *PacketConn, moved []driver.Message) (Message, error) {
		return received(&moved[0]), nil
	}}
	sendMany    = &exchangeKind[int]{op: driver.Send, batched: true, result: countMessages}
	receiveMany = &exchangeKind[int]{op: driver.Receive, batched: true, result: countMessages}
)

func countMessages(_ *PacketConn, moved []driver.Message) (int, error) { return len(moved), nil }

func received(m *driver.Message) Message {
	return Message{Buf: m.Buf, Data: m.Buf[:m.N], Addr: m.Addr.IP, Path: m.Addr.Path, Local: m.Local, Truncated: m.Truncated}
}
