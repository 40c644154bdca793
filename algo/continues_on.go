package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// ContinuesOn carries s's completion, on any channel, to sch and delivers it
// there. The hop is skipped if s advertises that it is there already.
//
// The hop is a cancellation point: if it is stopped or fails, s's result is
// discarded and the hop's is sent. [Affine] never loses a result. It is P2300's
// continues_on.
func ContinuesOn[T any](s exec.Sender[T], sch exec.Scheduler) exec.Sender[T] {
	refuseNil(s == nil, "ContinuesOn", "sender")
	refuseNil(sch == nil, "ContinuesOn", "scheduler")
	return &continuesOn[T]{child: s, fixed: sch}
}

// Affine carries s's completion to the start scheduler of its environment, as a
// task does after each await. A stop request reaches s but not the hop, and if
// the hop fails or there is no scheduler, the completion is delivered where it
// is. It is P2300's affine.
func Affine[T any](s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "Affine", "sender")
	return &continuesOn[T]{child: s, shielded: true}
}

type continuesOn[T any] struct {
	exec.Slot[T]
	child    exec.Sender[T]
	fixed    exec.Scheduler // if nil, the environment's start scheduler applies
	shielded bool

	env    env.Env
	result exec.Result[T]
	target exec.Scheduler // whose sender hop is
	hop    exec.Sender[exec.Unit]
}

func (op *continuesOn[T]) Attributes() exec.Attributes {
	if op.fixed == nil {
		return exec.Attributes{}
	}
	// The child's error and stopped arrive by the hop's value.
	a := exec.AttributesOf(op.fixed.Schedule())
	a.OnValue, a.OnError, a.OnStopped = op.fixed, common(op.fixed, a.OnError), common(op.fixed, a.OnStopped)
	return a
}

func (op *continuesOn[T]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &continuesOn[T]{child: op.child, fixed: op.fixed, shielded: op.shielded}
	}
	return op
}

func (op *continuesOn[T]) Start() {
	op.Begin()
	op.env = op.Slot.Env()
	op.child.Connect(op).Start()
}

func (op *continuesOn[T]) Env() env.Env       { return op.env }
func (op *continuesOn[T]) SetValue(v T)       { op.carry(exec.Result[T]{Value: v}) }
func (op *continuesOn[T]) SetError(err error) { op.carry(failure[T](err)) }
func (op *continuesOn[T]) SetStopped()        { op.carry(failure[T](nil)) }

func (op *continuesOn[T]) carry(result exec.Result[T]) {
	target := op.fixed
	if target == nil {
		target, _ = exec.GetStartScheduler(op.env)
	}
	if op.shielded {
		op.env = op.env.WithStopToken(env.StopToken{})
	}
	// A hop that might be cancelled is taken, so skipping changes no result.
	if target == nil || exec.AttributesOf(op.child).On(result.Channel) == target && !op.env.StopToken().StopRequested() {
		result.Send(op.Release())
		return
	}
	if target != op.target {
		op.target, op.hop = target, target.Schedule()
	}
	op.result = result
	op.hop.Connect((*landing[T])(op)).Start()
}

// A landing is a continuesOn as the receiver of its hop.
type landing[T any] continuesOn[T]

func (l *landing[T]) Env() env.Env       { return l.env }
func (l *landing[T]) SetValue(exec.Unit) { l.take().Send(l.Release()) }
func (l *landing[T]) SetError(err error) { l.abort(err) }
func (l *landing[T]) SetStopped()        { l.abort(nil) }

func (l *landing[T]) abort(err error) {
	result := l.take()
	if !l.shielded {
		drop(l.child, result)
		result = failure[T](err)
	}
	result.Send(l.Release())
}

func (l *landing[T]) take() exec.Result[T] {
	result := l.result
	l.result = exec.Result[T]{}
	return result
}
