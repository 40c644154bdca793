package coio

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
)

// A home is one context's share of a running server. Its handlers have a stop
// source of their own, so that loops do not contend for one list of callbacks.
type home struct {
	handler func(*Conn) exec.Sender[exec.Unit]
	accept  exec.Sender[*Conn]
	env     env.Env
	stop    env.StopSource
	links   []func() bool
}

// open readies h for sch. Its handlers stop with e, or with sch's context.
func (h *home) open(s *server, sch exec.Scheduler, e env.Env) {
	h.handler, h.accept = s.handler, algo.StopWhen(s.listener.AcceptOn(sch), e.StopToken())
	if l := loopOf(sch); l != nil { // Otherwise accepting fails.
		h.env = exec.WithScheduler(e, sch).WithStopToken(h.stop.Token())
		for _, token := range []env.StopToken{e.StopToken(), l.StopToken()} {
			h.links = append(h.links, token.OnStop(func() { h.stop.RequestStop() }))
		}
	}
}

func (h *home) close() {
	for _, unlink := range h.links {
		unlink()
	}
}

// serving runs one connection's handler, once, on the connection's context. It
// then gives up the connection and its place, however the handler ended and even
// if it never began. It is all that the server keeps for a connection.
type serving struct {
	exec.Slot[exec.Unit]
	home  *home
	conn  *Conn
	place asyncsync.Permit
	node  loop.Node
}

func (op *serving) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	op.Claim(r)
	return op
}

func (op *serving) Start() {
	op.Begin()
	if op.node.Runner = op; !op.conn.handle.Loop().Post(&op.node) {
		op.SetError(loop.ErrClosed)
	}
}

var errNilHandler = errors.New("coio: the handler returned a nil sender")

func (op *serving) Run() bool {
	work, err := fault.Call(op.home.handler, op.conn)
	switch {
	case err != nil:
		op.SetError(err)
	case work == nil:
		op.SetError(errNilHandler)
	default:
		work.Connect(op).Start()
	}
	return false
}

func (op *serving) Env() env.Env       { return op.home.env }
func (op *serving) SetValue(exec.Unit) { op.finish().SetValue(exec.Unit{}) }
func (op *serving) SetStopped()        { op.finish().SetStopped() }

func (op *serving) SetError(err error) {
	if fault.Only(err, io.EOF) {
		op.SetValue(exec.Unit{})
	} else {
		op.finish().SetError(&handlerError{local: op.conn.LocalAddr(), client: op.conn.RemoteAddr(), err: err})
	}
}

func (op *serving) finish() exec.Receiver[exec.Unit] {
	op.conn.Discard()
	op.place.Release()
	return op.Release()
}

// A handlerError is the failure of one connection's handler.
type handlerError struct {
	local, client net.Addr
	err           error
}

func (e *handlerError) Error() string { return fmt.Sprintf("connection from %v: %v", e.client, e.err) }
func (e *handlerError) Unwrap() error { return e.err }

// clientLeft reports whether all that went wrong is that the client hung up. The
// reset of another connection, such as one to a database, does not count.
func (e *handlerError) clientLeft() bool {
	op, ok := errors.AsType[*net.OpError](e.err)
	if !ok || !fault.Only(e.err, op) || !slices.ContainsFunc(hangUps, func(target error) bool { return errors.Is(op, target) }) {
		return false
	}
	if op.Source == nil { // The peer has no name, as is usual on a Unix socket.
		return fmt.Sprint(op.Addr) == e.local.String()
	}
	return op.Source.String() == e.local.String() && fmt.Sprint(op.Addr) == e.client.String()
}
