package algo

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

var errNilSender = errors.New("algo: a function returned a nil sender")

// LetValue calls f with s's value, then runs the sender that f returns and
// completes as and where that does. f runs even if stop has been requested, and
// its panic is sent as an error. If s advertises where it sends its value, that
// is the second sender's scheduler, at the cost of one allocation if it was not
// already. It is P2300's let_value.
//
// f may return another LetValue without end: a loop so written holds no memory
// for its past rounds, provided that some step in it completes asynchronously.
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
	for !op.Claim(r) {
		op = &letValue[T, U]{child: op.child, f: op.f}
	}
	op.adopt(r)
	return op
}

func (op *letValue[T, U]) Start() {
	op.begin()
	op.child.Connect(op).Start()
}

func (op *letValue[T, U]) SetValue(v T) {
	next, err := fault.Call(op.f, v)
	op.continueWith(next, err, exec.AttributesOf(op.child).OnValue)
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
	for !op.Claim(r) {
		op = &letError[T]{child: op.child, f: op.f}
	}
	op.adopt(r)
	return op
}

func (op *letError[T]) Start() {
	op.begin()
	op.child.Connect(op).Start()
}

func (op *letError[T]) SetError(failure error) {
	next, err := fault.Call(op.f, failure)
	op.continueWith(next, err, exec.AttributesOf(op.child).OnError)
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
	for !op.Claim(r) {
		op = &letStopped[T]{child: op.child, f: op.f}
	}
	op.adopt(r)
	return op
}

func (op *letStopped[T]) Start() {
	op.begin()
	op.child.Connect(op).Start()
}

func (op *letStopped[T]) SetStopped() {
	next, err := fault.Call0(op.f)
	op.continueWith(next, err, exec.AttributesOf(op.child).OnStopped)
}

// A continuation is the slot of an operation that ends by running a second
// sender, and the receiver of that sender. It keeps its environment, so that
// asking for it costs the same at any depth of recursion.
type continuation[T any] struct {
	exec.Slot[T]
	env   env.Env
	outer *continuation[T] // the receiver, if this is itself a second sender
}

// adopt follows each Claim.
func (c *continuation[T]) adopt(r exec.Receiver[T]) { c.outer, _ = r.(*continuation[T]) }

func (c *continuation[T]) begin() {
	c.Begin()
	c.env = c.Slot.Env()
}

func (c *continuation[T]) Env() env.Env { return c.env }

// continueWith runs next on sch, if that is not nil, or else sends err.
func (c *continuation[T]) continueWith(next exec.Sender[T], err error, sch exec.Scheduler) {
	if err == nil && next == nil {
		err = errNilSender
	}
	if err != nil {
		c.SetError(err)
		return
	}
	if sch != nil {
		c.env = exec.WithScheduler(c.env, sch)
	}
	if outer := c.outer; outer != nil {
		// A tail call: outer only forwards, and has no other child, so it can
		// stand in for c.
		outer.env = c.env
		c.Release()
		c = outer
	}
	next.Connect(c).Start()
}
