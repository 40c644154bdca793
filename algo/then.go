package algo

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

// Then sends f of s's value. f runs where s sends it, even if stop has been
// requested, and its panic is sent as an error. It is P2300's then.
func Then[T, U any](s exec.Sender[T], f func(T) U) exec.Sender[U] {
	return &then[T, U]{child: s, f: f}
}

type then[T, U any] struct {
	exec.Slot[U]
	child exec.Sender[T]
	f     func(T) U
}

func (op *then[T, U]) Attributes() exec.Attributes {
	return valueMayFail(exec.AttributesOf(op.child))
}

func (op *then[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	for !op.Claim(r) {
		op = &then[T, U]{child: op.child, f: op.f}
	}
	return op
}

func (op *then[T, U]) Start() {
	op.Begin()
	op.child.Connect(op).Start()
}

func (op *then[T, U]) SetValue(v T) {
	r := op.Release()
	u, err := fault.Call(op.f, v)
	send(r, u, err)
}

// ThenErr is like [Then] for a function that can fail: an error from f is sent
// in place of its value.
func ThenErr[T, U any](s exec.Sender[T], f func(T) (U, error)) exec.Sender[U] {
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

func (op *thenErr[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	for !op.Claim(r) {
		op = &thenErr[T, U]{child: op.child, f: op.f}
	}
	return op
}

func (op *thenErr[T, U]) Start() {
	op.Begin()
	op.child.Connect(op).Start()
}

func (op *thenErr[T, U]) SetValue(v T) {
	r := op.Release()
	u, err := fault.CallErr(op.f, v)
	send(r, u, err)
}

// Void discards s's value and sends [exec.Unit] in its place.
func Void[T any](s exec.Sender[T]) exec.Sender[exec.Unit] { return &void[T]{child: s} }

type void[T any] struct {
	exec.Slot[exec.Unit]
	child exec.Sender[T]
}

func (op *void[T]) Attributes() exec.Attributes { return exec.AttributesOf(op.child) }

func (op *void[T]) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	for !op.Claim(r) {
		op = &void[T]{child: op.child}
	}
	return op
}

func (op *void[T]) Start() {
	op.Begin()
	op.child.Connect(op).Start()
}

func (op *void[T]) SetValue(v T) {
	drop(op.child, exec.Result[T]{Value: v})
	op.Release().SetValue(exec.Unit{})
}

// send completes r with what a function returned.
func send[T any](r exec.Receiver[T], v T, err error) {
	if err != nil {
		r.SetError(err)
	} else {
		r.SetValue(v)
	}
}
