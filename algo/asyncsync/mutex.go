package asyncsync

import (
	"sync"

	"github.com/coio-go/senders/exec"
)

// A Mutex is a lock that may be held across awaits, and released from any
// goroutine. It is not reentrant. The zero value is unlocked.
type Mutex struct {
	monitor monitor
	waiters line
	// turn is odd while the mutex is held, and never repeats, so it names the
	// one guard that may unlock.
	turn uint64
}

// Lock returns a sender that waits for m and sends the guard that holds it. It
// never fails.
func (m *Mutex) Lock() exec.Sender[Guard] { return (*lock)(m) }

// TryLock takes m if it is free, and reports whether it did.
func (m *Mutex) TryLock() (Guard, bool) {
	m.monitor.lock()
	defer m.monitor.unlock()
	result, ok := (*lock)(m).try()
	return result.Value, ok
}

type lock Mutex

var lockWaiters sync.Pool

func (l *lock) Connect(r exec.Receiver[Guard]) exec.Operation {
	return connect(&lockWaiters, l, &l.monitor, &l.waiters, r)
}

func (l *lock) try() (result exec.Result[Guard], ok bool) {
	if ok = l.turn%2 == 0; ok {
		l.turn++
		result.Value = Guard{(*Mutex)(l), l.turn}
	}
	return result, ok
}

// A Guard is one hold on a [Mutex]. Its copies stand for the same hold, and the
// zero value for none. It is an [exec.Discarder], so an algorithm that drops it
// unlocks the mutex.
type Guard struct {
	mutex *Mutex
	turn  uint64
}

// Unlock ends the hold, and hands the mutex to its first waiter. If the hold
// has already ended it does nothing, so it may be both deferred and called early.
func (g Guard) Unlock() {
	m := g.mutex
	if m == nil {
		return
	}
	m.monitor.lock()
	if m.turn == g.turn {
		m.turn++
		if !m.waiters.empty() {
			next, _ := (*lock)(m).try()
			serve(&m.monitor, &m.waiters, next)
		}
	}
	m.monitor.unlock()
}

// Discard calls [Guard.Unlock].
func (g Guard) Discard() { g.Unlock() }
