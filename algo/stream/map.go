package stream

import (
	"github.com/coio-go/senders/internal/flow"
	"github.com/coio-go/senders/internal/inline"
)

// Map gives f's result for each item.
func Map[T, U any](s Stream[T], f func(T) U) Stream[U] {
	refuseNil(f == nil, "Map", "function")
	return stage(func(scope *flow.Scope, most int, down flow.Sink[U]) flow.Source {
		return s.open(scope, most, &mapping[T, U]{f, down})
	})
}

type mapping[T, U any] struct {
	f    func(T) U
	down flow.Sink[U]
}

func (m *mapping[T, U]) Push(v T, r flow.Receipt) bool {
	return inline.Get(func() bool { return m.down.Push(m.f(v), flow.Through(r, v)) })
}

// MapErr is like [Map], and fails with f's first error.
func MapErr[T, U any](s Stream[T], f func(T) (U, error)) Stream[U] {
	refuseNil(f == nil, "MapErr", "function")
	return stage(func(scope *flow.Scope, most int, down flow.Sink[U]) flow.Source {
		m := &mappingErr[T, U]{f: f, down: down}
		flow.OpenInput(&m.input, s.flow(), scope, most, m)
		return m
	})
}

type mappingErr[T, U any] struct {
	f     func(T) (U, error)
	down  flow.Sink[U]
	input flow.Input
}

func (m *mappingErr[T, U]) Push(v T, r flow.Receipt) bool {
	u, err := m.f(v)
	if err != nil {
		m.input.End(err)
		return false
	}
	return m.down.Push(u, flow.Through(r, v))
}

func (m *mappingErr[T, U]) Pump() (bool, error) {
	m.input.Pump()
	return m.input.Outcome()
}

// Scan gives, for each item, f's result for its last result and that item. Each run
// begins with initial, which is not given.
func Scan[T, U any](s Stream[T], initial U, f func(U, T) U) Stream[U] {
	refuseNil(f == nil, "Scan", "function")
	return stage(func(scope *flow.Scope, most int, down flow.Sink[U]) flow.Source {
		state := initial
		return s.open(scope, most, &mapping[T, U]{func(v T) U {
			state = f(state, v)
			return state
		}, down})
	})
}

// Filter gives the items that keep reports true of, and discards the rest.
func Filter[T any](s Stream[T], keep func(T) bool) Stream[T] {
	refuseNil(keep == nil, "Filter", "function")
	return stage(func(scope *flow.Scope, _ int, down flow.Sink[T]) flow.Source {
		return s.open(scope, flow.Unlimited, &filtering[T]{scope, keep, down, flow.MayNeedDiscard[T]()})
	})
}

type filtering[T any] struct {
	scope    *flow.Scope
	keep     func(T) bool
	down     flow.Sink[T]
	discards bool
}

func (f *filtering[T]) Push(v T, r flow.Receipt) bool {
	return inline.Get(func() bool {
		if f.keep(v) {
			return f.down.Push(v, r)
		}
		if f.discards || !r.Plain() {
			flow.LeaveOut(f.scope, v, r)
		}
		return true
	})
}
