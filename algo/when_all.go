package algo

import "github.com/coio-go/senders/exec"

// WhenAll starts every child, from left to right, and sends their values in
// that order. With no children it sends an empty slice inside Start.
//
// A child that fails or stops makes it stop the others. It still starts them
// and waits for them all, then discards their values and sends the earliest
// error, or stopped if there is none. An outer stop request goes to the
// children, and if each sends a value all the same, so does WhenAll.
//
// It completes where the last child does. Children overlap where they wait; to
// compute in parallel, start each on a pool. It is P2300's when_all.
func WhenAll[T any](children ...exec.Sender[T]) exec.Sender[[]T] {
	return newGather(children, onError|onStopped, allValues[T])
}

func allValues[T any](branches []branch[T], decider int, err error) exec.Result[[]T] {
	if decider != noBranch {
		discardAll(branches)
		return failure[[]T](err)
	}
	values := make([]T, len(branches))
	var zero T
	for i := range branches {
		values[i], branches[i].result.Value = branches[i].result.Value, zero
	}
	return exec.Result[[]T]{Value: values}
}

// failure returns the result that is err, or stopped if err is nil.
func failure[T any](err error) exec.Result[T] {
	if err == nil {
		return exec.Result[T]{Channel: exec.Stopped}
	}
	return exec.Result[T]{Channel: exec.Error, Err: err}
}
