package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// ThenErr is like [Then] for a function that can fail: an error from f is sent
// in place of its value.
func ThenErr[T, U any](s exec.Sender[T], f func(T) (U, error)) exec.Sender[U] {
	refuseNilStage(s == nil, f == nil, "ThenErr")
	return &thenErr[T, U]{child: s, f: f}
}

type thenErr[T, U any] struct {
	exec.Slot[U]
	child exec.Sender[T]
	f     func(T) (U, error)
}

func (op *thenErr[T, U]) Attributes() exec.Attributes {
	return valueMayFail(exec.AttributesOf(op.child))
}

func (op *thenErr[T, U]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *thenErr[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	if !op.Claim(r) {
		op = &thenErr[T, U]{child: op.child, f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *thenErr[T, U]) Start() {
	inline.Do(func() {
		op.Begin()
		op.child.Connect(op).Start()
	})
}

func (op *thenErr[T, U]) Env() env.Env { return op.Slot.Env().Transformed() }

func (op *thenErr[T, U]) SetValue(v T) {
	inline.Do(func() {
		r := op.Release()
		u, err := fault.CallErr(op.f, v, r)
		send(r, u, err)
	})
}

// send completes r with what a function returned.
func send[T any](r exec.Receiver[T], v T, err error) {
	if err != nil {
		r.SetError(err)
	} else {
		r.SetValue(v)
	}
}
