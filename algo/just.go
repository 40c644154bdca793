package algo

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/inline"
)

// Just sends v inside Start, whatever the stop token says. Each run sends the
// same v. It is P2300's just.
func Just[T any](v T) exec.Sender[T] { return &just[T]{value: v} }

type just[T any] struct {
	exec.Slot[T]
	value T
}

func (op *just[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &just[T]{value: op.value}
		op.Bind(r)
	}
	return op
}

func (op *just[T]) Start() {
	inline.Do(func() {
		op.Begin()
		op.Release().SetValue(op.value)
	})
}

// JustError sends err inside Start, whatever the stop token says. It panics if
// err is nil. It is P2300's just_error.
func JustError[T any](err error) exec.Sender[T] {
	refuseNil(err == nil, "JustError", "error")
	return &justEnd[T]{err: err}
}

// JustStopped sends stopped inside Start. It is P2300's just_stopped.
func JustStopped[T any]() exec.Sender[T] { return new(justEnd[T]) }

type justEnd[T any] struct {
	exec.Slot[T]
	err error // nil for stopped
}

func (op *justEnd[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &justEnd[T]{err: op.err}
		op.Bind(r)
	}
	return op
}

func (op *justEnd[T]) Start() {
	inline.Do(func() {
		op.Begin()
		if op.err != nil {
			op.SetError(op.err)
		} else {
			op.SetStopped()
		}
	})
}
