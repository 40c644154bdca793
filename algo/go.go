package algo

import (
	"context"
	"reflect"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

// Go runs f on a new goroutine and completes there with what f returns. It is
// how blocking Go code joins a pipeline. A panic or [runtime.Goexit] in f is
// sent as an error.
//
// f's context is the one that the same program would have made with package context
// and errgroup: it has the values from above, the nearest deadline, and as its cause
// the failure that stopped it. f runs even if the stop request came first. If it
// returns the context's error or cause, Go completes stopped.
//
// The context stays live after f returns, so that a response body that f opened can
// still be read. It ends when the deadline passes, when the branch loses a race or its
// sibling fails, or when the caller's context ends. No hop drops f's result.
func Go[T any](f func(context.Context) (T, error)) exec.Sender[T] {
	refuseNil(f == nil, "Go", "function")
	return &goCall[T]{f: f}
}

type goCall[T any] struct {
	exec.Slot[T]
	f func(context.Context) (T, error)
}

func (op *goCall[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &goCall[T]{f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *goCall[T]) Start() {
	op.Begin()
	op.Env().Claim().Keep()
	go op.run()
}

func (op *goCall[T]) run() {
	ctx, _ := op.Env().Context()
	needs := stackNeedsOf(reflect.ValueOf(op.f).Pointer())
	size, before := needs.call.reserve(), stackPosition()
	v, err := fault.CallErr(op.f, ctx, &op.Slot)
	needs.call.learn(size, stackPosition() != before)
	r := op.Release()
	if err != nil {
		sendError(ctx, r, err)
	} else if b, ok := r.(interface{ isLast() bool }); ok && b.isLast() {
		size, before = needs.completions.reserve(), stackPosition()
		r.SetValue(v)
		needs.completions.learn(size, stackPosition() != before)
	} else {
		r.SetValue(v)
	}
}

// sendError is apart to keep run's frame small, so that a simple function fits a new stack.
func sendError[T any](ctx context.Context, r exec.Receiver[T], err error) {
	if stop := fault.StopOfContext(ctx); stop.Echoes(err) {
		r.SetStopped()
	} else {
		fault.Outcome(*new(T), err, stop.Inspect(err)).Send(r)
	}
}
