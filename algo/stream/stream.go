// Package stream has senders of many values.
//
// A [Stream] begins with a source, goes through stages, and is run by an end, which is
// an ordinary sender:
//
//	pages := stream.Concurrent(stream.FromSlice(urls), 8, fetch)
//	saved := stream.Each(stream.Batch(pages, 100, time.Second), save)
//
// In a task, task.Range makes a for loop of a stream, and task.Generate a stream of a
// loop. Package coio has a reader's lines and a listener's connections.
//
// # Demand
//
// An item is fetched only when there is room for it. Only [Buffer], [Concurrent] and
// [Parallel] work ahead of their consumer, and no further than their limits, so memory
// does not follow the input. A limit below one fails the stream.
//
// # Where functions run
//
// A run is driven on the scheduler of its end's environment, and completes there. With
// no scheduler it goes on wherever its senders complete. Its functions are called one
// at a time, and must not block, but for those of [Go] and [Parallel]. A run whose items
// are always ready still gives way to other work, and sees a stop request at its next
// item.
//
// # How a stream ends
//
// A stream finishes, fails or is stopped, and no stage takes one for another. A failure
// comes after the items that were ahead of it. A panic or [runtime.Goexit] in any
// function is sent as an error, which nothing recovers from or drops.
//
// However it ends, its work is stopped and waited for before its end completes. An item
// that is then on its way goes back to its queue. If it came from a channel, or has been
// through a function since it was taken from either, it is in the error: see
// [exec.Undelivered]. Any other is discarded, as is a function's result that has a
// Discard method. An item that has been given to a function which fails, or which returns
// a sender or a stream, is that function's.
package stream

import "github.com/coio-go/senders/internal/flow"

// A Stream is an immutable description of work that gives any number of items. Like a
// sender, it may be run many times, also concurrently. The zero value has no items.
//
// A method's type parameter that is named _ is inferred.
type Stream[T any] flow.Stream[T]

// stage returns the stream whose last stage open makes.
func stage[T any](open func(s *flow.Scope, most int, down flow.Sink[T]) flow.Source) Stream[T] {
	return Stream[T](flow.New(open))
}

func (s Stream[T]) flow() flow.Stream[T] { return flow.Stream[T](s) }

func (s Stream[T]) open(scope *flow.Scope, most int, down flow.Sink[T]) flow.Source {
	return flow.Open(s.flow(), scope, most, down)
}

func badLimit[T any](call string, limit int) Stream[T] {
	return Fail[T](flow.BadLimit("stream: "+call, limit))
}

// refuseNil panics while the mistake still has its author on the stack.
func refuseNil(isNil bool, call, argument string) {
	if isNil {
		panic("stream: " + call + " of a nil " + argument)
	}
}
