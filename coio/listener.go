package coio

import (
	"net"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
)

// A Listener accepts connections. It is an [exec.Discarder].
type Listener struct {
	boundSocket
	// tunes is set if connections may not have inherited the usual options from the
	// listener, since it was made elsewhere.
	tunes bool
}

// Listen is like [net.Listen], for a listener on sch's context. The network is
// "tcp", "tcp4", "tcp6" or "unix". It blocks only if address has a host name to
// look up. A Unix listener makes a socket file, which Close removes.
func Listen(sch exec.Scheduler, network, address string) (*Listener, error) {
	l := new(Listener)
	if err := l.bind(sch, streamNetwork, network, address); err != nil {
		return nil, err
	}
	return l, nil
}

// Addr returns the address that l listens on, with the port that was chosen.
func (l *Listener) Addr() net.Addr { return endpoint(l.network, l.local) }

// Accept sends the next connection, which belongs to l's context.
func (l *Listener) Accept() exec.Sender[*Conn] { return l.AcceptOn(l.Scheduler()) }

// AcceptOn is like [Listener.Accept], but the connection belongs to sch's
// context. It still completes on l's. A connection that an earlier accept has put
// back stays with the context that it was accepted for.
func (l *Listener) AcceptOn(sch exec.Scheduler) exec.Sender[*Conn] {
	target, system, err := ioLoop(sch)
	if err == nil && target != l.handle.Loop() && (!sock.IsOS(system) || !l.isOS()) {
		err = errNotOS
	}
	if err != nil {
		return onLoop(l.handle.Loop(), algo.JustError[*Conn](l.fail("accept", err)))
	}
	return newAccept(accepting{l, target})
}

// An accept asks the claim for the connection that its request gives.
type accept struct {
	exec.Slot[*Conn]
	request request[*Conn, accepting]
	extra   driver.Extra
}

func newAccept(kind accepting) *accept {
	op := new(accept)
	op.request.object, op.request.kind, op.request.call.Extra = &kind.listener.object, kind, &op.extra
	return op
}

func (op *accept) Attributes() exec.Attributes { return op.request.Attributes() }
func (op *accept) String() string              { return op.request.String() }

func (op *accept) Connect(r exec.Receiver[*Conn]) exec.Operation {
	if !op.Claim(r) {
		op = newAccept(op.request.kind)
		op.Bind(r)
	}
	return op
}

func (op *accept) Start() {
	op.Begin()
	op.request.Connect(op).Start()
}

func (op *accept) SetValue(conn *Conn) {
	o, c := op.request.object, op.Env().Claim()
	if isFree(c) || o.take(c, loop.Taken{Conn: conn}) {
		op.Release().SetValue(conn)
	} else {
		standBy(o, c, op.Release(), op)
	}
}

type accepting struct {
	listener *Listener
	target   *loop.Loop
}

func (accepting) name() string                         { return "accept" }
func (accepting) prepare(r *driver.Request, _ env.Env) { r.Op = driver.Accept }

func (a accepting) result(r *driver.Request) (*Conn, error) {
	l := a.listener
	if r.N > 0 { // A connection had been put back.
		if c, ok := l.handle.LeftoverConn().(*Conn); ok {
			return c, nil
		}
		return nil, l.fail("accept", loop.ErrHandleClosed)
	}
	c := &Conn{network: l.network, local: l.local, remote: r.Addr}
	if l.tunes {
		sock.TuneTCP(r.Accepted)
	}
	err := c.attach(a.target, l.handle.System(), r.Accepted)
	if err == nil && l.local.IP.Addr().IsUnspecified() {
		err = c.learnLocalAddr()
	}
	if err != nil {
		return nil, l.fail("accept", err)
	}
	return c, nil
}
