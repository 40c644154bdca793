// Package syncwait is the boundary between blocking Go and senders: each
// function runs a sender and returns when it has completed.
//
// Call them from main, a test or an ordinary goroutine. A task should await the
// sender instead, since they hold up the loop that they are called on. What the
// sender starts on that very loop fails with an error that matches
// [backend.ErrRunning].
package syncwait

import (
	"context"

	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
)

// SyncWait starts s on the calling goroutine, and returns its value, its error,
// or [exec.ErrStopped]. It is P2300's sync_wait.
//
// The scheduler of s's environment is a time loop that lives for this call and
// runs on the calling goroutine, so tasks and timers work with no setup. It has
// no I/O. Work that s leaves behind, there or in a scope made from its environment,
// is stopped and waited for.
func SyncWait[T any](s exec.Sender[T]) (T, error) {
	c := takeCall()
	return run(c, s, c.env).Get()
}

// This instance lets a user's package inline what SyncWait calls: see algo/instances.go.
var _ = SyncWait[exec.Unit]

// SyncWaitResult is like [SyncWait], but returns the completion as it came.
func SyncWaitResult[T any](s exec.Sender[T]) exec.Result[T] {
	c := takeCall()
	return run(c, s, c.env)
}

// SyncWaitContext is like [SyncWait], but requests that s stop when ctx is done, and
// gives ctx's values, deadline and cause to the contexts made within s.
//
// It still waits for s, and returns a value or failure that s still delivers. If ctx
// stops s, the error matches ctx's error and cause. That of a cancellation also matches
// [exec.ErrStopped]. After a deadline it is as that of algo.Timeout, and so is a
// failure that comes late.
func SyncWaitContext[T any](ctx context.Context, s exec.Sender[T]) (T, error) {
	c := takeCall()
	v, err := run(c, s, c.env.WithContextValues(ctx).WithStopToken(c.context.Open(ctx))).Get()
	if err != nil && ctx.Err() != nil {
		stop := fault.StopOfContext(ctx)
		err = stop.Explain(err, stop.AsError())
	}
	return v, err
}

// Drive starts s on c, with c's scheduler and allocator in its environment, and
// is c's consumer until s completes. It returns as [SyncWait] does. Other work
// on c runs meanwhile, and what is left of it stays for the next consumer.
//
// If c is closed or has a consumer, s does not start and the error says so.
func Drive[T any](c *backend.Context, s exec.Sender[T]) (T, error) {
	l := (*loop.Loop)(c)
	if err := l.Enter(); err != nil {
		var zero T
		return zero, err
	}
	defer l.Leave(true)
	w := new(waiter[T])
	defer func() {
		if w.starting && fault.Exiting() {
			w.awaitAfterExit()
		}
	}()
	if !w.start(l, s, l.Env()) {
		if err := l.RunUntil(&w.done); err != nil {
			var zero T
			return zero, err
		}
	}
	return w.result.Get()
}
