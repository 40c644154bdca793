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

func (s *transfer) PostsTo() *loop.Loop { return s.object.handle.Loop() }

func (s *transfer) String() string { return s.object.awaited(transferName(s.op)) }

// transferName is what errors and task dumps call op.
func transferName(op driver.Op) string {
	if op.Inbound() {
		return "read"
	}
	return "write"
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
	direction, asked := op.call.Op, len(op.call.Buf)
	r := op.Release()
	op.object, op.call.Buf = nil, nil
	transferOps.Put(op)

	switch {
	case err != nil:
		sendFailure(r, o, transferName(direction), err)
	case direction == driver.Read && n == 0 && asked > 0:
		r.SetError(io.EOF)
	default:
		r.SetValue(n)
	}
}
