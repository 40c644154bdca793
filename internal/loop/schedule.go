package loop

import (
	"sync"

	"github.com/coio-go/senders/exec"
)

// Schedule returns the sender of a hop to l.
func (l *Loop) Schedule() exec.Sender[exec.Unit] { return (*scheduleSender)(l) }

// A scheduleSender has no state of its own, and its operations are pooled, so
// a hop allocates nothing even when the sender is asked for anew each time.
type scheduleSender Loop

var hops = sync.Pool{New: func() any {
	op := new(hop)
	op.node.Runner = op
	return op
}}

func (*scheduleSender) String() string { return "its turn on a loop" }

func (s *scheduleSender) Attributes() exec.Attributes { return s.attributes }

func (s *scheduleSender) PostsTo() *Loop { return (*Loop)(s) }

func (s *scheduleSender) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if op := &s.spareHop; op.Claim(r) {
		return op
	}
	op := hops.Get().(*hop)
	op.Claim(r)
	op.loop = (*Loop)(s)
	return op
}

type hop struct {
	exec.Slot[exec.Unit]
	loop *Loop
	node Node
}

func (op *hop) Start() {
	op.Begin()
	if !op.loop.Post(&op.node) {
		op.release().SetError(ErrClosed)
	}
}

func (op *hop) Run() bool {
	if r := op.release(); r.Env().StopToken().StopRequested() {
		r.SetStopped()
	} else {
		r.SetValue(exec.Unit{})
	}
	return true
}

func (op *hop) release() exec.Receiver[exec.Unit] {
	spare := op == &op.loop.spareHop
	r := op.Release()
	if !spare {
		op.loop = nil
		hops.Put(op)
	}
	return r
}
