package algo

import (
	"fmt"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/trampoline"
	"github.com/coio-go/senders/internal/where"
)

// RepeatN runs s n times, one after another, and discards its values. It ends
// early if s fails or stops, and completes stopped if stop has been requested
// when another run is due. It completes where the last run of s does, and uses
// constant stack and memory however many runs complete inside Start.
//
// If n is zero it sends its value inside Start, and if n is negative an error.
// It is stdexec's repeat_n.
func RepeatN[T any](s exec.Sender[T], n int) exec.Sender[exec.Unit] {
	refuseNil(s == nil, "RepeatN", "sender")
	switch {
	case n < 0:
		return JustError[exec.Unit](fmt.Errorf("algo: RepeatN: negative count %d", n))
	case n == 0:
		return Just(exec.Unit{})
	}
	return &repeatN[T]{child: s, n: n}
}

type repeatN[T any] struct {
	watched[exec.Unit]
	child exec.Sender[T]
	n     int

	left  int
	steps trampoline.Trampoline
}

func (op *repeatN[T]) Attributes() exec.Attributes {
	a := valueMayFail(exec.AttributesOf(op.child))
	a.OnStopped = common(a.OnStopped, a.OnValue)
	return a
}

func (op *repeatN[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *repeatN[T]) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if !op.Claim(r) {
		op = &repeatN[T]{child: op.child, n: op.n}
		op.Bind(r)
	}
	return op
}

func (op *repeatN[T]) Start() {
	inline.Do(func() {
		op.Begin()
		op.left, op.env = op.n, op.watch.OpenDiscarding(op.Slot.Env().EarlierStep())
		if op.n == 1 { // No run follows, so the stack cannot grow.
			op.child.Connect(op).Start()
		} else {
			op.steps.Run(op)
		}
	})
}

func (op *repeatN[T]) Step() { inline.Do(func() { op.child.Connect(op).Start() }) }

func (op *repeatN[T]) SetValue(v T) {
	inline.Do(func() {
		op.left--
		switch err := drop.Discard(op.watch.Close(), v); {
		case err != nil:
			op.SetError(err)
		case op.left == 0:
			op.Release().SetValue(exec.Unit{})
		case op.env.StopToken().StopRequested():
			op.SetStopped()
		default:
			op.steps.Next(op)
		}
	})
}
