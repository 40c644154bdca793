package algo

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/where"
)

// Associate makes each run of s count as work of scope: Join waits for it, and
// it sees the scope's stop request as well as its own. Unlike spawned work, s
// keeps its own environment, and its result goes to its own receiver, so its
// failure is not the scope's. If the scope is closed, s never starts and
// Associate completes stopped inside Start.
//
// It is P2300's associate, except that the association begins at Start: a
// sender that is never run has no destructor to end one.
func Associate[T any](s exec.Sender[T], scope *Scope) exec.Sender[T] {
	refuseNil(s == nil, "Associate", "sender")
	refuseNil(scope == nil, "Associate", "scope")
	op := &associate[T]{scope: scope}
	op.linked.child, op.linked.token = s, scope.childEnv().StopToken()
	return op
}

type associate[T any] struct {
	exec.Slot[T]
	scope  *Scope
	linked stopWhen[T]
}

func (op *associate[T]) Attributes() exec.Attributes {
	a := op.linked.Attributes()
	a.OnStopped, a.Cleanup = nil, false
	return a
}

func (op *associate[T]) ValueScheduler(where.Query) exec.Scheduler {
	return where.Value(op.linked.child)
}

func (op *associate[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = Associate(op.linked.child, op.scope).(*associate[T])
		op.Bind(r)
	}
	return op
}

func (op *associate[T]) Start() {
	op.Begin()
	if op.scope.enter() {
		op.scope.tellRootOfWork()
		op.linked.Bind(op)
		op.linked.Start()
	} else {
		op.Release().SetStopped()
	}
}

func (op *associate[T]) SetValue(v T)       { op.finish(exec.Result[T]{Value: v}) }
func (op *associate[T]) SetError(err error) { op.finish(failure[T](err)) }
func (op *associate[T]) SetStopped()        { op.finish(failure[T](nil)) }

// finish leaves the scope last, so that the receiver can still add work to it.
func (op *associate[T]) finish(result exec.Result[T]) {
	defer op.scope.leaveAfter(result.Channel, result.Err)
	result.Send(op.Release())
}

// leaveAfter counts out a child whose result is not the scope's to report.
func (s *Scope) leaveAfter(c exec.Channel, err error) {
	if c == exec.Stopped && s.StopToken().StopRequested() || s.passesOver(err) {
		s.cutShort.Store(true)
	}
	s.leave()
}
