package algo

import "github.com/coio-go/senders/exec"

// WhenAllResults starts every child, from left to right, waits for them all and
// sends their results in that order. No child's failure stops another, and it
// always sends a value: after an outer stop request, which goes to the
// children, that tells which of them were cut short.
//
// It completes where the last child does, or inside Start if there are none. It
// is P2300's when_all of materialized children.
func WhenAllResults[T any](children ...exec.Sender[T]) exec.Sender[[]exec.Result[T]] {
	return newGather(children, 0, allResults[T]{})
}

type allResults[T any] struct{}

func (allResults[T]) pack(branches []branch[T], f *fanIn) []exec.Result[T] {
	results := make([]exec.Result[T], len(branches))
	for i := range branches {
		results[i].Channel = exec.Channel(branches[i].channel)
		_, results[i].Value = branches[i].take()
	}
	for _, e := range f.errs {
		results[e.branch].Err = e.err
	}
	return results
}

// A Race is the outcome of [WhenAnyResults].
type Race[T any] struct {
	Winner  int              // the index of the first child to complete
	Results []exec.Result[T] // in the children's order
}

// Discard discards every result.
func (r Race[T]) Discard() { exec.Discard(r.Results) }

// NeedsDiscard reports whether Discard has anything to do.
func (r Race[T]) NeedsDiscard() bool { return exec.NeedsDiscard(r.Results) }

// WhenAnyResults is like [WhenAny], but drops nothing: whichever channel the
// winner completes on, it sends as its value the result of every child. So
// each of them may take something. Use it when a loser's result matters too, such as
// how much it wrote. P2300 has no counterpart.
func WhenAnyResults[T any](children ...exec.Sender[T]) exec.Sender[Race[T]] {
	if len(children) == 0 {
		return JustError[Race[T]](ErrNoChildren)
	}
	return newGather(children, anyChannel, raceResults[T]{})
}

type raceResults[T any] struct{}

func (raceResults[T]) pack(branches []branch[T], f *fanIn) Race[T] {
	return Race[T]{f.decidingBranch(), allResults[T]{}.pack(branches, f)}
}
