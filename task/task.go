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
// # A stop is an error
//
// When what a task awaits is stopped, [Await] returns [exec.ErrStopped], so that
// err != nil and defer mean what they always do. A body that returns that error, or its
// context's, wrapped or not, completes stopped. One that joins a real failure to it fails.
// Cleanup that has to wait goes in [Shield].
//
// # Affinity
//
// A task runs on the start scheduler of its environment, and is back on it
// after every await, with the awaited result intact. On a context, it never
// runs in parallel with the context's other work, and it counts as work until
// it ends. It follows that a body must not block: see [algo.Go]. One whose awaits are all
// ready gives way to other work after every 128.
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

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A Task is a body's handle on its own run. Only that body may use it, and only
// until it returns. What its methods return may be shared and kept.
type Task struct {
	fiber  *fiber
	child  *Task // reused for each task that this one awaits on its own stack
	parent *Task // whose child this is, or nil

	active    bool  // the body is running, and not in an await
	unwinding error // why the body is being ended, if it is
	lost      error // what the end of a stream that the body left must still report
	stopsSeen int
	name      string
}

// Env returns the environment that the task gives to what it awaits.
func (t *Task) Env() env.Env {
	t.expose()
	return t.fiber.env.Retain()
}

// expose says that others may now start work on the task's loop.
func (t *Task) expose() {
	if p := t.fiber.pool; p != nil {
		p.loop.Expose()
	}
}

// Scheduler returns the scheduler that the task runs on. For a task with no
// affinity, that is [exec.InlineScheduler].
func (t *Task) Scheduler() exec.Scheduler {
	t.expose()
	if f := t.fiber; !f.leaseKept {
		f.leaseKept = true
		f.env.Properties().Retain()
	}
	return t.fiber.scheduler
}

// StopToken returns the token through which the task is asked to stop.
func (t *Task) StopToken() env.StopToken { return t.fiber.env.StopToken().Retain() }

// Allocator returns the allocator of the task's environment.
func (t *Task) Allocator() env.Allocator { return t.fiber.env.Allocator() }

// Context returns the context that [algo.Go] would give here, with the task's deadline
// and values. It is cancelled when the task is asked to stop.
func (t *Task) Context() context.Context {
	ctx, _ := t.fiber.env.Context()
	return ctx
}

func (t *Task) mustBeActive() {
	if !t.active {
		panic("task: broken rule: a body awaits only with its own *Task")
	}
}
