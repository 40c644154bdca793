package algo

import "github.com/coio-go/senders/exec"

// Sequence runs first, discards its value, then runs second and completes as
// and where that does. second starts even if stop has been requested, and never
// if first fails or stops. If first advertises where it sends its value, that
// is second's scheduler. It is stdexec's sequence.
func Sequence[T, U any](first exec.Sender[T], second exec.Sender[U]) exec.Sender[U] {
	refuseNil(first == nil || second == nil, "Sequence", "sender")
	before, a := exec.AttributesOf(first), exec.AttributesOf(second)
	a.OnError, a.OnStopped = common(a.OnError, before.OnError), common(a.OnStopped, before.OnStopped)
	return &sequence[T, U]{first: first, second: second, between: before.OnValue, attributes: a}
}

type sequence[T, U any] struct {
	continuation[U]
	first  exec.Sender[T]
	second exec.Sender[U]
	// Worked out once, or each link of a long chain would walk all the others.
	between    exec.Scheduler
	attributes exec.Attributes
}

func (op *sequence[T, U]) Attributes() exec.Attributes { return op.attributes }

func (op *sequence[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	for !op.Claim(r) {
		op = &sequence[T, U]{first: op.first, second: op.second, between: op.between}
	}
	op.adopt(r)
	return op
}

func (op *sequence[T, U]) Start() {
	op.begin()
	op.first.Connect(op).Start()
}

func (op *sequence[T, U]) SetValue(v T) {
	drop(op.first, exec.Result[T]{Value: v})
	op.continueWith(op.second, nil, op.between)
}
