package coio

import (
	"io"
	"sync"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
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

func (s *transfer) String() string {
	if s.op == driver.Read {
		return s.object.awaited("read")
	}
	return s.object.awaited("write")
}

func (s *transfer) Connect(r exec.Receiver[int]) exec.Operation {
	op := transferOps.Get().(*transferOp)
	op.Claim(r)
	op.object = s.object
	op.call.Op, op.call.Buf, op.call.Offset = s.op, s.buf, s.offset
	return op
}

var transferOps = sync.Pool{New: func() any { return new(transferOp) }}

type transferOp struct {
	exec.Slot[int]
	object *object
	call   loop.Call
}

func (op *transferOp) Start() {
	op.Begin()
	op.call.Start(&op.object.handle, op.Env().StopToken(), op)
}

func (op *transferOp) Finish() {
	o, n, err := op.object, op.call.N, op.call.Err
	reading, asked := op.call.Op == driver.Read, len(op.call.Buf)
	r := op.Release()
	op.object, op.call.Buf = nil, nil
	transferOps.Put(op)

	switch {
	case err != nil && reading:
		sendFailure(r, o, "read", err)
	case err != nil:
		sendFailure(r, o, "write", err)
	case reading && n == 0 && asked > 0:
		r.SetError(io.EOF)
	default:
		r.SetValue(n)
	}
}
