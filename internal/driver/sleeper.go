package driver

import (
	"runtime"
	"sync"
	"time"
)

// A Sleeper is the driver with no I/O. It blocks only in ways that
// testing/synctest counts as durable, so a loop over it runs on a bubble's
// clock. The zero value is ready, and Close makes it ready again.
//
// An untimed wait uses a condition variable. That needs no allocation and,
// unlike a channel or timer, is not tied to the bubble it was first used in.
type Sleeper struct {
	mu      sync.Mutex
	woken   bool
	untimed sync.Cond
	timed   chan struct{} // made with timer, by the first timed wait
	timer   *time.Timer
}

// Wait implements [Driver].
func (s *Sleeper) Wait(timeout time.Duration) error {
	if timeout == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if timeout == Forever {
		s.untimed.L = &s.mu
		for !s.woken {
			s.untimed.Wait()
		}
	} else if !s.woken {
		s.waitTimed(timeout)
	}
	s.woken = false
	return nil
}

func (s *Sleeper) waitTimed(timeout time.Duration) {
	if s.timer == nil {
		s.timed, s.timer = make(chan struct{}, 1), time.NewTimer(timeout)
	} else {
		s.timer.Reset(timeout)
	}
	s.mu.Unlock()
	select {
	case <-s.timed:
		s.timer.Stop()
	case <-s.timer.C:
	}
	s.mu.Lock()
}

// Wake implements [Driver].
func (s *Sleeper) Wake() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.woken = true
	s.untimed.Signal()
	select {
	case s.timed <- struct{}{}:
	default:
	}
}

// Yield implements [Driver].
func (*Sleeper) Yield() { runtime.Gosched() }

// Close implements [Driver].
func (s *Sleeper) Close() error {
	s.woken, s.timed, s.timer = false, nil, nil
	return nil
}
