package task

import (
	"errors"
	"runtime"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
	"github.com/coio-go/senders/internal/trampoline"
	"github.com/coio-go/senders/internal/where"
)

// Await runs s, suspends the task until it completes, and returns its value or
// error. If s completes stopped, the error is [exec.ErrStopped].
//
// s gets the task's scheduler, stop token and allocator. Awaiting a task, or a
// sender that completes inside Start, costs no switch of coroutine.
//
// After a stop request, senders are still started and a result that is ready still wins,
// but only for a few dozen awaits, so that a loop over a flood ends too. Await then
// returns ErrStopped without starting s, unless that is cleanup, as [algo.Unstoppable] is.
// A body that has ignored 64 stops is ended as by [Must].
func Await[T any](t *Task, s exec.Sender[T]) (T, error) { return await(t, s, true) }

// Must is like [Await], but returns only a value. On an error or a stop the body does not
// resume: its deferred calls run, and the task completes with that error, or stopped, even
// if a recover intervenes. It is C++'s co_await. Deferred calls see no error, so do not
// use it where one commits work if err is nil.
func Must[T any](t *Task, s exec.Sender[T]) T {
	v, err := await(t, s, true)
	if err != nil {
		t.unwind(err)
	}
	return v
}

// Try is [Await] for code that other people's code calls, such as the Read of an adapter.
// It never unwinds or panics. If its caller is not the body that t belongs to, it starts
// nothing, and returns an error that says so.
func Try[T any](t *Task, s exec.Sender[T]) (v T, err error) {
	if !t.fiber.callers.onFiber() || !t.active {
		return v, errForeignCaller
	}
	return await(t, s, false)
}

var errForeignCaller = errors.New("task: a *Task, or an adapter made with it, was used outside its own body")

// Sleep awaits [algo.After] of d.
func Sleep(t *Task, d time.Duration) error {
	t.mustBeActive()
	_, err := await(t, t.fiber.waitFor(max(d, 0)), true)
	return err
}

// waitFor returns the sender of a sleep, which is the last one's where it can be.
func (f *fiber) waitFor(d time.Duration) exec.Sender[exec.Unit] {
	if f.pool != nil {
		if f.sleep == nil {
			f.sleep = new(loop.Sleep)
		}
		f.sleep.(*loop.Sleep).For(f.pool.loop, d)
	} else if f.sleep == nil || f.sleepFor != d {
		if timed, ok := f.scheduler.(exec.TimedScheduler); ok {
			f.sleep = timed.ScheduleAfter(d)
		} else {
			f.sleep = algo.After(d)
		}
		f.sleepFor = d
	}
	return f.sleep
}

// Shield calls f, and keeps stop requests and deadlines from all that t awaits meanwhile,
// the calls of an adapter from In included. It is for cleanup:
//
//	defer func() { err = errors.Join(err, task.Shield(t, w.Flush)) }()
//
// To bound the cleanup, await [algo.Timeout] inside. A backend context's own RequestStop
// still cancels its timers and I/O.
func Shield(t *Task, f func() error) error {
	refuseNil(f == nil, "Shield")
	t.mustBeActive()
	outer, afterStop := t.fiber.env, t.fiber.afterStop
	defer func() { t.fiber.env, t.fiber.afterStop = outer, afterStop }()
	t.fiber.env, t.fiber.afterStop = outer.Shielded(), 0
	return f()
}

// unwind ends the body, with err beside whatever has ended it already.
func (t *Task) unwind(err error) {
	if t.unwinding == nil || t.unwinding == exec.ErrStopped { //nolint:errorlint // A bare one adds nothing.
		t.unwinding = err
	} else if err != exec.ErrStopped { //nolint:errorlint // As above.
		t.unwinding = errors.Join(t.unwinding, err)
	}
	panic(unwinding{})
}

// unwinding is the panic that ends a body.
type unwinding struct{}

func (unwinding) String() string { return "task: unwinding, after Must or too many ignored stops" }

// After a stop request one await is refused, which ends a loop. Those that follow are its
// cleanup, and are tried again, until all are refused.
const (
	firstRefusal    = 32
	lastingRefusal  = 48
	maxIgnoredStops = 64
)

// await is one function, and its callers are inlined, because each frame that is
// open across a switch of coroutines costs a mispredicted return.
func await[T any](t *Task, s exec.Sender[T], mayUnwind bool) (T, error) {
	t.mustBeActive()
	if s == nil {
		panic("task: await of a nil sender")
	}
	f := t.fiber
	f.inline++
	if f.inline > trampoline.Budget {
		t.giveWay()
	}
	if f.env.StopToken().StopRequested() && refuses(f, s) {
		return *new(T), t.stopped(mayUnwind)
	}

	var result exec.Result[T]
	if child, ok := s.(*sender[T]); ok && !child.inline {
		if t.child == nil {
			t.child = &Task{fiber: f, parent: t}
		}
		t.active = false
		child.call(t.child, &result)
		if result.Channel == exec.Stopped {
			return result.Value, t.stopped(mayUnwind)
		}
		return result.Value, result.Err
	}
	if any(s) == f.ownHop && f.wake == nil {
		return *new(T), t.hop(mayUnwind)
	}

	a, done := f.awaiters.Get[awaiter[T]](), false
	if quick, ok := s.(ready.Awaitable); ok {
		done = quick.TryAwait(f.attempt(), &a.result)
		if f.parking.Parked {
			t.active, f.parking.Parked, f.inline = false, false, 0
			if !f.pool.standIn(f) {
				f.co.Yield()
			}
			if f.report != nil {
				describeSelf(f, s)
			}
			t.active, done = true, true
			f.parking.Wait.Take(&a.result)
		}
	}
	if !done {
		t.active = false
		defer func() { // After a panic or Goexit too: t's defers may await.
			if !done && fault.Exiting() {
				a.awaitAfterExit(f)
			}
			t.active = true
		}()
		a.start(f, s)
		if f.state.Load() != completed {
			f.inline = 0
			f.parking.Keep(nil) // This wait may be a long one.
			if f.mustYield() {
				f.co.Yield()
			}
			if f.report != nil {
				describeSelf(f, s)
			}
		}
		a.fiber, a.sender, done = nil, nil, true
	}
	result, a.result = a.result, result
	if result.Channel == exec.Stopped {
		return result.Value, t.stopped(mayUnwind)
	}
	return result.Value, result.Err
}

