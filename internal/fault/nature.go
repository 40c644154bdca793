package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A Nature is what the parts of an error say.
type Nature uint8

// What an error may say. One that says none of these only reports a stop.
const (
	Failed       Nature = 1 << iota // something went wrong, besides any stop
	Progress                        // how far some work got
	Unrepeatable                    // that work must not be run again
	Critical                        // a panic or undelivered values, which nothing may drop
	original                        // a failure other than undelivered values, which only follow from one or from a stop
)

// A Stop is why some work was stopped. The zero value is for work that was not.
type Stop struct{ Err, Cause error }

// StopOf returns token's.
func StopOf(token env.StopToken) Stop { return Stop{token.Err(), token.Cause()} }

// StopOfContext returns ctx's.
func StopOfContext(ctx context.Context) Stop {
	if ctx.Err() == nil {
		return Stop{}
	}
	return Stop{ctx.Err(), context.Cause(ctx)}
}

// Inspect returns the nature of err. A part reports the stop if it is
// [exec.ErrStopped], or s's error or cause.
func (s Stop) Inspect(err error) Nature {
	return (*Memo)(nil).walk(err, targets{exec.ErrStopped, s.Err, s.Cause})
}

// Reports tells whether err says only that work was stopped, and perhaps how far it got.
func (s Stop) Reports(err error) bool { return err != nil && s.Inspect(err)&Failed == 0 }

// Echoes reports whether err is s's cause, perhaps wrapped. Whoever gave that cause
// reports it, with any panic or values in it.
func (s Stop) Echoes(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if same(err, s.Cause) {
			return true
		}
		switch err.(type) { //nolint:errorlint // This is the walk over the chain.
		case exec.ProgressError, *exec.PanicError: // These add something.
			return false
		}
	}
	return false
}

// IsStopped is Reports for work that may have been stopped from anywhere.
func IsStopped(err error) bool { return Stop{}.Reports(err) }

// IsCritical reports whether err must not be dropped.
func IsCritical(err error) bool { return err != nil && Stop{}.Inspect(err)&Critical != 0 }

// Only reports whether err is target and nothing worse. Unlike [errors.Is], it
// is false for a panic, and for a join of target with some other failure.
func Only(err, target error) bool {
	return err != nil && (*Memo)(nil).walk(err, targets{target})&Failed == 0
}

type targets [3]error

func (t *targets) match(err error) bool {
	is, _ := err.(interface{ Is(error) bool }) //nolint:errorlint // This is the walk over the tree.
	for _, target := range t {
		if target != nil && (same(err, target) || is != nil && is.Is(target)) {
			return true
		}
	}
	return false
}

// same is == for errors whose types may not be comparable.
func same(a, b error) bool {
	return reflect.TypeOf(a) == reflect.TypeOf(b) && (a == nil || reflect.ValueOf(a).Comparable()) && a == b //nolint:errorlint // As said.
}

// A Memo remembers the last error that it inspected. Nested tasks each wrap their
// child's, which would otherwise be walked again at every level.
type Memo struct {
	err     error
	targets targets
	nature  Nature
}

// Inspect is [Stop.Inspect].
func (m *Memo) Inspect(s Stop, err error) Nature {
	t := targets{exec.ErrStopped, s.Err, s.Cause}
	if !same(m.targets[1], s.Err) || !same(m.targets[2], s.Cause) {
		m.err = nil
	}
	*m = Memo{err, t, m.walk(err, t)}
	return m.nature
}

// Clear lets go of the errors that m has seen.
func (m *Memo) Clear() {
	if m.targets[0] != nil {
		*m = Memo{}
	}
}

