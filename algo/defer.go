package algo

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
)

// Defer calls f inside each Start, even if stop has been requested, then runs
// the sender that f returns and completes as and where that does. It gives each
// run, such as each attempt of a retry, state of its own. It is libunifex's
// defer, and in P2300 a let_value of just.
func Defer[T any](f func() exec.Sender[T]) exec.Sender[T] {
	refuseNil(f == nil, "Defer", "function")
	return &deferred[T]{f: f}
}

type deferred[T any] struct {
	continuation[T]
	f func() exec.Sender[T]
}

func (op *deferred[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &deferred[T]{f: op.f}
		op.Bind(r)
	}
	op.adopt(r)
	return op
}

func (op *deferred[T]) Start() {
	inline.Do(func() {
		if beginRound[T, T](&op.continuation, nil) {
			next, err := fault.Call0(op.f, &op.Slot)
			op.continueWith(next, err, nil)
		}
	})
}
