package algo

import (
	"runtime"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// Split returns a sender that runs s at most once, however often it is itself
// run, and gives s's completion to every one of those consumers. It is
// stdexec's split.
//
// The first consumer starts s. Since s belongs to none of them, it has an empty
// environment and is never stopped: give it a scheduler with [StartsOn], and an
// owner that can stop and await it with [Associate].
//
// A consumer completes where s does, or inside Start if s has completed. A stop
// request ends that consumer's wait alone: it completes stopped, on the
// goroutine that made the request, or inside Start, without starting s.
//
// # Values that hold a resource
//
// Consumers share one value, so those that receive it must agree on who
// releases it. An algorithm whose child is the Split itself never discards the
// value. One further down the pipeline cannot tell that it is shared, so use or
// wrap an [exec.Discarder] in a function before it travels on.
//
// A value that no consumer has kept is discarded when the garbage collector
// finds the sender unreachable. Until then, another consumer may come.
func Split[T any](s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "Split", "sender")
	both := &struct {
		first  split[T]
		shared shared[T]
	}{}
	both.first.shared, both.shared.child = &both.shared, s
	return &both.first
}

// shared is the one run of a Split's child, and its receiver.
type shared[T any] struct {
	mu          sync.Mutex
	child       exec.Sender[T] // nil once started
	first, last *split[T]      // the waiting consumers
	done        bool
	result      exec.Result[T] // never changes once done
	holders     int            // consumers that were sent the value and have kept it
	unheld      runtime.Cleanup
}

func (s *shared[T]) Env() env.Env       { return env.Env{} }
func (s *shared[T]) SetValue(v T)       { s.complete(exec.Result[T]{Value: v}) }
func (s *shared[T]) SetError(err error) { s.complete(failure[T](err)) }
func (s *shared[T]) SetStopped()        { s.complete(failure[T](nil)) }

func (s *shared[T]) complete(result exec.Result[T]) {
	s.mu.Lock()
	next := s.first
	s.done, s.result, s.first, s.last = true, result, nil, nil
	waiting := 0
	for op := next; op != nil; op = op.next {
		op.waiting = false
		waiting++
	}
	s.hold(waiting)
	s.mu.Unlock()
	for next != nil {
		op := next
		next, op.next, op.prev = op.next, nil, nil
		result.Send(leaveSlot(&op.Slot, &op.callback))
	}
}

// hold adds n to the holders, and leaves the value to the garbage collector for
// as long as there are none. The caller has the lock.
func (s *shared[T]) hold(n int) {
	s.unheld.Stop()
	s.unheld = runtime.Cleanup{}
	if s.holders += n; s.holders == 0 && s.result.Channel == exec.Value && exec.NeedsDiscard(s.result.Value) {
		s.unheld = runtime.AddCleanup(s, exec.Result[T].Discard, s.result)
	}
}

// drop discards a result that the sender from has sent, unless from shares it.
func drop[T any](from exec.Sender[T], result exec.Result[T]) {
	if result.Channel == exec.Value && exec.NeedsDiscard(result.Value) && !takeBack(from) {
		exec.Discard(result.Value)
	}
}

// takeBack reports whether from shares its value, and if so tells it that one
// consumer has let go.
func takeBack[T any](from exec.Sender[T]) bool {
	lender, ok := from.(interface{ takeBack() bool })
	return ok && lender.takeBack()
}

func (op *split[T]) takeBack() bool {
	op.shared.mu.Lock()
	defer op.shared.mu.Unlock()
	op.shared.hold(-1)
	return true
}

// A split is one consumer.
type split[T any] struct {
	exec.Slot[T]
	shared   *shared[T]
	callback env.StopCallback

	// Guarded by shared.mu. Whoever clears waiting completes the consumer.
	waiting    bool
	prev, next *split[T]
}

func (op *split[T]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &split[T]{shared: op.shared}
	}
	return op
}

func (op *split[T]) Start() {
	op.Begin()
	s, token := op.shared, op.Env().StopToken()
	if token.StopRequested() {
		op.SetStopped()
		return
	}
	s.mu.Lock()
	child := s.child
	s.child = nil
	s.mu.Unlock()
	if child != nil {
		child.Connect(s).Start()
	}

	// A request whose callback comes too early to find op waiting is seen below.
	op.callback.Register(token, op)
	s.mu.Lock()
	result := failure[T](nil)
	switch {
	case s.done:
		result = s.result
		s.hold(1)
	case !token.StopRequested():
		op.enlist()
		s.mu.Unlock()
		return
	}
	s.mu.Unlock()
	result.Send(leaveSlot(&op.Slot, &op.callback))
}

func (op *split[T]) HandleStop() {
	op.shared.mu.Lock()
	waiting := op.waiting
	if waiting {
		op.delist()
	}
	op.shared.mu.Unlock()
	if waiting {
		op.SetStopped()
	}
}

func (op *split[T]) enlist() {
	s := op.shared
	if s.last == nil {
		s.first = op
	} else {
		s.last.next = op
	}
	op.waiting, op.prev, s.last = true, s.last, op
}

func (op *split[T]) delist() {
	if op.prev == nil {
		op.shared.first = op.next
	} else {
		op.prev.next = op.next
	}
	if op.next == nil {
		op.shared.last = op.prev
	} else {
		op.next.prev = op.prev
	}
	op.waiting, op.prev, op.next = false, nil, nil
}

// leaveSlot ends an operation that has a stop callback, and returns its
// receiver. A callback that may still run keeps the slot from being reused.
func leaveSlot[T any](slot *exec.Slot[T], callback *env.StopCallback) exec.Receiver[T] {
	if callback.Unregister() {
		return slot.Release()
	}
	return slot.Retire()
}
