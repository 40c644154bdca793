package exectest

import (
	"slices"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A ManualSender is a sender whose operations wait for the test to complete
// them. They complete on the goroutine that does so.
//
// A stop request completes a pending operation stopped, on the requester's
// goroutine, or inside Start if the request came first.
//
// The zero value is ready. Its methods are safe for concurrent use, and its
// fields must be set before use.
type ManualSender[T any] struct {
	// IgnoreStop leaves operations pending after a stop request.
	IgnoreStop bool
	// Advertised is what the sender promises. The test must make it true.
	Advertised exec.Attributes

	mu      sync.Mutex
	started sync.Cond // signals that pending has grown
	pending []*ManualOperation[T]
	starts  int
}

// Attributes implements [exec.Advertiser].
func (s *ManualSender[T]) Attributes() exec.Attributes { return s.Advertised }

// Connect implements [exec.Sender].
func (s *ManualSender[T]) Connect(r exec.Receiver[T]) exec.Operation {
	op := &manualOperation[T]{sender: s}
	op.slot.Claim(r)
	return op
}

// Starts returns how many operations have been started.
func (s *ManualSender[T]) Starts() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.starts
}

// Pending returns the operations that have started and not completed, oldest
// first.
func (s *ManualSender[T]) Pending() []*ManualOperation[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pending)
}

// Next returns the oldest pending operation, and blocks until there is one.
func (s *ManualSender[T]) Next() *ManualOperation[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started.L = &s.mu
	for len(s.pending) == 0 {
		s.started.Wait()
	}
	return s.pending[0]
}

// A ManualOperation is a started operation of a [ManualSender].
//
// Each of its completing methods reports whether it came first, since a stop
// request may race with it. After false, the value is still the caller's.
type ManualOperation[T any] struct {
	sender   *ManualSender[T]
	slot     exec.Slot[T]
	env      env.Env
	callback env.StopCallback

	cancelled bool // guarded by sender.mu: a request came before it was listed
}

// Env returns the operation's environment, which stays valid after completion.
func (op *ManualOperation[T]) Env() env.Env { return op.env }

// StopRequested reports whether the operation has been asked to stop.
func (op *ManualOperation[T]) StopRequested() bool { return op.env.StopToken().StopRequested() }

// SetValue completes the operation with v.
func (op *ManualOperation[T]) SetValue(v T) bool { return op.Complete(exec.Result[T]{Value: v}) }

// SetError completes the operation with err.
func (op *ManualOperation[T]) SetError(err error) bool {
	return op.Complete(exec.Result[T]{Channel: exec.Error, Err: err})
}

// SetStopped completes the operation stopped.
func (op *ManualOperation[T]) SetStopped() bool {
	return op.Complete(exec.Result[T]{Channel: exec.Stopped})
}

// Complete completes the operation with result.
func (op *ManualOperation[T]) Complete(result exec.Result[T]) bool {
	s := op.sender
	s.mu.Lock()
	i := slices.Index(s.pending, op)
	if i == 0 { // The usual case, in constant time.
		s.pending[0], s.pending = nil, s.pending[1:]
	} else if i > 0 {
		s.pending = slices.Delete(s.pending, i, i+1)
	}
	s.mu.Unlock()
	if i < 0 {
		return false
	}
	op.callback.Unregister()
	result.Send(op.slot.Release())
	return true
}

// A manualOperation is the side of a ManualOperation that the test does not see.
type manualOperation[T any] ManualOperation[T]

func (op *manualOperation[T]) Start() {
	op.slot.Begin()
	s := op.sender
	op.env = op.slot.Env().Retain()
	if !s.IgnoreStop {
		op.callback.Register(op.env.StopToken(), op)
	}
	s.mu.Lock()
	s.starts++
	cancelled := op.cancelled
	if !cancelled {
		s.pending = append(s.pending, (*ManualOperation[T])(op))
		s.started.Broadcast()
	}
	s.mu.Unlock()
	if cancelled {
		op.slot.SetStopped()
	}
}

func (op *manualOperation[T]) HandleStop() {
	op.sender.mu.Lock()
	op.cancelled = true
	op.sender.mu.Unlock()
	(*ManualOperation[T])(op).SetStopped()
}
