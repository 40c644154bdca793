package algo

import (
	"context"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

// Go runs f on a new goroutine and completes there with what f returns. It is
// how blocking Go code joins a pipeline. A panic or [runtime.Goexit] in f is
// sent as an error.
//
// f's context has the values and deadline of the one given to SyncWaitContext.
// A stop request cancels it while f runs, and f runs even if the request came
// first. If f then returns the context's error, Go completes stopped. Otherwise
// the context stays live after f returns, so that a response body that f opened
// can still be read.
func Go[T any](f func(context.Context) (T, error)) exec.Sender[T] {
	refuseNil(f == nil, "Go", "function")
	return &goCall[T]{f: f}
}

type goCall[T any] struct {
	exec.Slot[T]
	f func(context.Context) (T, error)
}

func (op *goCall[T]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &goCall[T]{f: op.f}
	}
	return op
}

func (op *goCall[T]) Start() {
	op.Begin()
	go op.run()
}

func (op *goCall[T]) run() {
	ctx, release := op.Env().Context()
	result := failure[T](fault.ErrGoexit)
	defer func() {
		release()
		result.Send(op.Release())
	}()
	v, err := fault.CallErr(op.f, ctx)
	result = fault.Outcome(ctx, v, err)
}
