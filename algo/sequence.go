package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/inline"
)

// Sequence runs first, then second, and completes as and where that does. first's value
// is discarded when second has ended, so a lock or a permit is held meanwhile. second
// starts even if stop has been requested, and never if first fails or stops. If first
// advertises where it sends its value, that is second's scheduler. It is stdexec's
// sequence.
func Sequence[T, U any](first exec.Sender[T], second exec.Sender[U]) exec.Sender[U] {
	refuseNil(first == nil || second == nil, "Sequence", "sender")
	before, a := exec.AttributesOf(first), exec.AttributesOf(second)
	return &sequence[T, U]{
		first: first, second: second, between: before.OnValue, onValue: a.OnValue, allocator: a.Allocator,
		failsOnValue: a.OnError == a.OnValue && before.OnError == a.OnValue,
		stopsBetween: a.OnStopped == before.OnValue && before.OnStopped == before.OnValue,
		cleanup:      a.Cleanup && before.Cleanup,
	}
}

type sequence[T, U any] struct {
	continuation[U]
	first  exec.Sender[T]
	second exec.Sender[U]
	watch  drop.Watch

	// Worked out once, or each link of a long chain would walk all the others.
	between, onValue                    exec.Scheduler
	allocator                           env.Allocator
	failsOnValue, stopsBetween, cleanup bool
}

func (op *sequence[T, U]) Attributes() exec.Attributes {
	a := exec.Attributes{OnValue: op.onValue, Allocator: op.allocator, Cleanup: op.cleanup}
	if op.failsOnValue {
		a.OnError = op.onValue
	}
	if op.stopsBetween {
		a.OnStopped = op.between
	}
	return a
}

func (op *sequence[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	if !op.Claim(r) {
		op = &sequence[T, U]{first: op.first, second: op.second, between: op.between}
		op.Bind(r)
	}
	op.adopt(r)
	return op
}

func (op *sequence[T, U]) Start() {
	inline.Do(func() {
		if beginRound(&op.continuation, op.first) {
			op.watch.OpenEarly()
			op.first.Connect(op).Start()
		}
	})
}

func (op *sequence[T, U]) Env() env.Env { return op.watch.Child(op.env.EarlierStep()) }

func (op *sequence[T, U]) SetValue(v T) {
	inline.Do(func() {
		next, receipt := op.second, op.watch.Close()
		if drop.Needed(receipt, v) {
			next = Finally(next, discarding(receipt, v))
		}
		op.continueWith(next, nil, op.between)
	})
}

// discarding is apart so that only a value that needs it is moved to the heap.
func discarding[T any](receipt claim.Receipt, v T) exec.Sender[exec.Unit] {
	return ThenErr(Just(v), func(v T) (exec.Unit, error) { return exec.Unit{}, drop.Discard(receipt, v) })
}
