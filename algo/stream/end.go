package stream

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/flow"
	"github.com/coio-go/senders/internal/inline"
)

// Collect runs s and sends its items. If s fails or is stopped, so does Collect, and
// what it had gathered is dropped like any item on its way.
func Collect[T any](s Stream[T]) exec.Sender[[]T] {
	return flow.Sender(flow.New(func(scope *flow.Scope, _ int, down flow.Sink[[]T]) flow.Source {
		c := &collecting[T]{down: down}
		c.source = s.open(scope, flow.Unlimited, c)
		scope.Hold(&c.items)
		return c
	}))
}

type collecting[T any] struct {
	source flow.Source
	down   flow.Sink[[]T]
	items  flow.Bundle[T]
}

func (c *collecting[T]) Push(v T, r flow.Receipt) bool {
	c.items.Add(v, r)
	return true
}

func (c *collecting[T]) Pump() (bool, error) {
	ended, err := c.source.Pump()
	if ended && err == nil {
		c.down.Push(c.items.Take())
	}
	return ended, err
}

// Reduce runs s and sends the last result of f, which is called with its result so far
// and each item. Each run begins with initial. If s fails or is stopped, so does Reduce,
// and the result so far is dropped like any that a function has made of items.
func Reduce[T, U any](s Stream[T], initial U, f func(U, T) U) exec.Sender[U] {
	refuseNil(f == nil, "Reduce", "function")
	return flow.Sender(flow.New(func(scope *flow.Scope, _ int, down flow.Sink[U]) flow.Source {
		r := &reducing[T, U]{f: f, down: down, initial: initial}
		r.total.put(initial, flow.Receipt{})
		r.source = s.open(scope, flow.Unlimited, r)
		scope.Hold(r)
		return r
	}))
}

type reducing[T, U any] struct {
	f       func(U, T) U
	source  flow.Source
	down    flow.Sink[U]
	initial U
	total   hand[U]
}

func (r *reducing[T, U]) Push(v T, receipt flow.Receipt) bool {
	return inline.Get(func() bool {
		total := &r.total.item
		total.Value = r.f(total.Value, v)
		if !receipt.Plain() {
			total.Receipt = flow.Both(flow.Through(receipt, v), total.Receipt)
		}
		return true
	})
}

// spareInitial keeps what every run shares from being discarded by one.
func (r *reducing[T, U]) spareInitial() {
	if total := &r.total.item; exec.NeedsDiscard(r.initial) {
		total.Receipt = flow.Spared(total.Receipt, r.initial)
	}
}

func (r *reducing[T, U]) Pump() (bool, error) {
	ended, err := r.source.Pump()
	if ended && err == nil {
		r.spareInitial()
		total := r.total.take()
		r.down.Push(total.Value, total.Receipt)
	}
	return ended, err
}

func (r *reducing[T, U]) Drop(s *flow.Scope) {
	r.spareInitial()
	r.total.Drop(s)
}

// Each runs s, and for each item the sender that f returns, one after another. It sends
// its value when s has finished and the last has sent its own. If one fails or stops, s
// is stopped and Each ends as that sender did.
func Each[T any](s Stream[T], f func(T) exec.Sender[exec.Unit]) exec.Sender[exec.Unit] {
	refuseNil(f == nil, "Each", "function")
	return ForEach(s, 1, f)
}

// ForEach is like [Each], with up to limit senders at once. The first to fail or stop
// has the others stopped.
func ForEach[T any](s Stream[T], limit int, f func(T) exec.Sender[exec.Unit]) exec.Sender[exec.Unit] {
	refuseNil(f == nil, "ForEach", "function")
	if limit < 1 {
		return flow.Sender(badLimit[exec.Unit]("ForEach", limit).flow())
	}
	return flow.Sender(flow.Each(s.flow(), limit, f))
}
