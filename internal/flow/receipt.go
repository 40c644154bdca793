package flow

import (
	"reflect"
	"slices"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
)

// A Receipt travels with an item, and says what to do if that is not delivered. The zero
// value is for an item that need only be discarded.
type Receipt struct {
	terms  *terms
	number uint64 // the item's place in its source
}

// terms never change, so that the items of one source can share them.
type terms struct {
	claim   claim.Receipt
	putBack any // if set, a func(T, uint64) for the item's type
}

// An Item is a value that a stage holds.
type Item[T any] struct {
	Value   T
	Receipt Receipt
}

var (
	taken       = takenThrough(func(r claim.Ref) claim.Ref { return r })
	transformed = takenThrough(claim.Ref.Transformed)
)

func takenThrough(path func(claim.Ref) claim.Ref) Receipt {
	var h claim.Holder
	path(h.Open(new(claim.Group))).Take()
	return receiptOf(h.Close())
}

func receiptOf(r claim.Receipt) Receipt {
	if !r.Taken() && r.Disposal == nil {
		return Receipt{}
	}
	return Receipt{terms: &terms{claim: r}}
}

// Plain reports whether r is the zero value.
func (r Receipt) Plain() bool { return r.terms == nil }

func (r Receipt) get() claim.Receipt {
	if r.Plain() {
		return claim.Receipt{}
	}
	return r.terms.claim
}

func (r Receipt) with(d claim.Disposal) Receipt {
	c := r.get()
	c.Disposal = &d
	return receiptOf(c)
}

func (r Receipt) hasOwnDiscard() bool { return r.get().HasOwnDiscard() }

// Spared returns r for a value that is not to be discarded if it is v, which someone
// else holds.
func Spared[T any](r Receipt, v T) Receipt {
	return r.with(claim.Disposal{Discard: func() error { return nil }, Indirect: true, Of: v})
}

// Through returns the receipt for what a function makes of v.
func Through[T any](r Receipt, v T) Receipt {
	if r.terms == nil {
		return r
	}
	return through(r, v)
}

func through[T any](r Receipt, v T) (after Receipt) {
	if r.get().Taken() {
		after = transformed
	}
	if !r.hasOwnDiscard() {
		return after
	}
	d := *r.get().Disposal
	d.PutBack = nil
	if !d.Indirect {
		d.Indirect, d.Of = true, v
	}
	return after.with(d)
}

// Both returns the receipt for what a function makes of two values, given the result of
// [Through] for each.
func Both(a, b Receipt) Receipt {
	switch {
	case b.Plain() || a == b:
		return a
	case a.Plain():
		return b
	}
	return receiptOf(a.get().With(b.get()))
}

// MayNeedDiscard reports whether [LeaveOut] can have anything to do for a T with a plain
// receipt. Asking once spares a stage asking for each item.
func MayNeedDiscard[T any]() bool {
	t := reflect.TypeFor[T]()
	return t.Kind() == reflect.Interface || t.Kind() == reflect.Slice || t.Implements(reflect.TypeFor[exec.Discarder]())
}

// LeaveOut discards an item that a stage in s drops on purpose. A panic in that ends the
// run, as one in the stage would.
func LeaveOut[T any](s *Scope, v T, r Receipt) {
	if err := drop.Discard(r.get(), v); err != nil {
		s.run.fatal = fault.Join(s.run.fatal, err)
		panic(reported{})
	}
}

// Abandon gets rid of items that will not be delivered, which are given oldest first.
// It returns the error that carries those which must not be lost.
func Abandon[T any](items ...Item[T]) error {
	// The newest go back first, so that a source which is a stack ends up in order.
	gone, lost := make([]bool, len(items)), make([]error, len(items))
	for i, item := range slices.Backward(items) {
		gone[i], lost[i] = putBack(item)
	}
	var pile drop.Pile[T]
	for i, item := range items {
		if gone[i] {
			pile.Fail(lost[i])
		} else {
			pile.Add(item.Receipt.get(), item.Value)
		}
	}
	return pile.Err()
}

func putBack[T any](item Item[T]) (done bool, lost error) {
	r := item.Receipt
	if r.Plain() {
		return false, nil
	}
	if back, ok := r.terms.putBack.(func(T, uint64)); ok {
		back(item.Value, r.number)
		return true, nil
	}
	if d := r.get().Disposal; d != nil && d.PutBack != nil {
		return d.PutBack()
	}
	return false, nil
}
