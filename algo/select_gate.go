package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/drop"
)

// gated returns arm with a gate after the sender at its head, so that nothing more of it
// runs unless it has been chosen.
func gated[T any](arm exec.Sender[T]) exec.Sender[T] {
	if adaptor, ok := arm.(interface{ gated() exec.Sender[T] }); ok {
		return adaptor.gated()
	}
	return &gate[T]{child: arm}
}

func (op *then[T, U]) gated() exec.Sender[U]      { return Then(gated(op.child), op.f) }
func (op *thenErr[T, U]) gated() exec.Sender[U]   { return ThenErr(gated(op.child), op.f) }
func (op *tap[T]) gated() exec.Sender[T]          { return Tap(gated(op.child), op.f) }
func (op *void[T]) gated() exec.Sender[exec.Unit] { return Void(gated(op.child)) }

func (op *laterThen[T, U]) gated() exec.Sender[U] {
	return Then(gated(op.previous.(exec.Sender[T])), op.f)
}

func (op *letValue[T, U]) gated() exec.Sender[U] {
	return chosenBy(op.child, func(head exec.Sender[T]) exec.Sender[U] { return LetValue(head, op.f) })
}

func (op *sequence[T, U]) gated() exec.Sender[U] {
	return chosenBy(op.first, func(head exec.Sender[T]) exec.Sender[U] { return Sequence(head, op.second) })
}

// chosenBy returns an arm of several steps, which build makes of its head. Unlike in a
// race, the head decides, and the later steps do not.
func chosenBy[T, U any](head exec.Sender[T], build func(exec.Sender[T]) exec.Sender[U]) exec.Sender[U] {
	arm := new(armOfSteps[U])
	arm.steps = build(&armHead[T]{child: gated(head), arm: &arm.watch})
	return arm
}

// An armOfSteps lets its later steps take freely, and tells those above what they took.
// Select runs each of its gated arms once at a time.
type armOfSteps[T any] struct {
	watched[T]
	steps exec.Sender[T]
}

func (op *armOfSteps[T]) Attributes() exec.Attributes { return exec.AttributesOf(op.steps) }

func (op *armOfSteps[T]) Connect(r exec.Receiver[T]) exec.Operation {
	op.Bind(r)
	return op
}

func (op *armOfSteps[T]) Start() {
	op.Begin()
	op.env = op.watch.OpenOwner(op.Slot.Env())
	op.steps.Connect(op).Start()
}

func (op *armOfSteps[T]) SetValue(v T) {
	receipt := op.watch.Close()
	op.watch.Above().Ask(receipt) // The head has won, so this is granted.
	op.passOn(receipt, exec.Result[T]{Value: v})
}

// An armHead gives its child the claim of the whole arm.
type armHead[T any] struct {
	exec.Slot[T]
	child exec.Sender[T]
	arm   *drop.Watch
	env   env.Env
}

func (op *armHead[T]) Attributes() exec.Attributes { return exec.AttributesOf(op.child) }
func (op *armHead[T]) Env() env.Env                { return op.env }

func (op *armHead[T]) Connect(r exec.Receiver[T]) exec.Operation {
	op.Bind(r)
	return op
}

func (op *armHead[T]) Start() {
	op.Begin()
	op.env = op.Slot.Env().WithClaim(env.Claim(op.arm.Above())).Transformed()
	op.child.Connect(op).Start()
}

// A gate holds its child's result back until that has won the race.
type gate[T any] struct {
	watched[T]
	child  exec.Sender[T]
	result exec.Result[T]
}

func (op *gate[T]) Connect(r exec.Receiver[T]) exec.Operation {
	op.Bind(r)
	return op
}

func (op *gate[T]) Start() {
	op.begin()
	op.child.Connect(op).Start()
}

func (op *gate[T]) SetValue(v T)       { op.hold(exec.Result[T]{Value: v}) }
func (op *gate[T]) SetError(err error) { op.hold(failure[T](err)) }
func (op *gate[T]) SetStopped()        { op.hold(failure[T](nil)) }

func (op *gate[T]) hold(result exec.Result[T]) {
	op.result = result
	if result.Channel == exec.Stopped && op.env.StopToken().StopRequested() {
		op.finish(false)
	} else {
		op.Retry()
	}
}

// Retry implements [claim.Retrier].
func (op *gate[T]) Retry() {
	won := op.watch.Above().Choose()
	if won || !op.watch.Above().StandBy(op) {
		op.finish(won)
	}
}

func (op *gate[T]) finish(won bool) {
	result := op.result
	op.result = exec.Result[T]{}
	if won {
		op.passOn(op.watch.Close(), result)
	} else {
		op.failInstead(op.watch.Close(), result, result.Err)
	}
}
