package syncwait

import (
	_ "sync/atomic" // for inlining: see package lockfree/atomic

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/loop"
)

// A waiter is the receiver at the root of a pipeline. If the completion comes
// after Start has returned, it tells the waiting consumer through the loop.
type waiter[T any] struct {
	loop   *loop.Loop
	env    env.Env
	result exec.Result[T]

	events atomic.Uint32 // zero, then whichever of these happened last
	node   loop.Node

	starting, done bool // consumer only
}

const (
	completed = 1 + iota
	startReturned
)

// start starts s and reports whether it has completed. If not, the caller must
// run l until w.done is set.
func (w *waiter[T]) start(l *loop.Loop, s exec.Sender[T], e env.Env) bool {
	if s == nil {
		panic("syncwait: wait for a nil sender")
	}
	w.loop, w.env, w.done = l, e, false
	w.events.Store(0)
	w.starting = true
	s.Connect(w).Start()
	return w.endStart()
}

func (w *waiter[T]) endStart() (isCompleted bool) {
	w.starting = false
	return w.events.Load() == completed || !w.events.CompareAndSwap(0, startReturned)
}

// awaitAfterExit is for a goroutine that a function in the pipeline has ended. No one
// will get the result, but the work must still end before its owner does.
func (w *waiter[T]) awaitAfterExit() {
	if w.starting && !w.endStart() {
		fault.Log(w.loop.RunUntil(&w.done))
	}
	w.result.Discard()
}

func (w *waiter[T]) Env() env.Env { return w.env }

func (w *waiter[T]) SetValue(v T) {
	w.result.Value = v
	w.arrive()
}

func (w *waiter[T]) SetError(err error) {
	w.result.Channel, w.result.Err = exec.Error, err
	w.arrive()
}

func (w *waiter[T]) SetStopped() {
	w.result.Channel = exec.Stopped
	w.arrive()
}

func (w *waiter[T]) arrive() {
	switch w.events.Swap(completed) {
	case startReturned:
		w.node.Runner = w
		w.loop.Post(&w.node)
	case completed:
		panic("syncwait: broken rule: exactly one completion follows each Start")
	}
}

// Run implements [loop.Runner].
func (w *waiter[T]) Run() bool {
	w.done = true
	return true
}
