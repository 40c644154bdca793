// Package fault turns what users' functions do, be it panic, Goexit or return
// an error, into the right completion.
package fault

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/coio-go/senders/exec"
)

// ErrGoexit is sent for a function that ended its goroutine.
var ErrGoexit = errors.New("runtime.Goexit was called")

// Panicked wraps a recovered value. Call it from the deferred function that
// recovered, while the panicking frames are still on the stack.
func Panicked(value any) error {
	return &exec.PanicError{Value: value, Stack: debug.Stack()}
}

// Call returns f(arg), or f's panic as an error. The caller completes its
// receiver afterwards, so a panic from there is never taken for f's.
func Call[T, U any](f func(T) U, arg T) (result U, err error) {
	returned := false
	defer func() {
		if !returned {
			err = Panicked(recover())
		}
	}()
	result = f(arg)
	returned = true
	return result, nil
}

// CallErr is like [Call], for a function that can fail.
func CallErr[T, U any](f func(T) (U, error), arg T) (result U, err error) {
	returned := false
	defer func() {
		if !returned {
			err = Panicked(recover())
		}
	}()
	result, err = f(arg)
	returned = true
	return result, err
}

// Call0 is like [Call], for a function of no arguments.
func Call0[U any](f func() U) (U, error) {
	return Call(func(exec.Unit) U { return f() }, exec.Unit{})
}

// Do is like [Call], for a function with no result.
func Do[T any](f func(T), arg T) error {
	_, err := Call(func(arg T) exec.Unit { f(arg); return exec.Unit{} }, arg)
	return err
}

// Only reports whether err is target and nothing worse. Unlike [errors.Is], it
// is false for a panic, and for a join of target with some other failure.
func Only(err, target error) bool {
	if err == nil || target == nil {
		return false
	}
	switch e := err.(type) { //nolint:errorlint // This is the walk over the tree.
	case *exec.PanicError:
		return false
	case exec.ProgressError: // Its cause decides, whatever else it matches.
		return Only(e.Unwrap(), target)
	case interface{ Unwrap() []error }:
		if parts := e.Unwrap(); !errors.Is(target, err) && len(parts) > 0 { // target may itself be a join.
			for _, part := range parts {
				if !Only(part, target) {
					return false
				}
			}
		}
	case interface{ Unwrap() error }:
		if cause := e.Unwrap(); errors.Is(cause, target) {
			return Only(cause, target)
		}
	}
	return errors.Is(err, target)
}

// IsStopped reports whether err says only that something was stopped.
func IsStopped(err error) bool { return Only(err, exec.ErrStopped) }

// Outcome is the completion for a body that returned value and err. ctx is the
// context that the body was given, or nil. An error that only reports a stop
// becomes stopped, unless it carries progress that the caller must hear of.
func Outcome[T any](ctx context.Context, value T, err error) exec.Result[T] {
	if err == nil {
		return exec.Result[T]{Value: value}
	}
	stopped := IsStopped(err) || ctx != nil && (Only(err, ctx.Err()) || Only(err, context.Cause(ctx)))
	if _, progress := errors.AsType[exec.ProgressError](err); stopped && !progress {
		return exec.Result[T]{Channel: exec.Stopped}
	}
	return exec.Result[T]{Channel: exec.Error, Err: err}
}
