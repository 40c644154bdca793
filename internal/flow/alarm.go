package flow

import (
	"time"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

// An Alarm tells a stage when a time has come, on the clock of the run's scheduler.
//
// Its timer only has the driver make a pass, and the clock decides. So one that was set
// for an earlier purpose does no harm, and is left to run out.
type Alarm struct {
	scope *Scope
	clock exec.TimedScheduler // or nil for Go's
	after func(time.Duration) exec.Sender[exec.Unit]
	timer Op[exec.Unit]
}

// Open readies a for a stage in s. after is algo.After.
func (a *Alarm) Open(s *Scope, after func(time.Duration) exec.Sender[exec.Unit]) {
	sch, _ := exec.GetScheduler(s.Env())
	a.scope, a.after = s, after
	a.clock, _ = sch.(exec.TimedScheduler)
	s.Hold(a)
	if r := s.run; r.timers == nil {
		r.timers = &Scope{run: r}
	}
}

// Now returns the time. Any goroutine may call it.
func (a *Alarm) Now() time.Time {
	if a.clock == nil {
		return time.Now()
	}
	return a.clock.Now()
}

// Reached reports whether the deadline has come, and otherwise has a pass made when it
// does. It must be no earlier than the last one. The error is that of a clock which has
// stopped.
func (a *Alarm) Reached(deadline time.Time) (bool, error) {
	for {
		left := deadline.Sub(a.Now())
		if left <= 0 {
			return true, nil
		}
		if a.timer.Finished() {
			if _, err := a.timer.Take(); err != nil {
				return false, err
			}
		}
		if a.timer.Running() || a.scope.Stopped() {
			return false, nil
		}
		a.timer.Start(a.scope.run.timers, a.after(left))
		if !a.timer.Finished() {
			return false, nil
		}
	}
}

// Drop implements [Holder].
func (a *Alarm) Drop(*Scope) {
	if a.timer.Running() {
		a.timer.requestStop(fault.Stop{})
	}
}
