package task

import (
	"errors"
	"iter"
	"sync/atomic"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/flow"
	"github.com/coio-go/senders/internal/loop"
)

// A borrower is the source of a stream, for a sequence that awaits with the very task that
// consumes the stream.
//
// The sequence has a fiber of its own, so that the body can go on while it is suspended.
// Only the stream's driver resumes that fiber, and only while the body is waiting for an
// item. For that time the Task's fields are the sequence's.
type borrower[T any] struct {
	task   *Task
	seq    iter.Seq[T]
	mayRun func() bool

	scope    *flow.Scope
	down     flow.Sink[T]
	op       flow.Op[exec.Unit] // the whole of the sequence
	receiver exec.Receiver[exec.Unit]
	result   exec.Result[exec.Unit]
	failure  error // a panic, or what Must ended the sequence with

	loop     *loop.Loop // the task's, or nil
	fiber    *fiber
	fields   Task // the ones that are not in use
	runnable atomic.Bool

	item      T
	yielded   bool // the fiber is suspended in yield
	inHand    bool // and item has not been pushed
	dismissed bool
}

func (b *borrower[T]) open(s *flow.Scope, _ int, down flow.Sink[T]) flow.Source {
	b.scope, b.down, b.loop = s, down, b.task.fiber.parking.Loop
	b.op.Owner = b
	s.Employ(b)
	return b
}

// String says what the sequence awaits in yield.
func (b *borrower[T]) String() string { return "room for its next item" }

func (b *borrower[T]) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	b.receiver = r
	return b
}

func (b *borrower[T]) Start() {
	f := fiberFor(b, b.loop)
	f.wake = func() {
		b.runnable.Store(true)
		b.scope.Poke()
	}
	b.fiber, b.fields = f, Task{fiber: f}
	b.runnable.Store(true)
}

// The next three make b the fiber's job.

func (b *borrower[T]) environment() env.Env { return b.receiver.Env().EarlierStep() }

func (b *borrower[T]) run(*Task) {
	body := sender[exec.Unit]{do: func(*Task) error {
		b.seq(b.yield)
		return nil
	}}
	body.call(b.task, &b.result)
}

func (b *borrower[T]) finish() {
	b.fiber.wake = nil
	if b.result.Channel == exec.Value && b.scope.Stopped() { // It may have returned for that reason.
		b.result.Channel = exec.Stopped
	}
	b.result.Send(b.receiver)
}

func (b *borrower[T]) yield(v T) bool {
	b.item, b.yielded, b.inHand = v, true, true
	b.fiber.state.Store(starting)
	b.fiber.co.Yield()
	describeSelf[exec.Unit](b.fiber, b)
	return !b.dismissed
}

// resume runs the fiber if it can go on, and reports whether it did.
func (b *borrower[T]) resume() bool {
	f := b.fiber
	if b.yielded {
		b.yielded = false
		f.state.Store(completed)
	} else if !b.runnable.Swap(false) {
		return false
	}
	*b.task, b.fields = b.fields, *b.task
	f.Run()
	*b.task, b.fields = b.fields, *b.task
	return true
}

func (b *borrower[T]) Pump() (bool, error) {
	if b.fiber == nil && b.mayRun() && b.scope.Ready() {
		b.op.Start(b.scope, b)
	}
	for more := true; more && b.op.Running() && b.scope.Ready(); {
		if b.inHand {
			var v T
			v, b.item, b.inHand = b.item, v, false
			b.scope.Spend()
			more = b.down.Push(v, flow.Receipt{})
		} else {
			more = b.mayRun() && b.resume()
		}
	}
	return b.op.Finished(), b.op.Err()
}

// Advance lets a sequence that is no longer wanted run to its end.
func (b *borrower[T]) Advance() {
	for b.op.Running() && b.scope.Stopped() && b.mayRun() {
		if b.inHand {
			b.inHand = false
			b.scope.Lose(flow.Abandon(flow.Item[T]{Value: b.item}))
		}
		b.dismissed = true
		if !b.resume() {
			return
		}
	}
}

func (b *borrower[T]) OpFinished() {
	if err := b.op.Err(); err != nil && b.scope.Why().Inspect(err)&fault.Failed != 0 {
		b.failure = err
		b.scope.Halt(nil)
	}
}

// raise has the body meet the failure of the sequence, if there is one, as its own.
func (b *borrower[T]) raise() {
	err := b.failure
	b.failure = nil
	if _, panicked := errors.AsType[*exec.PanicError](err); panicked {
		panic(err)
	} else if err != nil {
		b.task.unwind(err)
	}
}
