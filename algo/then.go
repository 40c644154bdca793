package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// Then sends f of s's value. f runs where s sends it, even if stop has been
// requested, and its panic is sent as an error. It is P2300's then.
func Then[T, U any](s exec.Sender[T], f func(T) U) exec.Sender[U] {
	refuseNilStage(s == nil, f == nil, "Then")
	if previous, ok := s.(anyStage); ok {
		return &laterThen[T, U]{head: previous.first(), previous: s.(stage[T]), f: f}
	}
	return &then[T, U]{child: s, f: f}
}

// A then is a Then of anything but another Then.
type then[T, U any] struct {
	exec.Slot[U]
	child exec.Sender[T]
	f     func(T) U
}

func (op *then[T, U]) Attributes() exec.Attributes {
	return valueMayFail(exec.AttributesOf(op.child))
}

func (op *then[T, U]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *then[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	if !op.Claim(r) {
		op = &then[T, U]{child: op.child, f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *then[T, U]) Start() {
	inline.Do(func() {
		op.Begin()
		op.child.Connect(op).Start()
	})
}

func (op *then[T, U]) Env() env.Env { return op.Slot.Env().Transformed() }

func (op *then[T, U]) SetValue(v T) {
	inline.Do(func() {
		r := op.Release()
		if u, err := fault.Call(op.f, v, r); err != nil {
			r.SetError(err)
		} else {
			r.SetValue(u)
		}
	})
}
