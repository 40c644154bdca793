package algo_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestAfterCountsFromEachStartOnThatRunsClock(t *testing.T) {
	s := algo.After(time.Minute)
	first, second := new(exectest.ManualScheduler), new(exectest.ManualScheduler)
	for _, sch := range []*exectest.ManualScheduler{first, first, second} {
		sch.Advance(time.Hour)
		r := exectest.Start(s, sch.Env())
		sch.Advance(time.Minute - 1)
		wantPending(t, r)
		sch.Advance(1)
		wantValue(t, r, exec.Unit{})
	}
}

func TestAfterUsesGoTimersWithoutATimedScheduler(t *testing.T) {
	for _, sch := range []exec.Scheduler{nil, exec.InlineScheduler{}} {
		synctest.Test(t, func(t *testing.T) {
			s, e, began := algo.After(time.Minute), exec.WithScheduler(env.Env{}, sch), time.Now()
			r, stop := startStoppable(s, e)
			if r.Wait().Channel != exec.Value || time.Since(began) != time.Minute || stop.Callbacks() != 0 {
				t.Errorf("got %+v after %v, with %d callbacks left", r.Wait(), time.Since(began), stop.Callbacks())
			}
			r, stop = startStoppable(s, e)
			stop.RequestStop()
			wantStopped(t, r)
			wantStopped(t, exectest.Start(s, e.WithStopToken(stop.Token())))
			time.Sleep(time.Hour) // A timer that was left would complete r again.
		})
	}
}

func TestAfterPassesTheChecker(t *testing.T) {
	c := backend.NewTimeLoop()
	checkSender(t, algo.After(time.Hour), exectest.Options{})
	checkSender(t, algo.After(time.Microsecond), exectest.Options{Scheduler: exec.InlineScheduler{}})
	checkSender(t, algo.After(time.Microsecond), exectest.Options{Scheduler: c.Scheduler(), Poll: c.Poll})
}
