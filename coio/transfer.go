package coio

import (
	"errors"
	"io"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
)

// A transfer is the sender of one read or write. One is usually made for each
// call, so it is small, and the operation's state comes from a pool.
type transfer struct {
	object *object
	buf    []byte
	offset int64
	op     driver.Op
}

func (s *transfer) Attributes() exec.Attributes { return s.object.attributes() }

func (s *transfer) String() string { return s.object.awaited(transferName(s.op)) }

// transferName is what errors and task dumps call op.
func transferName(op driver.Op) string { return directionName(op.Inbound()) }

func directionName(reads bool) string {
	if reads {
		return "read"
	}
	return "write"
}

func (s *transfer) Connect(r exec.Receiver[int]) exec.Operation {
	op := transferOps.Get().(*transferOp)
	op.Bind(r)
	op.object = s.object
	op.waiter, _ = r.(driver.Prefetcher)
	op.call.Op, op.call.Buf, op.call.Offset = s.op, s.buf, s.offset
	return op
}

// TryAwait implements [ready.Awaitable]. It makes only a read of what is in the page cache. A
// socket's calls cost less when its loop makes them together, as do small reads on a busy loop.
func (s *transfer) TryAwait(a ready.Attempt, result any) bool {
	h := &s.object.handle
	readsFile := h.Kind == driver.File && s.op == driver.Read
	if l := a.Loop(); l == h.Loop() && (h.Kind.IsSocket() || readsFile && l.ReadsTogether(s.buf)) {
		c := s.object.park(a, result)
		c.sender, c.call.Offset = s, s.offset
		c.start(s.op, s.buf)
		return false
	}
	if !readsFile {
		return false
	}
	if sch, _ := exec.GetScheduler(*a.Env); sch != h.Loop().Scheduler() || h.Loop().StopToken().StopRequested() {
		return false
	}
	n := s.object.transferAtOnce(s.op, s.buf, s.offset)
	result.(*exec.Result[int]).Value = n
	return n > 0
}

var transferOps = sync.Pool{New: func() any { return new(transferOp) }}

type transferOp struct {
	exec.Slot[int]
	object *object
	claim  env.Claim
	waiter driver.Prefetcher // the receiver, if it is one
	call   loop.Call
}

func (op *transferOp) Prefetch() {
	if op.waiter != nil {
		op.waiter.Prefetch()
	}
}

func (op *transferOp) Start() {
	op.Begin()
	e := op.Env()
	op.claim = e.Claim()
	op.claim.Keep()
	if op.call.Op == driver.Write && isRacing(op.claim) {
		s, r := op.end()
		writeInRace(s.object, new(s), r)
		return
	}
	op.call.Start(&op.object.handle, e.StopToken(), op)
}

// end recycles op, and returns its sender and receiver.
func (op *transferOp) end() (transfer, exec.Receiver[int]) {
	s, r := transfer{op.object, op.call.Buf, op.call.Offset, op.call.Op}, op.Release()
	op.object, op.claim, op.waiter, op.call.Buf = nil, env.Claim{}, nil, nil
	transferOps.Put(op)
	return s, r
}

func (op *transferOp) Finish() {
	c, result := op.claim, op.object.resultOf(&op.call.Request)
	s, r := op.end()
	// A read at an offset takes nothing.
	mustAsk := result.Channel != exec.Stopped && !isFree(c) && s.op == driver.Read && s.object.handle.Kind != driver.File
	if mustAsk && !s.object.takeRead(c, s.buf[:result.Value], result.Err) {
		standBy(s.object, c, r, new(s))
	} else {
		result.Send(r)
	}
}

// resultOf returns the completion of a read or write on o that has finished.
func (o *object) resultOf(r *driver.Request) exec.Result[int] {
	switch {
	case r.Err == nil && r.N == 0 && r.Op == driver.Read && len(r.Buf) > 0:
		return fault.Failure[int](io.EOF)
	case r.Err == nil:
		return exec.Result[int]{Value: r.N}
	case errors.Is(r.Err, exec.ErrStopped):
		return fault.Failure[int](nil)
	default:
		return fault.Failure[int](o.fail(transferName(r.Op), r.Err))
	}
}

// A spareTransfer makes the sender of one read or write after another. For this
// package's streams it builds each in the same memory.
type spareTransfer struct {
	plain transfer
	file  *atPosition // made on demand
}

func (s *spareTransfer) read(r Reader, buf []byte) exec.Sender[int] {
	if sender := s.of(r, driver.Read, buf); sender != nil {
		return sender
	}
	return r.ReadSome(buf)
}

func (s *spareTransfer) write(w Writer, buf []byte) exec.Sender[int] {
	if sender := s.of(w, driver.Write, buf); sender != nil {
		return sender
	}
	return w.WriteSome(buf)
}

// of returns nil for a stream that is not this package's.
func (s *spareTransfer) of(stream any, op driver.Op, buf []byte) exec.Sender[int] {
	switch stream := stream.(type) {
	case *Conn:
		return s.ofConn(stream, op, buf)
	case *File:
		return s.ofFile(stream, op, buf)
	case *TLSConn:
		return s.ofTLS(stream, op, buf)
	}
	return nil
}

func (s *spareTransfer) ofConn(c *Conn, op driver.Op, buf []byte) exec.Sender[int] {
	s.plain = transfer{object: &c.object, op: op, buf: buf}
	return &s.plain
}

func (s *spareTransfer) ofFile(f *File, op driver.Op, buf []byte) exec.Sender[int] {
	if s.file == nil {
		s.file = new(atPosition)
	}
	s.file.file, s.file.call = f, fileCall{op: op, buf: buf}
	return s.file
}

// clear lets go of the last stream and buffer.
func (s *spareTransfer) clear() {
	s.plain = transfer{}
	if s.file != nil {
		s.file.file, s.file.call, s.file.transfer = nil, fileCall{}, transfer{}
	}
}
