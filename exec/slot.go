package exec

import (
	_ "sync/atomic" // for inlining: see package lockfree/atomic

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A Slot is the state that every operation needs: its receiver, and the checks
// that it starts once and completes once. A sender that embeds one can be its
// own operation, so that running it again allocates nothing:
//
//	func (op *mine) Connect(r exec.Receiver[int]) exec.Operation {
//		if !op.Claim(r) { // It is in use, so run on a copy of the description.
//			op = &mine{arg: op.arg}
//			op.Bind(r)
//		}
//		return op
//	}
//
//	func (op *mine) Start() {
//		op.Begin()
//		op.SetValue(op.arg)
//	}
//
// Between Claim and Release the sender's other mutable fields belong to that
// one run. A Slot is itself a [Receiver] that releases and then forwards, so an
// adaptor overrides only the channels that it changes.
type Slot[T any] struct {
	// Release publishes a run's writes through claimed, and Claim acquires them.
	claimed  atomic.Bool
	started  bool
	receiver Receiver[T]
}

const (
	startedTwice   = "exec: broken rule: an operation is started exactly once"
	completedTwice = "exec: broken rule: exactly one completion follows each Start"
)

// Claim takes the slot for an operation that will complete r. It reports false
// if another operation has it.
func (s *Slot[T]) Claim(r Receiver[T]) bool {
	if s.claimed.Load() || !s.claimed.CompareAndSwap(false, true) {
		return false
	}
	s.receiver = r
	return true
}

// Bind is Claim for an operation that nothing else can reach, such as one that is new or
// comes from a pool. It and the Release that follows need no atomic write.
func (s *Slot[T]) Bind(r Receiver[T]) { s.receiver = r }

// Begin records the operation's Start. It panics on a second one.
func (s *Slot[T]) Begin() {
	if s.started || s.receiver == nil {
		panic(startedTwice)
	}
	s.started = true
}

// Release ends the operation and returns the receiver, which the caller must
// complete. From then on another operation may have the slot. It panics if the
// operation is not running.
func (s *Slot[T]) Release() Receiver[T] {
	r := s.Retire()
	if s.claimed.Load() {
		s.claimed.Store(false)
	}
	return r
}

// Retire is like Release, but the slot is never claimed again. It is for an
// operation that something may still touch, such as a stop callback that could
// not be unregistered.
func (s *Slot[T]) Retire() Receiver[T] {
	if !s.started {
		panic(completedTwice)
	}
	r := s.receiver
	s.receiver, s.started = nil, false
	return r
}

// Env returns the receiver's environment. Adaptors pass this call up the
// pipeline, so an operation that starts several children should ask once and
// keep the answer.
func (s *Slot[T]) Env() env.Env { return s.receiver.Env() }

// SetValue releases the slot and sends v.
func (s *Slot[T]) SetValue(v T) { inline.Do(func() { s.Release().SetValue(v) }) }

// SetError releases the slot and sends err.
func (s *Slot[T]) SetError(err error) { s.Release().SetError(err) }

// SetStopped releases the slot and sends stopped.
func (s *Slot[T]) SetStopped() { s.Release().SetStopped() }
