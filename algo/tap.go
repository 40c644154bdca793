package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// Tap shows s's value to f and then sends it on. f only borrows the value: if
// it panics, the value is discarded and the panic is sent as an error. To see
// every channel, tap [Materialize] of s. P2300 has no counterpart.
func Tap[T any](s exec.Sender[T], f func(T)) exec.Sender[T] {
	refuseNilStage(s == nil, f == nil, "Tap")
	return &tap[T]{child: s, f: f}
}

type tap[T any] struct {
	exec.Slot[T]
	child exec.Sender[T]
	f     func(T)
	watch drop.Watch
}

func (op *tap[T]) Attributes() exec.Attributes { return valueMayFail(exec.AttributesOf(op.child)) }

func (op *tap[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *tap[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &tap[T]{child: op.child, f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *tap[T]) Start() {
	inline.Do(func() {
		op.Begin()
		op.watch.OpenEarly()
		op.child.Connect(op).Start()
	})
}

func (op *tap[T]) Env() env.Env { return op.watch.Child(op.Slot.Env().Transformed()) }

func (op *tap[T]) SetValue(v T) {
	inline.Do(func() {
		if err := op.show(v); err != nil {
			tapFailure[T]{op, v}.SetError(err)
			return
		}
		if receipt := op.watch.Close(); receipt.Disposal != nil { // Most values have none, and are spared the call.
			drop.PassOn(op.watch.Above(), receipt, v)
		}
		op.Release().SetValue(v)
	})
}

// show is [fault.Call], but drops v before it sends a Goexit.
func (op *tap[T]) show(v T) (err error) {
	returned := false
	defer func() {
		if !returned {
			err = fault.Caught(recover(), tapFailure[T]{op, v})
		}
	}()
	op.f(v)
	returned = true
	return nil
}

type tapFailure[T any] struct {
	op    *tap[T]
	value T
}

func (f tapFailure[T]) SetError(err error) {
	lost := drop.Result(f.op.watch.Close(), exec.Result[T]{Value: f.value})
	f.op.SetError(fault.Join(err, lost))
}
