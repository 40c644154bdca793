package coio

import (
	"context"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
)

// An errand is one run of a call that is made off the loop. The loop does not
// track it, so it looks for Cancel and Close itself.
type errand struct {
	file    *File
	name    string
	cancels uint32 // the handle's, at Start
}

// offLoop returns a sender that behaves as an operation on f. Each run has the
// sender that plan returns on the consumer.
func offLoop[T any](f *File, name string, plan func(errand) exec.Sender[T]) exec.Sender[T] {
	l := f.handle.Loop()
	return onLoop(l, algo.Defer(func() exec.Sender[T] {
		e := errand{file: f, name: name, cancels: f.handle.Cancels()}
		return hosted(l, algo.Defer(func() exec.Sender[T] { return plan(e) }))
	}))
}

func (e errand) cancelled() bool { return e.file.handle.Cancels() != e.cancels }

// run makes call with the descriptor held open, unless it has been overtaken.
func (e errand) run(ctx context.Context, call func(driver.FD) error) error {
	if !e.file.handle.Closed() && (ctx.Err() != nil || e.cancelled()) {
		return exec.ErrStopped
	}
	return e.file.control(e.name, func(_ driver.System, fd driver.FD) error { return call(fd) })
}

// offLoopDo returns the sender of a call that may block.
func (f *File) offLoopDo(name string, call func(driver.FD) error) exec.Sender[exec.Unit] {
	return offLoop(f, name, func(e errand) exec.Sender[exec.Unit] {
		return algo.Go(func(ctx context.Context) (exec.Unit, error) { return exec.Unit{}, e.run(ctx, call) })
	})
}

// moveOffLoop returns the sender of an m that may block.
func (f *File) moveOffLoop(m motion) exec.Sender[int] {
	return offLoop(f, m.name(), func(e errand) exec.Sender[int] {
		if !f.handle.Acquire() {
			return algo.JustError[int](f.fail(e.name, loop.ErrHandleClosed))
		}
		n := moveAtOnce(&f.handle.Handle, m)
		f.handle.Release()
		if n > 0 || m.empty() {
			return algo.Just(n)
		}
		call := e.move(m)
		if f.kind == driver.File || m.offset != driver.AtPosition || !canAwaitBlocking {
			return call
		}
		return algo.LetValue(newRequest(&f.object, readying{e, m.op}), func(exec.Unit) exec.Sender[int] { return call })
	})
}

func (e errand) move(m motion) exec.Sender[int] {
	return algo.Go(func(ctx context.Context) (n int, err error) {
		err = e.run(ctx, func(driver.FD) (err error) {
			n, err = e.moveBlocking(ctx, m)
			return err
		})
		if err != nil {
			return 0, err
		}
		return m.count(n)
	})
}

// readying waits until op would not block.
type readying struct {
	errand errand
	op     driver.Op
}

func (w readying) name() string                            { return w.errand.name }
func (readying) result(*driver.Request) (exec.Unit, error) { return exec.Unit{}, nil }

func (w readying) prepare(r *driver.Request, _ env.Env) {
	if r.Op = driver.WhenWritable; w.op.Inbound() {
		r.Op = driver.WhenReadable
	}
	// The loop knows only of a Cancel that comes after this request has begun.
	r.Attempt = func(r *driver.Request) bool { return w.errand.cancelled() || isReady(r.Handle.FD, w.op) }
}
