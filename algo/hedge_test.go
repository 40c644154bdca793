package algo_test

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/syncwait"
)

func wantAttempts[T any](t *testing.T, s *exectest.ManualSender[T], want int) {
	t.Helper()
	if got := s.Starts(); got != want {
		t.Fatalf("%d attempts have started, want %d", got, want)
	}
}

func TestHedgeStartsAnAttemptAfterEachDelayUpToTheCount(t *testing.T) {
	sch, child := new(exectest.ManualScheduler), &exectest.ManualSender[*exectest.Resource]{IgnoreStop: true}
	r := exectest.Start(algo.Hedge(child, time.Second, 3), sch.Env())
	sch.Advance(time.Second - 1)
	wantAttempts(t, child, 1)
	sch.Advance(1)
	wantAttempts(t, child, 2)
	sch.Run()
	wantAttempts(t, child, 3)
	if got := sch.Elapsed(); got != 2*time.Second {
		t.Errorf("the last wait ended at %v, want 2s", got)
	}

	ops, won, lost := child.Pending(), new(exectest.Resource), new(exectest.Resource)
	ops[1].SetValue(won)
	if !ops[0].StopRequested() || !ops[2].StopRequested() {
		t.Fatal("a loser was not asked to stop")
	}
	ops[0].SetValue(lost)
	wantPending(t, r)
	ops[2].SetError(errBoom)
	wantValue(t, r, won)
	wantDiscards(t, won, 0)
	wantDiscards(t, lost, 1)
}

func TestHedgeReplacesAFailureAtOnceAndCountsTheDelayAnew(t *testing.T) {
	sch, child := new(exectest.ManualScheduler), new(exectest.ManualSender[int])
	r := exectest.Start(algo.Hedge(child, 10*time.Second, 3), sch.Env())
	sch.Advance(6 * time.Second)
	child.Next().SetError(errBoom)
	wantAttempts(t, child, 2)
	sch.Advance(10*time.Second - 1)
	wantAttempts(t, child, 2)
	sch.Advance(1)
	wantAttempts(t, child, 3)
	child.Next().SetError(errOther)
	child.Next().SetStopped()
	wantError(t, r, errBoom)
	wantError(t, r, errOther)
}

func TestHedgeLeavesNoTimerBehind(t *testing.T) {
	sch, child := new(exectest.ManualScheduler), new(exectest.ManualSender[int])
	r := exectest.Start(algo.Hedge(child, time.Hour, math.MaxInt), sch.Env())
	child.Next().SetValue(7)
	sch.RunReady()
	wantValue(t, r, 7)
	if sch.Pending() != 0 {
		t.Error("the timer is still there")
	}
}

func TestHedgeStartsNothingAfterAStopOrAPanic(t *testing.T) {
	for name, end := range map[string]func(*exectest.ManualOperation[int], *env.StopSource){
		"stop request": func(op *exectest.ManualOperation[int], stop *env.StopSource) {
			stop.RequestStop()
			op.SetError(errBoom)
		},
		"stopped": func(op *exectest.ManualOperation[int], _ *env.StopSource) { op.SetStopped() },
		"panic":   func(op *exectest.ManualOperation[int], _ *env.StopSource) { op.SetError(&exec.PanicError{}) },
	} {
		t.Run(name, func(t *testing.T) {
			sch, child := new(exectest.ManualScheduler), &exectest.ManualSender[int]{IgnoreStop: true}
			r, stop := startStoppable(algo.Hedge(child, time.Second, 3), sch.Env())
			end(child.Next(), stop)
			sch.Run()
			wantAttempts(t, child, 1)
			if result, done := r.Result(); !done || result.Channel == exec.Value {
				t.Errorf("got %+v (completed: %v), want the attempt's outcome", result, done)
			}
		})
	}
}

func TestHedgeRefusesTooFewAttempts(t *testing.T) {
	wantChannel(t, start(algo.Hedge(algo.Just(1), 0, 0)), exec.Error)
}

func TestHedgeKeepsTheStackFlat(t *testing.T) {
	n, gauge := testenv.Scale(100_000, 5000), new(depthGauge)
	s := algo.ThenErr(algo.Just(0), func(int) (int, error) { gauge.sample(); return 0, errBoom })
	wantError(t, start(algo.Hedge(s, time.Hour, n)), errBoom)
	gauge.wantFlat(t, n)
}

func TestHedgeDeliversOrDiscardsEveryValueInAnyInterleaving(t *testing.T) {
	resource := new(exectest.Resource)
	var attempts, made atomic.Int64
	s := algo.Hedge(algo.Go(func(context.Context) (*exectest.Resource, error) {
		runtime.Gosched()
		if attempts.Add(1)%3 == 0 {
			return nil, errBoom
		}
		made.Add(1)
		return resource, nil
	}), 0, 4)
	for round := range 300 {
		r, stop := startStoppable(s, env.Env{})
		if round%3 == 0 {
			stop.RequestStop()
		}
		r.Wait().Discard()
		wantDiscards(t, resource, int(made.Load()))
	}
}

func TestHedgeFollowsTheRules(t *testing.T) {
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.Hedge(s, time.Second, 1) })
	slow := algo.After(3 * time.Second)
	checkSender(t, algo.Hedge(slow, time.Second, 9), exectest.Options{})
	checkSender(t, algo.Hedge(algo.Sequence(slow, algo.JustError[int](errBoom)), 2*time.Second, 4), exectest.Options{})
}

func TestHedgeRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.Hedge(algo.Just(1), time.Second, 3))

	c := backend.NewTimeLoop()
	defer c.Close()
	s := algo.Hedge(c.Scheduler().Schedule(), time.Hour, 3)
	r := &tally[exec.Unit]{env: exec.WithScheduler(env.Env{}, c.Scheduler())}
	wantAllocs(t, 0, func() {
		r.completions = 0
		s.Connect(r).Start()
		if _, err := c.Run(); err != nil || r.completions != 1 {
			t.Fatalf("%d completions, and Run gave %v", r.completions, err)
		}
	})
}

func TestErrorThatDoesNotPassEndsAHedge(t *testing.T) {
	var sch exectest.ManualScheduler
	child := new(exectest.ManualSender[int])
	r := exectest.Start(algo.HedgeIf(child, time.Second, 5, func(err error) bool { return err == errOther }), sch.Env())
	child.Next().SetError(errOther)
	sch.Advance(time.Second)
	child.Next().SetError(errBoom)
	sch.Run()
	if got := wantChannel(t, r, exec.Error).Err; got != errBoom || child.Starts() != 3 {
		t.Errorf("got %q after %d attempts", got, child.Starts())
	}
}

func TestHedgeWaitsOnItsOwnClockAndNotThatOfAnEarlierRun(t *testing.T) {
	hedged := func() intSender {
		attempts := 0
		return algo.Hedge(algo.Defer(func() intSender {
			attempts++
			if attempts == 1 {
				return algo.Sequence(algo.After(time.Hour), algo.Just(0))
			}
			return algo.Just(1)
		}), time.Millisecond, 2)
	}
	c := backend.NewTimeLoop()
	if _, err := syncwait.Drive(c, hedged()); err != nil {
		t.Fatal(err)
	}
	later := exectest.Start(hedged(), env.Env{})
	testenv.Eventually(t, "the second attempt has won", later.Completed)
	if err := c.Close(); err != nil {
		t.Error(err)
	}
}
