package algo

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

var errNilSender = errors.New("algo: a function returned a nil sender")

// LetValue calls f with s's value, then runs the sender that f returns and
// completes as and where that does. f runs even if stop has been requested, and
// its panic is sent as an error. If s advertises where it sends its value, that
// is the second sender's scheduler, at the cost of one allocation if it was not
// already. It is P2300's let_value.
//
// f may return another LetValue without end. A loop so written uses constant stack and
// memory, gives way to other work on its scheduler, and ends soon after a stop request.
func LetValue[T, U any](s exec.Sender[T], f func(T) exec.Sender[U]) exec.Sender[U] {
	refuseNilStage(s == nil, f == nil, "LetValue")
	return &letValue[T, U]{child: s, f: f}
}

type letValue[T, U any] struct {
	continuation[U]
	child exec.Sender[T]
	f     func(T) exec.Sender[U]
}

func (op *letValue[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	if !op.Claim(r) {
		op = &letValue[T, U]{child: op.child, f: op.f}
		op.Bind(r)
	}
	op.adopt(r)
	return op
}

func (op *letValue[T, U]) Start() {
	inline.Do(func() {
		if beginRound(&op.continuation, op.child) {
			op.child.Connect(op).Start()
		}
	})
}

func (op *letValue[T, U]) Env() env.Env { return op.env.EarlierStep() }

func (op *letValue[T, U]) SetValue(v T) {
	inline.Do(func() {
		next, err := fault.Call(op.f, v, &op.Slot)
		op.continueWith(next, err, where.Value(op.child))
	})
}

// LetError is like [LetValue] for s's error. An error of the second sender is
// not handled again. It is P2300's let_error.
func LetError[T any](s exec.Sender[T], f func(error) exec.Sender[T]) exec.Sender[T] {
	refuseNilStage(s == nil, f == nil, "LetError")
	return &letError[T]{child: s, f: f}
}

type letError[T any] struct {
	continuation[T]
	child exec.Sender[T]
	f     func(error) exec.Sender[T]
}

func (op *letError[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &letError[T]{child: op.child, f: op.f}
		op.Bind(r)
	}
	op.adopt(r)
	return op
}

func (op *letError[T]) Start() {
	inline.Do(func() {
		if beginRound(&op.continuation, op.child) {
			op.child.Connect(op).Start()
		}
	})
}

func (op *letError[T]) SetError(failure error) {
	inline.Do(func() {
		op.env.Claim().Begin()
		next, err := fault.Call(op.f, failure, &op.Slot)
		op.continueWith(next, err, exec.AttributesOf(op.child).OnError)
	})
}

// LetStopped is like [LetValue] for when s completes stopped. The second sender
// still sees the stop request, unless it is [Unstoppable]. It is P2300's
// let_stopped.
func LetStopped[T any](s exec.Sender[T], f func() exec.Sender[T]) exec.Sender[T] {
	refuseNilStage(s == nil, f == nil, "LetStopped")
	return &letStopped[T]{child: s, f: f}
}

type letStopped[T any] struct {
	continuation[T]
	child exec.Sender[T]
	f     func() exec.Sender[T]
}

func (op *letStopped[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &letStopped[T]{child: op.child, f: op.f}
		op.Bind(r)
	}
	op.adopt(r)
	return op
}

func (op *letStopped[T]) Start() {
	inline.Do(func() {
		if beginRound(&op.continuation, op.child) {
			op.child.Connect(op).Start()
		}
	})
}

func (op *letStopped[T]) SetStopped() {
	inline.Do(func() {
		op.env.Claim().Begin()
		next, err := fault.Call0(op.f, &op.Slot)
		op.continueWith(next, err, exec.AttributesOf(op.child).OnStopped)
	})
}
