// Package drop gets rid of values that will not be delivered, as their receipts say.
package drop

import (
	"reflect"
	"slices"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/fault"
)

// Needed reports whether [Discard] would do anything with v.
func Needed[T any](r claim.Receipt, v T) bool {
	return r.Disposal != nil && override(r, v) != nil || exec.NeedsDiscard(v)
}

func override[T any](r claim.Receipt, v T) func() error {
	d := r.Disposal
	if d == nil || d.Indirect && !identical(v, d.Of) {
		return nil
	}
	return d.Discard
}

// identical reports whether a function has passed on the very value that it was given.
func identical(a, b any) bool {
	x, y := reflect.ValueOf(a), reflect.ValueOf(b)
	switch {
	case !x.IsValid() || !y.IsValid() || x.Type() != y.Type():
		return false
	case x.Kind() == reflect.Slice:
		return x.Len() == y.Len() && x.UnsafePointer() == y.UnsafePointer()
	case x.Comparable():
		return a == b
	default:
		return reflect.DeepEqual(a, b)
	}
}

// Discard disposes of a value that has served its purpose. It returns the panic of
// the code that it called, if any.
func Discard[T any](r claim.Receipt, v T) error {
	if r.Disposal != nil { // Most values have none, and are spared the call.
		if discard := override(r, v); discard != nil {
			return discard()
		}
	}
	if !exec.NeedsDiscard(v) {
		return nil
	}
	return discardResource(v)
}

func discardResource[T any](v T) error {
	if d, ok := any(v).(exec.Discarder); ok && slices.Contains(trusted, reflect.TypeOf(v)) {
		d.Discard()
		return nil
	}
	return fault.Contain(func() { exec.Discard(v) })
}

var trusted []reflect.Type // too few to hash

// Trust says that T is one of the library's own, whose Discard needs no guard and is
// too common to pay for one. Call it only from init.
func Trust[T exec.Discarder]() { trusted = append(trusted, reflect.TypeFor[T]()) }

// A Pile gathers values that are unwanted because something else went wrong.
type Pile[T any] struct {
	undelivered []T
	errs        []error
}

// Add puts v back if it can, and otherwise gives it up.
func (p *Pile[T]) Add(r claim.Receipt, v T) {
	if d := r.Disposal; d != nil && d.PutBack != nil {
		if done, lost := d.PutBack(); done {
			p.Fail(lost)
			return
		}
	}
	p.GiveUp(r, v)
}

// GiveUp keeps v for the error if it was taken, and otherwise discards it. What a
// function made of a thing is discarded too, if it has a way to be, since no one may
// look in the error.
func (p *Pile[T]) GiveUp(r claim.Receipt, v T) {
	switch {
	case override(r, v) != nil && r.Disposal.GiveUp != nil:
		p.Fail(r.Disposal.GiveUp())
	case r.Taken() && (!r.Transformed() || !Needed(r, v)):
		p.undelivered = append(p.undelivered, v)
	default:
		p.Fail(Discard(r, v))
	}
}

// AddResult adds the value of a result, if it has one.
func (p *Pile[T]) AddResult(r claim.Receipt, result exec.Result[T]) {
	if result.Channel == exec.Value {
		p.Add(r, result.Value)
	}
}

// Fail adds an error that must be reported. It ignores nil.
func (p *Pile[T]) Fail(err error) {
	if err != nil {
		p.errs = append(p.errs, err)
	}
}

// Err returns what must not be lost, or nil.
func (p *Pile[T]) Err() error {
	if p.undelivered == nil && p.errs == nil {
		return nil
	}
	return p.joined()
}

func (p *Pile[T]) joined() error {
	if p.undelivered == nil {
		return fault.Join(p.errs...)
	}
	return fault.Join(append(p.errs, &exec.UndeliveredError[T]{Values: p.undelivered})...)
}

// Result is a [Pile] of one.
func Result[T any](r claim.Receipt, result exec.Result[T]) error {
	var p Pile[T]
	p.AddResult(r, result)
	return p.Err()
}

// Instead returns the completion of work that failed with err, or was stopped by
// token if that is nil, and then dropped values that gave lost.
func Instead[T any](err, lost error, token env.StopToken) exec.Result[T] {
	if err == nil && lost != nil {
		err = exec.StopError(token)
	}
	return fault.Failure[T](fault.Join(err, lost))
}

// PassOn tells the holder above, if there is one, how to dispose of v.
func PassOn[T any](above claim.Ref, r claim.Receipt, v T) {
	if r.Disposal != nil {
		above.Dispose(r.Disposal, func() any { return v })
	}
}
