// Package fault turns what users' code does, be it panic, Goexit or return an
// error, into the right completion.
package fault

import (
	"errors"
	"log/slog"
	"runtime/debug"

	"github.com/coio-go/senders/exec"
)

// Panicked returns the error for code that did not return, given what recover gave.
// Call it from the deferred function that recovered, while the frames are still on
// the stack.
func Panicked(recovered any) error {
	if recovered == nil {
		recovered = exec.ErrGoexit
	}
	return &exec.PanicError{Value: recovered, Stack: debug.Stack()}
}

// A Sink is a receiver, whatever its type.
type Sink interface{ SetError(error) }

// Caught is [Panicked] for a function whose failure r is to hear of. After a Goexit
// its caller will never go on, so Caught completes r itself.
func Caught(recovered any, r Sink) error {
	err := Panicked(recovered)
	if recovered == nil {
		BeginExit()
		r.SetError(err)
	}
	return err
}

// Call returns f(arg), or f's panic as an error. The caller completes its receiver
// afterwards, so a panic from there is never taken for f's. A Goexit goes to r, whose
// type is a parameter since to convert one interface to another takes a lookup.
func Call[T, U any, S Sink](f func(T) U, arg T, r S) (result U, err error) {
	returned := false
	defer func() {
		if !returned {
			err = Caught(recover(), r)
		}
	}()
	result = f(arg)
	returned = true
	return result, nil
}

// CallErr is like [Call], for a function that can fail.
func CallErr[T, U any, S Sink](f func(T) (U, error), arg T, r S) (result U, err error) {
	returned := false
	defer func() {
		if !returned {
			err = Caught(recover(), r)
		}
	}()
	result, err = f(arg)
	returned = true
	return result, err
}

// Call0 is like [Call], for a function of no arguments.
func Call0[U any, S Sink](f func() U, r S) (result U, err error) {
	returned := false
	defer func() {
		if !returned {
			err = Caught(recover(), r)
		}
	}()
	result = f()
	returned = true
	return result, nil
}

// Guard calls f, and then calls next with nil or with f's panic or Goexit.
func Guard(f func(), next func(error)) { next(try(f, next)) }

func try(f func(), onExit func(error)) (err error) {
	returned := false
	defer func() {
		if returned {
			return
		}
		recovered := recover()
		err = Panicked(recovered)
		if recovered == nil {
			BeginExit()
			onExit(err)
		}
	}()
	f()
	returned = true
	return nil
}

// Contain returns f's panic or Goexit as an error. It runs f on another goroutine
// and waits, so it is for rare calls from which there is no simple way to go on.
func Contain(f func()) error {
	ended := make(chan error, 1)
	go func() {
		returned := false
		defer func() {
			if returned {
				ended <- nil
			} else {
				ended <- Panicked(recover())
			}
		}()
		f()
		returned = true
	}()
	return <-ended
}

// Join is like [errors.Join], but returns a lone error as it is.
func Join(errs ...error) error {
	var lone error
	for _, err := range errs {
		if err == nil {
			continue
		}
		if lone != nil {
			return errors.Join(errs...)
		}
		lone = err
	}
	return lone
}

// Failure returns the result that is err, or stopped if err is nil.
func Failure[T any](err error) exec.Result[T] {
	if err == nil {
		return exec.Result[T]{Channel: exec.Stopped}
	}
	return exec.Result[T]{Channel: exec.Error, Err: err}
}

// Log is the last resort for a failure whose owner has already ended. It ignores nil.
func Log(err error) {
	if err != nil {
		slog.Error("senders: a failure has no one left to receive it", "error", err)
	}
}