func (f *fiber) attempt() ready.Attempt {
	if f.runsOnLoop() {
		return ready.Attempt{Env: &f.env, Parking: &f.parking}
	}
	return ready.Attempt{Env: &f.env}
}

// refuses counts an await after a stop request, and reports whether it must not start.
func refuses[T any](f *fiber, s exec.Sender[T]) bool {
	if where.IsCleanup(s) {
		return false
	}
	f.afterStop++
	return f.afterStop == firstRefusal || f.afterStop >= lastingRefusal
}

// stopped returns the error of a stopped await, unless the body has ignored too many.
func (t *Task) stopped(mayUnwind bool) error {
	f := t.fiber
	if mayUnwind && (f.env.StopToken().StopRequested() || f.pool != nil && f.pool.loop.StopToken().StopRequested()) {
		t.stopsSeen++
		if t.stopsSeen > maxIgnoredStops {
			t.unwind(exec.ErrStopped)
		}
	}
	return exec.ErrStopped
}

// giveWay lets the scheduler's other work run.
func (t *Task) giveWay() {
	f := t.fiber
	f.inline = 0
	if f.runsOnLoop() {
		t.passTurn()
		return
	}
	if f.giveWay == nil {
		f.giveWay = algo.Unstoppable(f.scheduler.Schedule())
	}
	_, _ = await(t, f.giveWay, false) // If the scheduler is gone, the task goes on where it is.
}

// hop is an await of the Schedule of the task's own loop.
func (t *Task) hop(mayUnwind bool) error {
	t.passTurn()
	if t.fiber.env.StopToken().StopRequested() {
		return t.stopped(mayUnwind)
	}
	return nil
}

// passTurn goes to the back of the loop's queue, which takes no operation.
func (t *Task) passTurn() {
	f := t.fiber
	t.active, f.inline = false, 0
	f.pool.loop.PostOwn(&f.parking.Node)
	if !f.pool.standIn(f) {
		f.co.Yield()
		describeSelf(f, f.pool.loop.Schedule())
	}
	t.active = true
}

// An awaiter is the receiver of what a task awaits.
type awaiter[T any] struct {
	fiber  *fiber
	sender exec.Sender[T]
	result exec.Result[T]
}

func (a *awaiter[T]) start(f *fiber, s exec.Sender[T]) {
	a.fiber, a.sender = f, s
	op := s.Connect(a)
	f.state.Store(starting)
	op.Start()
}

// awaitAfterExit is for when a function in the awaited sender has ended the coroutine's
// goroutine, inside Start. The sender's other work must end before the task does.
func (a *awaiter[T]) awaitAfterExit(f *fiber) {
	if f.state.Load() != completed {
		f.co.Yield()
		describeSelf(f, a.sender)
	}
	fault.Log(drop.Result(claim.Receipt{}, a.result))
	*a = awaiter[T]{}
}

// OnlyPosts implements [ready.Prompt].
func (a *awaiter[T]) OnlyPosts(ready.Attempt) bool { return a.fiber.pool != nil }

// Prefetch implements [driver.Prefetcher]. The fiber may still be on its way to suspension,
// on another goroutine, so this reads only what that leaves alone: a field in each cache line.
func (f *fiber) Prefetch() {
	f.state.Load()
	runtime.KeepAlive(f.parking.Loop)
	runtime.KeepAlive(f.ownHop)
	runtime.KeepAlive(f.afterStop)
	runtime.KeepAlive(f.root.active)
	runtime.KeepAlive(f.scheduler)
}

// Prefetch implements [driver.Prefetcher].
func (a *awaiter[T]) Prefetch() {
	a.fiber.Prefetch()
	where.Value(a.sender)
}

func (a *awaiter[T]) Env() env.Env { return a.fiber.env }

func (a *awaiter[T]) SetValue(v T) {
	a.result.Value = v
	a.complete(exec.Value)
}

func (a *awaiter[T]) SetError(err error) {
	a.result.Channel, a.result.Err = exec.Error, err
	a.complete(exec.Error)
}

func (a *awaiter[T]) SetStopped() {
	a.result.Channel = exec.Stopped
	a.complete(exec.Stopped)
}

func (a *awaiter[T]) complete(c exec.Channel) {
	f := a.fiber
	if f == nil {
		panic(completedTwice)
	}
	if !f.markCompleted() {
		return
	}
	if where.Completes(a.sender, c) == f.scheduler {
		f.resumeHere()
	} else {
		f.resumeOnScheduler()
	}
}
