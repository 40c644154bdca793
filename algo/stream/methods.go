package stream

import (
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// These let a stream read from left to right.

// Go compiles every plain method for each type of item, with all that it calls. A type parameter
// that is always inferred makes a method generic, and so compiled only if a program calls it.
type onUse interface{ struct{} }

// Map applies [Map].
func (s Stream[T]) Map[U any](f func(T) U) Stream[U] { return Map(s, f) }

// MapErr applies [MapErr].
func (s Stream[T]) MapErr[U any](f func(T) (U, error)) Stream[U] { return MapErr(s, f) }

// Scan applies [Scan].
func (s Stream[T]) Scan[U any](initial U, f func(U, T) U) Stream[U] { return Scan(s, initial, f) }

// Filter applies [Filter].
func (s Stream[T]) Filter[_ onUse](keep func(T) bool) Stream[T] { return Filter(s, keep) }

// Take applies [Take].
func (s Stream[T]) Take[_ onUse](n int) Stream[T] { return Take(s, n) }

// TakeUntil applies [TakeUntil].
func (s Stream[T]) TakeUntil[_ onUse](token env.StopToken) Stream[T] { return TakeUntil(s, token) }

// FlatMap applies [FlatMap].
func (s Stream[T]) FlatMap[U any](f func(T) Stream[U]) Stream[U] { return FlatMap(s, f) }

// Recover applies [Recover].
func (s Stream[T]) Recover[_ onUse](f func(error) Stream[T]) Stream[T] { return Recover(s, f) }

// Concurrent applies [Concurrent].
func (s Stream[T]) Concurrent[U any](limit int, f func(T) exec.Sender[U]) Stream[U] {
	return Concurrent(s, limit, f)
}

// ConcurrentUnordered applies [ConcurrentUnordered].
func (s Stream[T]) ConcurrentUnordered[U any](limit int, f func(T) exec.Sender[U]) Stream[U] {
	return ConcurrentUnordered(s, limit, f)
}

// Parallel applies [Parallel].
func (s Stream[T]) Parallel[U any](sch exec.Scheduler, f func(T) (U, error)) Stream[U] {
	return Parallel(s, sch, f)
}

// Buffer applies [Buffer].
func (s Stream[T]) Buffer[_ onUse](size int) Stream[T] { return Buffer(s, size) }

// Batch applies [Batch]. B is inferred.
func (s Stream[T]) Batch[B []T](size int, linger time.Duration) Stream[B] {
	return batch[T, B](s, size, linger)
}

// Merge applies [Merge], to s and the others.
func (s Stream[T]) Merge[_ onUse](others ...Stream[T]) Stream[T] {
	return Merge(append([]Stream[T]{s}, others...)...)
}

// Zip applies [Zip].
func (s Stream[T]) Zip[B, U any](other Stream[B], f func(T, B) U) Stream[U] { return Zip(s, other, f) }

// Throttle applies [Throttle].
func (s Stream[T]) Throttle[_ onUse](interval time.Duration) Stream[T] { return Throttle(s, interval) }

// Debounce applies [Debounce].
func (s Stream[T]) Debounce[_ onUse](quiet time.Duration) Stream[T] { return Debounce(s, quiet) }

// Timeout applies [Timeout].
func (s Stream[T]) Timeout[_ onUse](d time.Duration) Stream[T] { return Timeout(s, d) }

// Collect applies [Collect].
func (s Stream[T]) Collect[_ onUse]() exec.Sender[[]T] { return Collect(s) }

// Reduce applies [Reduce].
func (s Stream[T]) Reduce[U any](initial U, f func(U, T) U) exec.Sender[U] {
	return Reduce(s, initial, f)
}

// Each applies [Each].
func (s Stream[T]) Each[_ onUse](f func(T) exec.Sender[exec.Unit]) exec.Sender[exec.Unit] {
	return Each(s, f)
}

// ForEach applies [ForEach].
func (s Stream[T]) ForEach[_ onUse](limit int, f func(T) exec.Sender[exec.Unit]) exec.Sender[exec.Unit] {
	return ForEach(s, limit, f)
}
