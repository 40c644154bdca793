package algo

import (
	"sync"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// After sends its value d after each Start, or stopped if stop is requested
// first. It uses its environment's scheduler if that has a clock, and completes
// there. Otherwise it uses Go's timers, and completes on a timer's goroutine or
// on the one that requests stop.
func After(d time.Duration) exec.Sender[exec.Unit] { return &after{duration: d} }

type after struct {
	exec.Slot[exec.Unit]
	duration time.Duration
	timer    envTimer
}

func (op *after) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if !op.Claim(r) {
		op = &after{duration: op.duration}
		op.Bind(r)
	}
	return op
}

func (op *after) Start() {
	op.Begin()
	op.timer.sender(op.Env(), op.duration).Connect(op).Start()
}

// An envTimer makes the sender of a wait on an environment's clock, and keeps
// it for as long as the scheduler and the duration stay the same.
type envTimer struct {
	env       env.Env
	scheduler exec.Scheduler
	duration  time.Duration
	wait      exec.Sender[exec.Unit]
}

func (t *envTimer) sender(e env.Env, d time.Duration) exec.Sender[exec.Unit] {
	e = e.Properties()
	if e == t.env && e != (env.Env{}) && d == t.duration { // An owner that is recycled empties env.
		return t.wait
	}
	t.env = e
	if sch, _ := exec.GetScheduler(e); t.wait == nil || sch != t.scheduler || d != t.duration {
		t.scheduler, t.duration = sch, d
		if timed, ok := sch.(exec.TimedScheduler); ok {
			t.wait = timed.ScheduleAfter(d)
		} else {
			t.wait = goTimer(d)
		}
	}
	return t.wait
}

// A goTimer is the sender of a wait on Go's own timers.
type goTimer time.Duration

func (d goTimer) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	op := &goTimerWait{duration: time.Duration(d)}
	op.Bind(r)
	return op
}

type goTimerWait struct {
	exec.Slot[exec.Unit]
	duration time.Duration
	callback env.StopCallback

	mu        sync.Mutex
	timer     *time.Timer
	cancelled bool
}

func (op *goTimerWait) Start() {
	op.Begin()
	op.callback.Register(op.Env().StopToken(), op)
	op.mu.Lock()
	cancelled := op.cancelled
	if !cancelled {
		op.timer = time.AfterFunc(op.duration, op.fire)
	}
	op.mu.Unlock()
	if cancelled {
		op.SetStopped()
	}
}

func (op *goTimerWait) fire() {
	op.callback.Unregister()
	op.SetValue(exec.Unit{})
}

func (op *goTimerWait) HandleStop() {
	op.mu.Lock()
	op.cancelled = true
	prevented := op.timer != nil && op.timer.Stop()
	op.mu.Unlock()
	if prevented {
		op.SetStopped()
	}
}

// now returns the time on the clock that [After] would use.
func now(e env.Env) time.Time {
	sch, _ := exec.GetScheduler(e)
	if timed, ok := sch.(exec.TimedScheduler); ok {
		return timed.Now()
	}
	return time.Now()
}
