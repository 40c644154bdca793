package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// Void discards s's value and sends [exec.Unit] in its place.
func Void[T any](s exec.Sender[T]) exec.Sender[exec.Unit] {
	refuseNil(s == nil, "Void", "sender")
	return &void[T]{child: s}
}

type void[T any] struct {
	exec.Slot[exec.Unit]
	child exec.Sender[T]
	watch drop.Watch
}

func (op *void[T]) Attributes() exec.Attributes { return valueMayFail(exec.AttributesOf(op.child)) }

func (op *void[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *void[T]) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if !op.Claim(r) {
		op = &void[T]{child: op.child}
		op.Bind(r)
	}
	return op
}

func (op *void[T]) Start() {
	inline.Do(func() {
		op.Begin()
		op.watch.OpenDiscardingEarly()
		op.child.Connect(op).Start()
	})
}

func (op *void[T]) Env() env.Env {
	return inline.Get(func() env.Env { return op.watch.Child(op.Slot.Env().Transformed()) })
}

func (op *void[T]) SetValue(v T) {
	inline.Do(func() {
		if receipt := op.watch.Close(); receipt.Disposal != nil || exec.NeedsDiscard(v) {
			err := drop.Discard(receipt, v)
			send(op.Release(), exec.Unit{}, err)
		} else { // Most values are spared the calls.
			op.Release().SetValue(exec.Unit{})
		}
	})
}
