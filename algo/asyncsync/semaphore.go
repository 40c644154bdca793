package asyncsync

import (
	"sync"

	"github.com/coio-go/senders/exec"
)

// A Semaphore lends out a fixed number of permits.
type Semaphore struct {
	monitor monitor
	waiters line
	unmade  int   // permits that have never been needed, and have no seat yet
	vacant  *seat // the seats of the other free permits
}

// A seat is one of a semaphore's permits, across all of its holders.
type seat struct {
	semaphore *Semaphore
	turn      uint64 // how often it was released, which names its one holder
	next      *seat
}

// NewSemaphore returns a semaphore with that many permits, all free. It panics
// if permits is negative. Memory follows the most that were ever held at once.
func NewSemaphore(permits int) *Semaphore {
	if permits < 0 {
		panic("asyncsync: NewSemaphore with a negative number of permits")
	}
	return &Semaphore{unmade: permits}
}

// Acquire returns a sender that waits for a permit and sends it. It never fails.
func (s *Semaphore) Acquire() exec.Sender[Permit] { return (*acquire)(s) }

// TryAcquire takes a permit if one is free, and reports whether it did.
func (s *Semaphore) TryAcquire() (Permit, bool) {
	s.monitor.lock()
	defer s.monitor.unlock()
	result, ok := (*acquire)(s).try()
	return result.Value, ok
}

type acquire Semaphore

var acquireWaiters sync.Pool

func (a *acquire) Connect(r exec.Receiver[Permit]) exec.Operation {
	return connect(&acquireWaiters, a, &a.monitor, &a.waiters, r)
}

func (a *acquire) try() (result exec.Result[Permit], ok bool) {
	st := a.vacant
	switch {
	case st != nil:
		a.vacant, st.next = st.next, nil
	case a.unmade > 0:
		a.unmade--
		st = &seat{semaphore: (*Semaphore)(a)}
	default:
		return result, false
	}
	result.Value = Permit{st, st.turn}
	return result, true
}

// A Permit is one loan from a [Semaphore]. Its copies stand for the same loan,
// and the zero value for none. It is an [exec.Discarder], so an algorithm that
// drops it releases it.
type Permit struct {
	seat *seat
	turn uint64
}

// Release ends the loan, and hands the permit to the first waiter. If the loan
// has already ended it does nothing, so it may be both deferred and called early.
func (p Permit) Release() {
	st := p.seat
	if st == nil {
		return
	}
	s := st.semaphore
	s.monitor.lock()
	if st.turn == p.turn {
		st.turn++
		if s.waiters.empty() {
			s.vacant, st.next = st, s.vacant
		} else {
			serve(&s.monitor, &s.waiters, exec.Result[Permit]{Value: Permit{st, st.turn}})
		}
	}
	s.monitor.unlock()
}

// Discard calls [Permit.Release].
func (p Permit) Discard() { p.Release() }
