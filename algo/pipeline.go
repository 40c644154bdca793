package algo

import (
	"context"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A Pipeline is a sender whose methods are this package's adaptors, so that
// steps read from left to right, as they do with the | of C++. It behaves and
// advertises exactly as the sender it wraps. Make one with [From].
//
// A type parameter named _ is inferred. It makes its method generic, so that only
// the adaptors that a program calls are compiled for T.
type Pipeline[T any] struct{ s exec.Sender[T] }

type onUse interface{ struct{} }

// From begins a pipeline with s.
func From[T any](s exec.Sender[T]) Pipeline[T] {
	refuseNil(s == nil, "From", "sender")
	if p, ok := s.(Pipeline[T]); ok {
		return p
	}
	return Pipeline[T]{s}
}

// Sender returns the sender that p wraps. Passing that in place of p saves an
// allocation, and lets a task await a task without a switch of coroutine.
func (p Pipeline[T]) Sender() exec.Sender[T] { return p.s }

// Connect implements [exec.Sender].
func (p Pipeline[T]) Connect(r exec.Receiver[T]) exec.Operation { return p.s.Connect(r) }

// Attributes implements [exec.Advertiser].
func (p Pipeline[T]) Attributes() exec.Attributes { return exec.AttributesOf(p.s) }

// Discard discards the sender that p wraps, which matters if that is a future.
func (p Pipeline[T]) Discard() { exec.Discard(p.s) }

// Apply extends p with any adaptor: one of your own, or one that suits only some
// types, as [RepeatUntil] and [Dematerialize] do.
func (p Pipeline[T]) Apply[U any](adapt func(exec.Sender[T]) exec.Sender[U]) Pipeline[U] {
	return From(adapt(p.s))
}

// Then applies [Then].
func (p Pipeline[T]) Then[U any](f func(T) U) Pipeline[U] { return From(Then(p.s, f)) }

// ThenErr applies [ThenErr].
func (p Pipeline[T]) ThenErr[U any](f func(T) (U, error)) Pipeline[U] {
	return From(ThenErr(p.s, f))
}

// Tap applies [Tap].
func (p Pipeline[T]) Tap[_ onUse](f func(T)) Pipeline[T] { return From(Tap(p.s, f)) }

// Void applies [Void].
func (p Pipeline[T]) Void[_ onUse]() Pipeline[exec.Unit] { return From(Void(p.s)) }

// UponError applies [UponError].
func (p Pipeline[T]) UponError[_ onUse](f func(error) T) Pipeline[T] { return From(UponError(p.s, f)) }

// UponStopped applies [UponStopped].
func (p Pipeline[T]) UponStopped[_ onUse](f func() T) Pipeline[T] { return From(UponStopped(p.s, f)) }

// LetValue applies [LetValue].
func (p Pipeline[T]) LetValue[U any](f func(T) exec.Sender[U]) Pipeline[U] {
	return From(LetValue(p.s, f))
}

// LetError applies [LetError].
func (p Pipeline[T]) LetError[_ onUse](f func(error) exec.Sender[T]) Pipeline[T] {
	return From(LetError(p.s, f))
}

// LetStopped applies [LetStopped].
func (p Pipeline[T]) LetStopped[_ onUse](f func() exec.Sender[T]) Pipeline[T] {
	return From(LetStopped(p.s, f))
}

// Sequence applies [Sequence].
func (p Pipeline[T]) Sequence[U any](second exec.Sender[U]) Pipeline[U] {
	return From(Sequence(p.s, second))
}

// StoppedAsError applies [StoppedAsError].
func (p Pipeline[T]) StoppedAsError[_ onUse](err error) Pipeline[T] {
	return From(StoppedAsError(p.s, err))
}

// ContinuesOn applies [ContinuesOn].
func (p Pipeline[T]) ContinuesOn[_ onUse](sch exec.Scheduler) Pipeline[T] {
	return From(ContinuesOn(p.s, sch))
}

// Affine applies [Affine].
func (p Pipeline[T]) Affine[_ onUse]() Pipeline[T] { return From(Affine(p.s)) }

// StartsOn applies [StartsOn].
func (p Pipeline[T]) StartsOn[_ onUse](sch exec.Scheduler) Pipeline[T] {
	return From(StartsOn(sch, p.s))
}

// On applies [On].
func (p Pipeline[T]) On[_ onUse](sch exec.Scheduler) Pipeline[T] { return From(On(sch, p.s)) }

// WriteEnv applies [WriteEnv].
func (p Pipeline[T]) WriteEnv[_ onUse](f func(env.Env) env.Env) Pipeline[T] {
	return From(WriteEnv(p.s, f))
}

// StopWhen applies [StopWhen].
func (p Pipeline[T]) StopWhen[_ onUse](token env.StopToken) Pipeline[T] {
	return From(StopWhen(p.s, token))
}

// Unstoppable applies [Unstoppable].
func (p Pipeline[T]) Unstoppable[_ onUse]() Pipeline[T] { return From(Unstoppable(p.s)) }

// Timeout applies [Timeout].
func (p Pipeline[T]) Timeout[_ onUse](d time.Duration) Pipeline[T] { return From(Timeout(p.s, d)) }

// RepeatN applies [RepeatN].
func (p Pipeline[T]) RepeatN[_ onUse](n int) Pipeline[exec.Unit] { return From(RepeatN(p.s, n)) }

// Retry applies [Retry].
func (p Pipeline[T]) Retry[_ onUse](policy RetryPolicy) Pipeline[T] { return From(Retry(p.s, policy)) }

// Hedge applies [Hedge].
func (p Pipeline[T]) Hedge[_ onUse](delay time.Duration, attempts int) Pipeline[T] {
	return From(Hedge(p.s, delay, attempts))
}

// HedgeIf applies [HedgeIf].
func (p Pipeline[T]) HedgeIf[_ onUse](delay time.Duration, attempts int, passing func(error) bool) Pipeline[T] {
	return From(HedgeIf(p.s, delay, attempts, passing))
}

// OnDiscard applies [OnDiscard].
func (p Pipeline[T]) OnDiscard[_ onUse](discard func(T)) Pipeline[T] {
	return From(OnDiscard(p.s, discard))
}

// WithValue applies [WithValue].
func (p Pipeline[T]) WithValue[_ onUse](key, value any) Pipeline[T] {
	return From(WithValue(p.s, key, value))
}

// WithContext applies [WithContext].
func (p Pipeline[T]) WithContext[_ onUse](derive func(context.Context) (context.Context, func())) Pipeline[T] {
	return From(WithContext(p.s, derive))
}

// Finally applies [Finally].
func (p Pipeline[T]) Finally[_ onUse](cleanup exec.Sender[exec.Unit]) Pipeline[T] {
	return From(Finally(p.s, cleanup))
}

// Using applies [Using].
func (p Pipeline[T]) Using[U any](use func(T) exec.Sender[U], release func(T) exec.Sender[exec.Unit]) Pipeline[U] {
	return From(Using(p.s, use, release))
}

// Split applies [Split].
func (p Pipeline[T]) Split[_ onUse]() Pipeline[T] { return From(Split(p.s)) }

// Associate applies [Associate].
func (p Pipeline[T]) Associate[_ onUse](scope *Scope) Pipeline[T] { return From(Associate(p.s, scope)) }

// Bulk applies [Bulk].
func (p Pipeline[T]) Bulk[_ onUse](n int, f func(i int, v T)) Pipeline[T] {
	return From(Bulk(p.s, n, f))
}

// BulkChunked applies [BulkChunked].
func (p Pipeline[T]) BulkChunked[_ onUse](n int, f func(begin, end int, v T)) Pipeline[T] {
	return From(BulkChunked(p.s, n, f))
}

// The results of the next two hold a T. Naming such a type outright would be an
// instantiation cycle, so it is a type parameter that can be only one thing.

// Materialize applies [Materialize]. R is inferred.
func (p Pipeline[T]) Materialize[R exec.Result[T]]() Pipeline[R] {
	return From(any(Materialize(p.s)).(exec.Sender[R]))
}

// StoppedAsOptional applies [StoppedAsOptional]. O is inferred.
func (p Pipeline[T]) StoppedAsOptional[O Optional[T]]() Pipeline[O] {
	return From(any(StoppedAsOptional(p.s)).(exec.Sender[O]))
}

func (p Pipeline[T]) gated() exec.Sender[T] { return gated(p.s) }