//nolint:errorlint // This is the walk over the tree.
func (m *Memo) walk(err error, t targets) (n Nature) {
	mask := ^Nature(0) // Below a part that matches, nothing counts as a failure.
	for {
		if m != nil && m.err != nil && same(err, m.err) {
			return n | m.nature&mask
		}
		switch e := err.(type) {
		case *exec.PanicError:
			return n | Failed | original | Unrepeatable | Critical
		case exec.ProgressError: // Its cause decides, whatever else it matches.
			n |= Progress
			if r, ok := e.(interface{ Repeatable() bool }); !ok || !r.Repeatable() {
				n |= Unrepeatable
			}
		default:
			if t.match(err) {
				mask = ^(Failed | original)
			}
		}
		switch e := err.(type) {
		case interface{ Unwrap() error }:
			if inner := e.Unwrap(); inner != nil {
				err = inner
				continue
			}
		case interface{ Unwrap() []error }:
			if parts := e.Unwrap(); len(parts) > 0 {
				return n | m.walkAll(parts, t, mask)
			}
		case interface{ Is(error) bool }:
			if e.Is(exec.ErrUndelivered) {
				return n | Failed | Unrepeatable | Critical
			}
		}
		return n | (Failed|original)&mask
	}
}

func (m *Memo) walkAll(parts []error, t targets, mask Nature) (n Nature) {
	for _, part := range parts {
		if part != nil {
			n |= m.walk(part, t)
		}
	}
	if n&Critical != 0 {
		return n
	}
	return n & mask
}

// Outcome is the completion for code that returned value and err, whose nature is
// n. An error that only reports a stop becomes stopped, unless it carries progress
// that the caller must hear of.
func Outcome[T any](value T, err error, n Nature) exec.Result[T] {
	switch {
	case err == nil:
		return exec.Result[T]{Value: value}
	case n == 0:
		return exec.Result[T]{Channel: exec.Stopped}
	default:
		return exec.Result[T]{Channel: exec.Error, Err: err}
	}
}

// Explain returns err, which came from work that was stopped, made to match why. why
// is an error of its own for a deadline, and otherwise wraps [exec.ErrStopped].
func (s Stop) Explain(err, why error) error {
	switch n := s.Inspect(err); {
	case err == nil || n == 0:
		return why
	case err == io.EOF, errors.Is(err, s.Err) && errors.Is(err, s.Cause): //nolint:errorlint // Callers compare the end of a stream with ==.
		return err
	case n&Failed != 0 && s.Err != context.DeadlineExceeded: //nolint:errorlint // One of two.
		return err
	}
	if p, ok := err.(exec.ProgressError); ok && p.Unwrap() == exec.ErrStopped { //nolint:errorlint // Only there can the cause be replaced.
		return p.WithCause(why)
	}
	return fmt.Errorf("%w: %w", why, err)
}

// AsError returns the error of work that s has stopped, which matches s's cause too.
func (s Stop) AsError() error {
	err := exec.ErrStopped
	if errors.Is(s.Err, context.DeadlineExceeded) {
		err = exec.ErrDeadline
	}
	if errors.Is(err, s.Cause) {
		return err
	}
	return fmt.Errorf("%w: %w", err, s.Cause)
}

// A Report gathers the errors of children that ran side by side.
type Report struct {
	failure error   // the first real one
	stop    error   // the first that only reports a stop
	others  []error // those that must be heard of as well
}

// Add takes errors in the order in which they came. It ignores nil.
func (r *Report) Add(s Stop, err error) {
	if err == nil {
		return
	}
	switch n := s.Inspect(err); {
	case r.failure == nil && (n&original != 0 || n&Critical == 0 && same(err, s.Cause) && !same(err, s.Err)):
		r.failure = err
	case n&(Progress|Critical) != 0:
		r.others = append(r.others, err)
	case r.stop == nil && n == 0:
		r.stop = err
	}
}

// Err returns the first real failure, joined with every report of progress and
// everything critical, or nil if nothing was added.
func (r *Report) Err() error {
	if r.failure == nil && r.others == nil {
		return r.stop
	}
	return Join(append([]error{r.failure}, r.others...)...)
}
