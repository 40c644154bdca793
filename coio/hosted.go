package coio

import (
	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
)

// hosted makes s behave as one operation of l, whatever it is made of. It starts
// on l, even after a stop request, with l as its scheduler. It counts as work
// there, sees l's stop request, and completes there.
func hosted[T any](l *loop.Loop, s exec.Sender[T]) exec.Sender[T] {
	return &hostedOp[T]{loop: l, child: algo.StopWhen(s, l.StopToken())}
}

// hostedOn is [hosted] for a scheduler that may be no context's, and then fails
// with the error that describe makes of [ErrNoIO].
func hostedOn[T any](sch exec.Scheduler, describe func(error) error, build func(*loop.Loop) exec.Sender[T]) exec.Sender[T] {
	l := loopOf(sch)
	if l == nil {
		return algo.JustError[T](describe(ErrNoIO))
	}
	if _, err := l.System(); err != nil {
		return hosted(l, algo.JustError[T](describe(err)))
	}
	return hosted(l, build(l))
}

type hostedOp[T any] struct {
	exec.Slot[T]
	loop  *loop.Loop
	child exec.Sender[T]

	env       env.Env
	node      loop.Node // posted once to start the child, and once with its result
	completed bool
	result    exec.Result[T]
}

func (op *hostedOp[T]) Attributes() exec.Attributes { return op.loop.Attributes() }

func (op *hostedOp[T]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &hostedOp[T]{loop: op.loop, child: op.child}
	}
	return op
}

func (op *hostedOp[T]) Start() {
	op.Begin()
	op.env = exec.WithScheduler(op.Slot.Env(), op.loop.Attributes().OnValue)
	op.node.Runner, op.completed = op, false
	if !op.loop.Post(&op.node) {
		op.Release().SetError(loop.ErrClosed)
	}
}

func (op *hostedOp[T]) Run() bool {
	if !op.completed {
		op.loop.Hold()
		op.child.Connect(op).Start()
		return false
	}
	op.loop.Unhold()
	result := op.result
	op.result = exec.Result[T]{}
	result.Send(op.Release())
	return true
}

func (op *hostedOp[T]) Env() env.Env       { return op.env }
func (op *hostedOp[T]) SetValue(v T)       { op.post(exec.Result[T]{Value: v}) }
func (op *hostedOp[T]) SetError(err error) { op.post(exec.Result[T]{Channel: exec.Error, Err: err}) }
func (op *hostedOp[T]) SetStopped()        { op.post(exec.Result[T]{Channel: exec.Stopped}) }

func (op *hostedOp[T]) post(result exec.Result[T]) {
	op.result, op.completed = result, true
	op.loop.Post(&op.node)
}

// onLoop advertises that s completes on l, which the caller has seen to.
func onLoop[T any](l *loop.Loop, s exec.Sender[T]) exec.Sender[T] { return &advertised[T]{s, l} }

type advertised[T any] struct {
	exec.Sender[T]
	loop *loop.Loop
}

func (s *advertised[T]) Attributes() exec.Attributes { return s.loop.Attributes() }

// refuse returns the sender of an operation on o that fails with err, or with a
// closed error if o is closed by then.
func refuse[T any](o *object, op string, err error) exec.Sender[T] {
	return hosted(o.handle.Loop(), algo.Defer(func() exec.Sender[T] {
		return algo.JustError[T](o.control(op, func(driver.System, driver.FD) error { return err }))
	}))
}
