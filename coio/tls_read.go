package coio

import (
	"fmt"
	"io"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
)

var errTruncated = fmt.Errorf("the TLS stream ended without close_notify: %w", io.ErrUnexpectedEOF)

// A tlsInput is the reading side of a [TLSConn]. It belongs to the handshake, and then
// to the consumer.
type tlsInput struct {
	busy     bool
	starved  bool               // the engine can give nothing until more arrives
	receive  exec.Sender[Chunk] // reads the socket
	size     int                // of receive's buffer
	chunk    Chunk
	unopened []byte       // the part of chunk that the engine has yet to take
	record   recordCursor // at the start of unopened
	refill   func() error // during the handshake, waits for a chunk
	tickets  *ticketCache // or nil
	err      error        // follows all that can still be read
}

// The socket is read with the small buffer until a read fills it, and then with the
// large one for as long as the small would not have done.
const (
	smallTLSRead = 2 << 10
	largeTLSRead = 64 << 10
)

// accept takes over a chunk that receive sent, and readies the next read of conn.
func (in *tlsInput) accept(conn *Conn, chunk Chunk) {
	in.chunk, in.unopened, in.starved = chunk, chunk.Bytes(), false
	size := smallTLSRead
	if len(in.unopened) >= smallTLSRead {
		size = largeTLSRead
	}
	if size != in.size {
		in.receive, in.size = conn.ReadBorrowed(size), size
	}
}

func (in *tlsInput) release() {
	in.chunk.Release()
	in.chunk, in.unopened = Chunk{}, nil
}

// open decrypts into buf as many records as have arrived and fit.
func (c *TLSConn) open(buf []byte) (filled int) {
	for in := &c.in; filled < len(buf) && !in.starved && in.err == nil; {
		n, err := c.engine.Read(buf[filled:])
		filled += n
		//nolint:errorlint // The engine passes these on bare.
		switch err {
		case nil: // A read that leaves room has emptied the engine.
			in.starved = filled < len(buf) && in.unopened == nil
		case needsInputError{}:
			in.starved = true
		case io.EOF:
			in.err = io.EOF
		default:
			in.err = c.conn.fail("read", err)
		}
	}
	return filled
}

// A tlsIntake is an [intake] from a TLSConn, as the sender of its next read.
type tlsIntake intake

func (in *tlsIntake) Attributes() exec.Attributes { return objectOf(in.source).attributes() }

func (in *tlsIntake) Connect(r exec.Receiver[int]) exec.Operation {
	return in.source.(*TLSConn).connectRead(nil, (*intake)(in), r)
}

// connectRead returns a read into buf, or else into what intake borrows, which must then
// have no claim to ask.
func (c *TLSConn) connectRead(buf []byte, intake *intake, r exec.Receiver[int]) exec.Operation {
	op := tlsReadOps.Get().(*tlsReadOp)
	op.Bind(r)
	op.conn, op.buf, op.intake = c, buf, intake
	return op
}

var tlsReadOps = sync.Pool{New: func() any { return new(tlsReadOp) }}

// A tlsReadOp does all its work on the consumer. It is the receiver of the socket's reads.
type tlsReadOp struct {
	exec.Slot[int]
	conn   *TLSConn
	buf    []byte
	intake *intake // or nil
	env    env.Env
	node   loop.Node
}

func (op *tlsReadOp) Start() {
	op.Begin()
	op.env, op.node.Runner = op.Slot.Env(), op
	op.env.Claim().Keep()
	if !op.conn.conn.handle.Loop().Post(&op.node) {
		op.Refuse(loop.ErrClosed)
	}
}

func (op *tlsReadOp) Waiting() (env.Env, bool) { return op.env, true }

// Refuse ends a read that has not had its turn.
func (op *tlsReadOp) Refuse(err error) {
	o := &op.conn.plain
	sendFailure(op.recycle(), o, "read", err)
}

