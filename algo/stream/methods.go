package stream

import (
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// These let a stream read from left to right.

// Map applies [Map].
func (s Stream[T]) Map[U any](f func(T) U) Stream[U] { return Map(s, f) }

// MapErr applies [MapErr].
func (s Stream[T]) MapErr[U any](f func(T) (U, error)) Stream[U] { return MapErr(s, f) }

// Scan applies [Scan].
func (s Stream[T]) Scan[U any](initial U, f func(U, T) U) Stream[U] { return Scan(s, initial, f) }

// Filter applies [Filter].
func (s Stream[T]) Filter(keep func(T) bool) Stream[T] { return Filter(s, keep) }

// Take applies [Take].
func (s Stream[T]) Take(n int) Stream[T] { return Take(s, n) }

// TakeUntil applies [TakeUntil].
func (s Stream[T]) TakeUntil(token env.StopToken) Stream[T] { return TakeUntil(s, token) }

// FlatMap applies [FlatMap].
func (s Stream[T]) FlatMap[U any](f func(T) Stream[U]) Stream[U] { return FlatMap(s, f) }

// Recover applies [Recover].
func (s Stream[T]) Recover(f func(error) Stream[T]) Stream[T] { return Recover(s, f) }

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
func (s Stream[T]) Buffer(size int) Stream[T] { return Buffer(s, size) }

// Batch applies [Batch]. B is inferred.
func (s Stream[T]) Batch[B []T](size int, linger time.Duration) Stream[B] {
	return batch[T, B](s, size, linger)
}

// Merge applies [Merge], to s and the others.
func (s Stream[T]) Merge(others ...Stream[T]) Stream[T] {
	return Merge(append([]Stream[T]{s}, others...)...)
}

// Zip applies [Zip].
func (s Stream[T]) Zip[B, U any](other Stream[B], f func(T, B) U) Stream[U] { return Zip(s, other, f) }

// Throttle applies [Throttle].
func (s Stream[T]) Throttle(interval time.Duration) Stream[T] { return Throttle(s, interval) }

// Debounce applies [Debounce].
func (s Stream[T]) Debounce(quiet time.Duration) Stream[T] { return Debounce(s, quiet) }

// Timeout applies [Timeout].
func (s Stream[T]) Timeout(d time.Duration) Stream[T] { return Timeout(s, d) }

// Collect applies [Collect].
func (s Stream[T]) Collect() exec.Sender[[]T] { return Collect(s) }

// Reduce applies [Reduce].
func (s Stream[T]) Reduce[U any](initial U, f func(U, T) U) exec.Sender[U] {
	return Reduce(s, initial, f)
}

// Each applies [Each].
func (s Stream[T]) Each(f func(T) exec.Sender[exec.Unit]) exec.Sender[exec.Unit] { return Each(s, f) }

// ForEach applies [ForEach].
func (s Stream[T]) ForEach(limit int, f func(T) exec.Sender[exec.Unit]) exec.Sender[exec.Unit] {
	return ForEach(s, limit, f)
}
