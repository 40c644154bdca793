package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// Sequence runs first, then second, and completes as and where that does. first's value
// is discarded when second has ended, so a lock or a permit is held meanwhile. second
// starts even if stop has been requested, and never if first fails or stops. If first
// advertises where it sends its value, that is second's scheduler. It is stdexec's
// sequence.
func Sequence[T, U any](first exec.Sender[T], second exec.Sender[U]) exec.Sender[U] {
	refuseNil(first == nil || second == nil, "Sequence", "sender")
	return &sequence[T, U]{first: first, second: second, between: where.Value(first)}
}

type sequence[T, U any] struct {
	continuation[U]
	first      exec.Sender[T]
	second     exec.Sender[U]
	between    exec.Scheduler // where first sends its value, or nil
	attributes knownAttributes
	watch      drop.Watch
}

func (op *sequence[T, U]) Attributes() exec.Attributes {
	return op.attributes.get(func() exec.Attributes {
		before, a := exec.AttributesOf(op.first), exec.AttributesOf(op.second)
		a.OnError = common(a.OnValue, common(a.OnError, before.OnError))
		a.OnStopped = common(op.between, common(a.OnStopped, before.OnStopped))
		a.Cleanup = a.Cleanup && before.Cleanup
		return a
	})
}

func (op *sequence[T, U]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.second) }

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
			op.watch.OpenDiscarding(op.env.EarlierStep())
			op.first.Connect(op).Start()
		}
	})
}

func (op *sequence[T, U]) Env() env.Env { return op.watch.Env(op.env) }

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