func (op *tlsReadOp) Run() bool {
	switch c := op.conn; {
	case c.conn.handle.Closed():
		op.Refuse(loop.ErrHandleClosed)
	case c.in.busy:
		op.Refuse(ErrBusy)
	case len(op.buf) == 0 && op.intake == nil:
		op.recycle().SetValue(0)
	case !c.plain.handle.MayTry(true):
		op.Refuse(exec.ErrStopped)
	case !c.conn.handle.Acquire():
		op.Refuse(loop.ErrHandleClosed)
	default:
		c.in.busy = true
		return op.attempt()
	}
	return true
}

// attempt completes the read with what has arrived, or else begins a wait.
func (op *tlsReadOp) attempt() (completed bool) {
	c := op.conn
	if in := op.intake; in != nil {
		op.buf = in.borrow()
	}
	n, err := c.plain.handle.ReadLeftovers(op.buf)
	err = c.plain.fail("read", err)
	if n == 0 && err == nil && !c.in.starved {
		n, err = fault.Call(c.open, op.buf, op) // The engine calls the config's Time and Rand.
		_ = c.sendOwed()                        // An alert, or the answer to a key update. The next write reports a failure.
	}
	switch {
	case err != nil:
		op.finish(0, err)
	case c.in.tickets.pending():
		c.plain.putBack(c.plain.handle.Ticket(), loop.Taken{Bytes: op.buf[:n]})
		op.dropBuffer()
		onLoop(c.conn.handle.Loop(), c.in.tickets.store()).Connect((*ticketsStored)(op)).Start()
		return false
	case n > 0:
		op.finish(n, nil)
	case c.in.err != nil:
		op.finish(0, c.in.err)
	default:
		op.dropBuffer()
		c.in.receive.Connect(op).Start()
		return false
	}
	return true
}

func (op *tlsReadOp) dropBuffer() {
	if op.intake != nil {
		op.intake.giveBack()
		op.buf = nil
	}
}

func (op *tlsReadOp) Env() env.Env { return op.env.EarlierStep() }

func (op *tlsReadOp) SetValue(chunk Chunk) {
	op.conn.in.accept(op.conn.conn, chunk)
	op.attempt()
}

func (op *tlsReadOp) SetError(err error) {
	if c := op.conn; err == io.EOF && c.in.err == nil { //nolint:errorlint // The socket's is bare.
		c.in.err = c.conn.fail("read", errTruncated)
		err = c.in.err
	}
	op.finish(0, err)
}

func (op *tlsReadOp) SetStopped() { op.finish(0, exec.ErrStopped) }

func (op *tlsReadOp) finish(n int, err error) {
	c, buf, claim := op.conn, op.buf, op.env.Claim()
	granted := isFree(claim) || c.plain.takeRead(claim, buf[:n], err)
	c.in.busy = false
	c.conn.handle.Release()
	switch r := op.recycle(); {
	case !granted:
		standBy(&c.plain, claim, r, c.ReadSome(buf))
	case err == nil:
		r.SetValue(n)
	case err == exec.ErrStopped: //nolint:errorlint // That of SetStopped.
		r.SetStopped()
	default:
		r.SetError(err)
	}
}

func (op *tlsReadOp) recycle() exec.Receiver[int] {
	op.conn, op.buf, op.intake, op.env = nil, nil, nil, env.Env{}
	r := op.Release()
	tlsReadOps.Put(op)
	return r
}

// A ticketsStored is a read as the receiver of [ticketCache.store].
type ticketsStored tlsReadOp

func (r *ticketsStored) Env() env.Env       { return (*tlsReadOp)(r).Env() }
func (r *ticketsStored) SetValue(exec.Unit) { (*tlsReadOp)(r).attempt() }
func (r *ticketsStored) SetError(err error) { (*tlsReadOp)(r).SetError(err) }
func (r *ticketsStored) SetStopped()        { (*tlsReadOp)(r).SetStopped() }
