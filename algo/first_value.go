package algo

import (
	"errors"

	"github.com/coio-go/senders/exec"
)

// FirstValue starts every child, from left to right, and sends the first value
// that any of them does. That child makes it stop the others. It still starts
// them and waits for them all, then discards their values and forgets their
// errors, panics included.
//
// If no child sends a value, it sends their errors, joined in the children's
// order, or stopped if there are none. With no children it sends
// [ErrNoChildren]. An outer stop request goes to the children, and it completes
// where the last of them does. P2300 has no counterpart.
func FirstValue[T any](children ...exec.Sender[T]) exec.Sender[T] {
	return newGather(children, onValue, valueOrErrors[T])
}

func valueOrErrors[T any](branches []branch[T], decider int, err error) exec.Result[T] {
	if decider != noBranch || len(branches) == 0 {
		return winner(branches, decider, err)
	}
	errs := make([]error, len(branches))
	for i := range branches {
		errs[i] = branches[i].take().Err
	}
	return failure[T](joinErrors(errs...))
}

// joinErrors is like [errors.Join], but returns a lone error as it is.
func joinErrors(errs ...error) error {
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
