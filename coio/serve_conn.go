package coio

import (
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
)

// A share is one context's part of a running server. Its handlers have a stop
// source of their own, so that loops do not contend for one list of callbacks.
type share struct {
	handler func(*Conn) exec.Sender[exec.Unit]
	accept  exec.Sender[*Conn]
	env     env.Env
	link    env.StopLink
}

// open readies sh for sch. Its handlers stop with e, or with sch's context.
func (sh *share) open(s *server, sch exec.Scheduler, e env.Env) {
	sh.handler, sh.accept = s.handler, algo.StopWhen(s.listener.AcceptOn(sch), e.StopToken())
	if l := loop.Of(sch); l != nil { // Otherwise accepting fails.
		sh.env = exec.WithScheduler(e, sch).WithStopToken(sh.link.Open(e.StopToken()))
		sh.link.Follow(l.StopToken())
	}
}

func (sh *share) close() { sh.link.Close() }

// serving runs one connection's handler, once, on the connection's context. It
// then gives up the connection and its place, however the handler ended and even
// if it never began. It is all that the server keeps for a connection.
type serving struct {
	receiver exec.Receiver[exec.Unit]
	share    *share
	conn     *Conn
	place    asyncsync.Permit
	node     loop.Node

	ends atomic.Int32 // of two: the handler's, and the descriptor's
	err  error        // the handler's
}

func (op *serving) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	op.receiver = r
	return op
}

func (op *serving) Start() {
	op.node.Runner, op.conn.handle.Closer = op, op
	if !op.conn.handle.Loop().Post(&op.node) {
		op.SetError(loop.ErrClosed)
	}
}

var errNilHandler = errors.New("coio: the handler returned a nil sender")

func (op *serving) Run() bool {
	work, err := fault.Call(op.share.handler, op.conn, op)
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

func (op *serving) Env() env.Env       { return op.share.env }
func (op *serving) SetValue(exec.Unit) { op.handlerEnded(nil) }
func (op *serving) SetStopped()        { op.handlerEnded(exec.ErrStopped) }

func (op *serving) SetError(err error) {
	switch {
	case fault.Only(err, io.EOF):
		op.handlerEnded(nil)
	case op.onlyCutOff(err):
		op.SetStopped()
	default:
		op.handlerEnded(&handlerError{local: op.conn.LocalAddr(), client: op.conn.RemoteAddr(), err: err})
	}
}

// onlyCutOff reports whether all that went wrong is that a stop cut short a write to the
// client. To stop a server is to ask for that.
func (op *serving) onlyCutOff(err error) bool {
	cut, ok := errors.AsType[*cutWriteError](err)
	return ok && cut.object == &op.conn.object && fault.Stop{Err: op.Env().StopToken().Err(), Cause: cut}.Reports(err)
}

func (op *serving) handlerEnded(err error) {
	op.err = err
	op.conn.Discard()
	op.oneEnded()
}

func (op *serving) oneEnded() {
	if ends := op.ends.Add(1); ends < 2 {
		return
	} else if ends > 2 {
		panic("coio: broken rule: exactly one completion follows each Start")
	}
	op.place.Release()
	switch op.err {
	case nil:
		op.receiver.SetValue(exec.Unit{})
	case exec.ErrStopped: //nolint:errorlint // handlerEnded's own.
		op.receiver.SetStopped()
	default:
		op.receiver.SetError(op.err)
	}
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
	is := func(target error) bool { return errors.Is(op, target) }
	if !ok || !fault.Only(e.err, op) || !is(errTruncated) && !slices.ContainsFunc(hangUps, is) {
		return false
	}
	if op.Source == nil { // The peer has no name, as is usual on a Unix socket.
		return fmt.Sprint(op.Addr) == e.local.String()
	}
	return op.Source.String() == e.local.String() && fmt.Sprint(op.Addr) == e.client.String()
}
