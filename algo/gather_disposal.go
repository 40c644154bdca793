package algo

import (
	"slices"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
)

// needsDisposal reports whether discarding the gathered value would not do for its parts.
func (f *fanIn) needsDisposal(worth claim.Receipt) bool {
	if f.above().OnlyDiscards() {
		return worth.HasOwnDiscard() || len(f.errs) > 0
	}
	return f.above().Heard() && (worth.Taken() || worth.Disposal != nil || len(f.errs) > 0)
}

// fillDisposal has whole get rid of a gathered value part by part. A panic among its results
// is not dropped with it.
func (f *fanIn) fillDisposal(whole *claim.Disposal, parts heldParts) {
	var panics []error
	for _, e := range f.errs {
		if fault.IsCritical(e.err) {
			panics = append(panics, e.err)
		}
	}
	critical := fault.Join(panics...)
	whole.PutBack = func() (bool, error) { return true, fault.Join(critical, parts.dispose(putBack)) }
	if critical != nil || parts.needDiscard() {
		whole.Discard = func() error { return fault.Join(critical, parts.dispose(discarded)) }
		whole.GiveUp = func() error { return fault.Join(critical, parts.dispose(givenUp)) }
	}
}

// heldParts are the values in a gathered one, in case that is dropped later.
type heldParts interface {
	dispose(fate) error
	needDiscard() bool
}

// A fate is which function of a [claim.Disposal] has been called.
type fate uint8

const (
	putBack fate = iota
	givenUp
	discarded
)

// A heldValue is what one branch sent. The zero value is for a branch that sent no value.
type heldValue[T any] struct {
	receipt claim.Receipt
	value   T
	sent    bool
}

func heldOf[T any](b *branch[T]) heldValue[T] {
	return heldValue[T]{b.holder.Receipt(), b.value, b.child != nil && b.ended(exec.Value)}
}

func (h heldValue[T]) needsDiscard() bool { return h.sent && drop.Needed(h.receipt, h.value) }

func disposeOf[T any](how fate, values ...heldValue[T]) error {
	var pile drop.Pile[T]
	for _, h := range values {
		switch {
		case !h.sent:
		case how == putBack:
			pile.Add(h.receipt, h.value)
		case how == givenUp:
			pile.GiveUp(h.receipt, h.value)
		default:
			pile.Fail(drop.Discard(h.receipt, h.value))
		}
	}
	return pile.Err()
}

type heldValues[T any] []heldValue[T]

func (h *heldValues[T]) dispose(how fate) error { return disposeOf(how, *h...) }
func (h *heldValues[T]) needDiscard() bool      { return slices.ContainsFunc(*h, heldValue[T].needsDiscard) }

type heldTuple[A, B, C, D any] struct {
	a heldValue[A]
	b heldValue[B]
	c heldValue[C]
	d heldValue[D]
}

func (h *heldTuple[A, B, C, D]) dispose(how fate) error {
	return fault.Join(disposeOf(how, h.a), disposeOf(how, h.b), disposeOf(how, h.c), disposeOf(how, h.d))
}

func (h *heldTuple[A, B, C, D]) needDiscard() bool {
	return h.a.needsDiscard() || h.b.needsDiscard() || h.c.needsDiscard() || h.d.needsDiscard()
}
