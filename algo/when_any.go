package algo

import (
	"errors"

	"github.com/coio-go/senders/exec"
)

// ErrNoChildren is the error of a race that nothing runs in.
var ErrNoChildren = errors.New("algo: a race needs at least one sender")

// WhenAny starts every child, from left to right, and completes as the first to
// complete does, on whichever channel. That child makes it stop the others. It
// still starts them and waits for them all, then discards their values and
// forgets their errors. With no children it sends [ErrNoChildren].
//
// An outer stop request goes to the children, and never replaces the winner.
// It completes where the last child does. It is stdexec's when_any, except that
// stdexec lets an outer stop request replace the winner.
func WhenAny[T any](children ...exec.Sender[T]) exec.Sender[T] {
	return newGather(children, anyChannel, winner[T])
}

func winner[T any](branches []branch[T], decider int, _ error) exec.Result[T] {
	if decider == noBranch {
		return failure[T](ErrNoChildren)
	}
	discardAll(branches[:decider])
	discardAll(branches[decider+1:])
	return branches[decider].take()
}
