package algo

import (
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/loop"
)

// An alarm stops a child at a deadline. It is all that its timer touches, so Timeout need
// not wait for a timer that it could not take back: it leaves that alarm behind.
type alarm struct {
	link  env.StopLink // the child's
	cause atomic.Pointer[error]
	// panicked is that of a stop callback, or errAlarmOver once it is too late for one.
	panicked atomic.Pointer[error]

	timer loop.Timer
	other *otherClock // in timer's place, if the scheduler is not a loop's
}

var errAlarmOver error

// spent reports whether a was left behind.
func (a *alarm) spent() bool { return a.panicked.Load() == &errAlarmOver }

func (a *alarm) arm(outer env.Env, d time.Duration) env.StopToken {
	token := a.link.Open(outer.StopToken())
	sch, _ := exec.GetScheduler(outer)
	if l := loop.Of(sch); l != nil {
		a.other = nil
		deadline, err := l.Arm(&a.timer, d, a)
		a.link.SetDeadline(deadline)
		if err != nil {
			a.ring(new(err))
		}
		return token
	}
	if a.other == nil {
		a.other = &otherClock{alarm: a}
	}
	a.link.SetDeadline(time.Now().Add(d)) // A context knows no other clock.
	a.other.start(outer, d)
	return token
}

// disarm returns why the alarm stopped the child, or nil if it did not.
func (a *alarm) disarm() (cause, panicked error) {
	a.link.Close()
	if a.other == nil && a.timer.Withdraw() || a.other != nil && a.other.withdraw() {
		return nil, nil
	}
	if p := a.cause.Load(); p != nil {
		cause = *p
	}
	if p := a.panicked.Swap(&errAlarmOver); p != nil {
		panicked = *p
	}
	return cause, panicked
}

// Run implements [loop.Runner].
func (a *alarm) Run() bool {
	if a.timer.Stopped() {
		a.ring(nil)
	} else {
		a.ring(&exec.ErrDeadline)
	}
	return true
}

// ring takes nil if the clock's context has been stopped.
func (a *alarm) ring(cause *error) {
	source := a.link.Source()
	if source.Token().StopRequested() {
		return
	}
	a.cause.Store(cause)
	fault.Guard(func() {
		switch cause {
		case &exec.ErrDeadline:
			source.Expire()
		case nil:
			source.RequestStop()
		default:
			source.RequestStopCause(*cause)
		}
	}, a.reportPanic)
}

func (a *alarm) reportPanic(err error) {
	if err != nil && !a.panicked.CompareAndSwap(nil, new(err)) {
		fault.Log(err)
	}
}

// An otherClock is the receiver of an alarm's wait, where that is a sender.
type otherClock struct {
	alarm   *alarm
	timer   envTimer
	running exec.Operation
	cancel  env.StopSource
}

func (c *otherClock) start(outer env.Env, d time.Duration) {
	c.running = c.timer.sender(outer, d).Connect(c)
	c.running.Start()
}

// withdraw reports whether the wait could be taken back, so that c is never completed.
// Otherwise it asks it to stop.
func (c *otherClock) withdraw() bool {
	if op, ok := c.running.(interface{ Withdraw() bool }); ok && op.Withdraw() {
		return true
	}
	c.cancel.RequestStop()
	return false
}

func (c *otherClock) Env() env.Env       { return env.Env{}.WithStopToken(c.cancel.Token()) }
func (c *otherClock) SetValue(exec.Unit) { c.alarm.ring(&exec.ErrDeadline) }
func (c *otherClock) SetError(err error) { c.alarm.ring(&err) }

func (c *otherClock) SetStopped() {
	if !c.cancel.Token().StopRequested() {
		c.alarm.ring(nil)
	}
}
