// Package syncwait is the boundary between blocking Go and senders: each
// function runs a sender and returns when it has completed.
//
// Call them from main, a test or an ordinary goroutine. In a task or a
// completion they hold up the loop that they are on, and if the sender needs
// that loop they never return. Go cannot tell which loop a goroutine is on, so
// only [Drive] can report this. A task should await the sender instead.
package syncwait

import (
	"context"
	"errors"
	"fmt"

	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
)

// SyncWait starts s on the calling goroutine, and returns its value, its error,
// or [exec.ErrStopped]. It is P2300's sync_wait.
//
// The scheduler of s's environment is a time loop that lives for this call and
// runs on the calling goroutine, so tasks and timers work with no setup. It has
// no I/O. Work left on it when s completes is stopped and waited for.
func SyncWait[T any](s exec.Sender[T]) (T, error) {
	st := takeStation()
	return runAt(st, s, st.env).Get()
}

// SyncWaitResult is like [SyncWait], but returns the completion as it came.
func SyncWaitResult[T any](s exec.Sender[T]) exec.Result[T] {
	st := takeStation()
	return runAt(st, s, st.env)
}

// SyncWaitContext is like [SyncWait], but requests that s stop when ctx is
// done, and gives ctx's values and deadline to the contexts made within s.
//
// It still waits for s, and returns a value or error that s still delivers. If
// s completes stopped, the error matches [exec.ErrStopped], and ctx's error and
// cause if it is done.
func SyncWaitContext[T any](ctx context.Context, s exec.Sender[T]) (T, error) {
	st := takeStation()
	e, release := st.env.WithContext(ctx)
	result := runAt(st, s, e)
	release()

	v, err := result.Get()
	if result.Channel == exec.Stopped {
		for _, reason := range []error{ctx.Err(), context.Cause(ctx)} {
			if reason != nil && !errors.Is(err, reason) {
				err = fmt.Errorf("%w: %w", err, reason)
			}
		}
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
	if !w.start(l, s, l.Env()) {
		if err := l.RunUntil(&w.done); err != nil {
			var zero T
			return zero, err
		}
	}
	return w.result.Get()
}
