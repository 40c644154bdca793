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
	return newGather(children, 0, allResults[T])
}

func allResults[T any](branches []branch[T], _ int, _ error) exec.Result[[]exec.Result[T]] {
	results := make([]exec.Result[T], len(branches))
	for i := range branches {
		results[i] = branches[i].take()
	}
	return exec.Result[[]exec.Result[T]]{Value: results}
}

// A Race is the outcome of [WhenAnyResults].
type Race[T any] struct {
	Winner  int              // the index of the first child to complete
	Results []exec.Result[T] // in the children's order
}

// Discard discards every result.
func (r Race[T]) Discard() { exec.Discard(r.Results) }

// WhenAnyResults is like [WhenAny], but drops nothing: whichever channel the
// winner completes on, it sends as its value the result of every child. Use it
// when a loser may have done something that matters, such as reading bytes or
// taking an item from a channel. P2300 has no counterpart.
func WhenAnyResults[T any](children ...exec.Sender[T]) exec.Sender[Race[T]] {
	return newGather(children, anyChannel, raceResults[T])
}

func raceResults[T any](branches []branch[T], decider int, err error) exec.Result[Race[T]] {
	if decider == noBranch {
		return failure[Race[T]](ErrNoChildren)
	}
	return exec.Result[Race[T]]{Value: Race[T]{decider, allResults(branches, decider, err).Value}}
}
