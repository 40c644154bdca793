package asyncsync

import (
	"math/rand/v2"
	"runtime"

	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/sync"
	"github.com/coio-go/senders/internal/loop"
)

// A monitor is the lock of one primitive. Waits are decided under it, and
// completed by unlock once it is released.
type monitor struct {
	mu         sync.Mutex
	decided    waitList // waiters that have an outcome and await delivery
	deliverers int      // calls of deliver in progress, on any stack
}

const (
	// maxDeliverers bounds the stack when each completion causes the next: past it,
	// the calls in progress do the delivering. It is above one so that a slow
	// completion on one goroutine does not delay what another has granted.
	maxDeliverers = 8

	// That does not help a chain through many primitives. So one delivery in depthSampling
	// counts its stack, and past maxFrames goes on in a new goroutine.
	depthSampling, maxFrames = 64, 1024
)

func (m *monitor) lock() { m.mu.Lock() }

// unlock releases the lock, and completes the waits that have been decided.
func (m *monitor) unlock() {
	if m.decided.Empty() || m.deliverers == maxDeliverers {
		m.mu.Unlock()
		return
	}
	m.deliver()
}

// release is unlock for a caller that has decided no wait. It leaves the completions to those who
// have, since one may panic or end the goroutine before the caller has done its own work.
func (m *monitor) release() { m.mu.Unlock() }

func (m *monitor) deliver() {
	if only := m.decided.Front(); only == m.decided.Back() && only.Item.isPrompt() {
		w := m.decided.Pop()
		m.mu.Unlock()
		w.complete()
		return
	}
	if rand.Uint32()%depthSampling == 0 && runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		m.mu.Unlock()
		go func() {
			m.lock()
			m.unlock()
		}()
		return
	}
	m.deliverers++
	locked := true
	defer func() {
		if !locked { // A completion panicked or called Goexit. The rest are still owed.
			m.lock()
		}
		m.deliverers--
		m.unlock()
	}()
	for !m.decided.Empty() {
		w := m.decided.Pop()
		m.mu.Unlock()
		locked = false
		w.complete()
		m.lock()
		locked = true
	}
}

// A waitList is guarded by its monitor, and is served from the front.
type waitList = list.List[anyWaiter]

// An anyWaiter is a [waiter], whatever its type, or a [receive].
type anyWaiter interface {
	// try asks the primitive again, and if that gives an outcome, moves the waiter to
	// the monitor's decided list. The caller holds the monitor.
	try() (decided bool)
	// isPrompt reports whether complete can neither cause another completion nor panic.
	isPrompt() bool
	complete()
	resumeOn(*loop.Loop) bool
}

// serve decides the waits at the front of l that can be, and reports whether any could.
func serve(l *waitList) (served bool) {
	for !l.Empty() && l.Front().Item.try() {
		served = true
	}
	return served
}
