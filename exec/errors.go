package exec

import (
	"context"
	"fmt"
)

// ErrStopped stands for the stopped channel where Go wants an error. It also
// matches [context.Canceled] under [errors.Is].
var ErrStopped error = stoppedError{}

type stoppedError struct{}

func (stoppedError) Error() string        { return "operation stopped" }
func (stoppedError) Is(target error) bool { return target == context.Canceled }

// A PanicError is a panic in a user's function or task, sent as an error.
type PanicError struct {
	Value any    // what was passed to panic
	Stack []byte // the panicking goroutine's stack
}

// Error returns the panic's value and stack, since no one else will print them.
func (e *PanicError) Error() string {
	return fmt.Sprintf("panic: %v\n\n%s", e.Value, e.Stack)
}

// Unwrap returns the panic's value if that is an error.
func (e *PanicError) Unwrap() error {
	err, _ := e.Value.(error)
	return err
}

// A ProgressError reports how far an operation got before its cause ended it.
// An operation that is stopped halfway sends one with the cause [ErrStopped],
// since the stopped channel carries nothing. A scope counts that as stopped,
// and a timeout puts its own error in the place of the cause.
type ProgressError interface {
	error
	// Unwrap returns the cause.
	Unwrap() error
	// WithCause returns an error with the same progress and another cause.
	WithCause(error) error
}
