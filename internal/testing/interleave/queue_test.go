//go:build interleave

package interleave_test

import (
	"errors"
	"testing"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
)

func TestPostsWakeTheConsumer(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		w.Go("consumer", func() { run(l) })
		jobs := []*job{newJob(l.Unhold), newJob(l.Unhold)}
		for _, j := range jobs {
			l.Hold()
			w.Go("producer", func() { l.Post(&j.Node) })
		}
		w.Finally(func() { must(jobs[0].runs == 1 && jobs[1].runs == 1, "a job did not run once") })
	})
}

func TestLastWorkFinishedEndsRunAndCloseOutwaitsItsWake(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		w.Go("consumer", func() {
			run(l)
			must(l.Close() == nil, "Close failed after Run")
		})
		for range 2 {
			l.WorkStarted()
			w.Go("worker", l.WorkFinished)
		}
	})
}

func TestRunOutlastsAGuardThatIsTradedForAJob(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		j := newJob(nil)
		l.WorkStarted()
		w.Go("consumer", func() {
			run(l)
			must(j.runs == 1, "Run returned ahead of the job")
			must(l.Close() == nil, "Close failed after Run")
		})
		w.Go("producer", func() {
			l.Post(&j.Node)
			l.WorkFinished()
		})
	})
}

// armed returns a timer that will never be due, and so needs no runner.
func armed(l *loop.Loop) *loop.Timer {
	timer := new(loop.Timer)
	_, err := l.Arm(timer, never, nil)
	must(err == nil, "the loop was closed")
	return timer
}

func TestRunOutlastsAGuardThatIsTradedForATimerAndBack(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		finished := false
		l.WorkStarted()
		w.Go("consumer", func() {
			run(l)
			must(finished, "Run returned under outstanding work")
		})
		w.Go("producer", func() {
			wait := armed(l)
			l.WorkFinished()
			l.WorkStarted()
			wait.Withdraw()
			finished = true
			l.WorkFinished()
		})
	})
}

func TestLastGuardEndsRunAfterASleepWithAHold(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		l.PolledCallStarted()
		l.Hold()
		w.Go("consumer", func() { run(l) })
		w.Go("holder", func() { l.Schedule().Connect(&receiver[exec.Unit]{then: l.Unhold}).Start() })
		w.Go("caller", l.PolledCallFinished)
	})
}

func TestWithdrawingTheLastTimerEndsRun(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		wait := armed(l)
		w.Go("consumer", func() { run(l) })
		w.Go("owner", func() { wait.Withdraw() })
	})
}

func TestEarlierTimerShortensTheSleep(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		var source env.StopSource
		late := &receiver[exec.Unit]{env: under(&source)}
		early := &receiver[exec.Unit]{then: func() { source.RequestStop() }}
		late.start(l.ScheduleAfter(never))
		w.Go("consumer", func() { run(l) })
		w.Go("producer", func() { early.start(l.ScheduleAfter(soon)) })
		w.Finally(func() { must(early.got(exec.Value) && late.got(exec.Stopped), "a wait ended wrongly") })
	})
}

func TestRequestStopEndsATimerThatIsBeingArmed(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		r := &receiver[exec.Unit]{then: l.Unhold}
		l.Hold()
		w.Go("consumer", func() { run(l) })
		w.Go("producer", func() { r.start(l.ScheduleAfter(never)) })
		w.Go("stopper", l.RequestStop)
		w.Finally(func() { must(r.got(exec.Stopped), "the wait was not stopped") })
	})
}

func TestCloseRefusesWorkOrIsRefused(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		var (
			j      = newJob(nil)
			r      receiver[exec.Unit]
			posted bool
			err    error
		)
		w.Go("closer", func() { err = l.Close() })
		w.Go("poster", func() { posted = l.Post(&j.Node) })
		w.Go("timer", func() { r.start(l.ScheduleAfter(soon)) })
		w.Finally(func() {
			if err == nil {
				must(!posted && errors.Is(r.result.Err, loop.ErrClosed), "a closed loop took work")
				return
			}
			run(l)
			must(j.runs == 1 && r.got(exec.Value), "an open loop lost work")
		})
	})
}

func TestStatsCountsAnInboxThatIsBeingEmptied(t *testing.T) {
	explore(t, func(w *world) {
		l, _ := newLoop()
		l.Post(&newJob(nil).Node)
		l.Post(&newJob(nil).Node)
		w.Go("consumer", func() { run(l) })
		w.Go("observer", func() { must(l.Stats().QueueDepth <= 2, "a job was counted twice") })
	})
}
