package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/where"
)

// WriteEnv runs s in the environment that f makes of its own, and completes as
// and where s does. f runs inside each Start; if it panics, that is sent as an
// error and s never starts. f may keep its argument, so each run allocates what
// an environment would otherwise reuse. It is P2300's write_env.
func WriteEnv[T any](s exec.Sender[T], f func(env.Env) env.Env) exec.Sender[T] {
	refuseNilStage(s == nil, f == nil, "WriteEnv")
	return &writeEnv[T]{child: s, f: f}
}

// Unstoppable runs s with a stop token that never stops, and completes as and
// where s does. It is for cleanup, which must run after a stop request, so it
// also hides any deadline. A backend context's own RequestStop still cancels its
// timers and I/O. It is P2300's unstoppable.
func Unstoppable[T any](s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "Unstoppable", "sender")
	return &writeEnv[T]{child: s}
}

type writeEnv[T any] struct {
	exec.Slot[T]
	child exec.Sender[T]
	f     func(env.Env) env.Env // nil for Unstoppable, which cannot fail

	env env.Env
}

func (op *writeEnv[T]) Attributes() exec.Attributes {
	a := exec.AttributesOf(op.child)
	if op.f != nil {
		a.OnError = nil
	} else {
		a.Cleanup = true
	}
	return a
}

func (op *writeEnv[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *writeEnv[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &writeEnv[T]{child: op.child, f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *writeEnv[T]) Start() {
	op.Begin()
	outer := op.Slot.Env()
	if op.f == nil {
		op.env = outer.Shielded()
	} else {
		written, err := fault.Call(op.f, outer.Retain(), &op.Slot)
		if err != nil {
			op.SetError(err)
			return
		}
		op.env = written.WithClaim(outer.Claim())
	}
	op.child.Connect(op).Start()
}

func (op *writeEnv[T]) Env() env.Env { return op.env }
