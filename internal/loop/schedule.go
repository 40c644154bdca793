package loop

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/where"
)

// Schedule returns the sender of a hop to l.
func (l *Loop) Schedule() exec.Sender[exec.Unit] { return (*scheduleSender)(l) }

// A scheduleSender has no state of its own, and its operations are recycled, so
// a hop allocates nothing even when the sender is asked for anew each time.
type scheduleSender Loop

// spentHops holds chains of hops, each what one turn of some loop has finished
// with. A producer on another processor then steals once for many hops.
var spentHops sync.Pool

func (*scheduleSender) String() string { return "a hop to a loop" }

func (s *scheduleSender) Attributes() exec.Attributes { return s.attributes }

func (s *scheduleSender) ValueScheduler(where.Query) exec.Scheduler { return s.attributes.OnValue }

func (s *scheduleSender) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if s.loneHop.Claim(r) {
		return &s.loneHop
	}
	op, ok := spentHops.Get().(*hop)
	if !ok {
		op = new(hop)
		op.node.Runner = op
	} else if op.next != nil {
		spentHops.Put(op.next)
	}
	op.Bind(r)
	op.loop, op.next = (*Loop)(s), nil
	return op
}

// recycleHops gives up the hops that the last turn has spent. Consumer only.
func (l *Loop) recycleHops() {
	if l.spentHops != nil {
		spentHops.Put(l.spentHops)
		l.spentHops = nil
	}
}

type hop struct {
	exec.Slot[exec.Unit]
	loop *Loop
	node Node
	next *hop // in a chain of spent ones
}

func (op *hop) Start() {
	op.Begin()
	if !op.loop.Post(&op.node) {
		op.SetError(ErrClosed)
	}
}

func (op *hop) Run() bool {
	if l := op.loop; op != &l.loneHop {
		op.loop, op.next, l.spentHops = nil, l.spentHops, op
	}
	r := op.Release()
	if r.Env().StopToken().StopRequested() {
		r.SetStopped()
	} else {
		r.SetValue(exec.Unit{})
	}
	return true
}

func (op *hop) Waiting() (env.Env, bool) { return op.Env(), true }
func (op *hop) Refuse(err error)         { op.SetError(err) }
