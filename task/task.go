// Package task lets asynchronous work be written as ordinary sequential Go.
//
// A task is a function that runs as a coroutine, with a real stack. It is a
// sender, and it can await any sender:
//
//	greet := task.Do(func(t *task.Task) error {
//		conn, err := task.Await(t, coio.Dial(t.Scheduler(), "tcp", address))
//		if err != nil {
//			return err
//		}
//		defer conn.Close()
//		_, err = task.Await(t, coio.WriteAll(conn, greeting))
//		return err
//	})
//
// # Cleanup belongs in defer
//
// When what a task awaits is stopped, [Await] does not return. The body
// unwinds, its deferred calls run, and the task completes stopped, even if a
// recover intervenes. A deferred call may await, and should wrap what it awaits
// in [algo.Unstoppable]. [Try] is the form that returns instead.
//
// # Affinity
//
// A task runs on the start scheduler of its environment, and is back on it
// after every await, with the awaited result intact. On a context, it never
// runs in parallel with the context's other work, and it counts as work until
// it ends. It follows that a body must not block: see [algo.Go].
//
// # Thread locks
//
// Tasks may be started and driven from goroutines that are locked to a thread,
// but a body does not run on that thread. A body may call
// [runtime.LockOSThread], and must unlock before it awaits or ends. Likewise a
// completion that runs on a context or pool must leave the lock as it found it.
// The Go runtime aborts the program otherwise.
package task

import (
	"context"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A Task is a body's handle on its own run. Only that body may use it, and only
// until it returns. What its methods return may be shared and kept.
type Task struct {
	fiber *fiber
	child *Task // reused for each task that this one awaits on its own stack

	active    bool // the body is running, and not in an await
	unwinding bool // an await was stopped
	name      string

	ctx        context.Context // made on demand
	releaseCtx func()
}

// Env returns the environment that the task gives to what it awaits.
func (t *Task) Env() env.Env { return t.fiber.env.Retain() }

// Scheduler returns the scheduler that the task runs on. For a task with no
// affinity, that is [exec.InlineScheduler].
func (t *Task) Scheduler() exec.Scheduler {
	t.fiber.env.WithStopToken(env.StopToken{}).Retain()
	return t.fiber.scheduler
}

// StopToken returns the token through which the task is asked to stop.
func (t *Task) StopToken() env.StopToken { return t.fiber.env.StopToken().Retain() }

// Allocator returns the allocator of the task's environment.
func (t *Task) Allocator() env.Allocator { return t.fiber.env.Allocator() }

// Context returns a context that is cancelled when the task is asked to stop,
// like the one that [algo.Go] gives. A body that then returns the context's
// error completes stopped.
func (t *Task) Context() context.Context {
	if t.ctx == nil {
		t.ctx, t.releaseCtx = t.fiber.env.Context()
	}
	return t.ctx
}

func (t *Task) dropContext() {
	if t.ctx != nil {
		t.releaseCtx()
		t.ctx, t.releaseCtx = nil, nil
	}
}

// Sleep awaits [algo.After] of d. Like [Await], it does not return if stopped.
// It panics if the timer fails, which no context's can while the task is on it.
func (t *Task) Sleep(d time.Duration) {
	t.mustBeActive()
	f, d := t.fiber, max(d, 0)
	if f.sleep == nil || f.sleepFor != d {
		if timed, ok := f.scheduler.(exec.TimedScheduler); ok {
			f.sleep = timed.ScheduleAfter(d)
		} else {
			f.sleep = algo.After(d)
		}
		f.sleepFor = d
	}
	if _, err := Await(t, f.sleep); err != nil {
		panic(err)
	}
}

func (t *Task) mustBeActive() {
	if !t.active {
		panic("task: broken rule: a body awaits only with its own *Task")
	}
}
