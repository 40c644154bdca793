package algo_test

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func TestRacesLoserLeavesItsItemAndRunsNoFunction(t *testing.T) {
	for _, race := range []func(...intSender) intSender{algo.WhenAny[int], algo.FirstValue[int]} {
		a, b, ch := queueOf(1), queueOf(2), make(chan int, 1)
		ch <- 3
		never := func(int) int { t.Error("a loser's function ran"); return 0 }
		wantValue(t, start(race(a.Pop(), race(algo.Then(b.Pop(), never)), algo.Timeout(algo.ReceiveFrom(ch), time.Hour))), 1)
		wantQueued(t, b, 2)
		if len(ch) != 1 {
			t.Error("the channel's item is gone")
		}
	}
}

func TestTakerWinsEvenIfAnotherCompletesWhileItHops(t *testing.T) {
	var sch exectest.ManualScheduler
	r := start(algo.WhenAny(algo.ContinuesOn(queueOf(1).Pop(), &sch), algo.Just(2)))
	sch.Run()
	wantValue(t, r, 1)
}

func TestAnotherMayTakeOnceTheTakerHasFailed(t *testing.T) {
	var sch exectest.ManualScheduler
	failing := algo.ThenErr(algo.ContinuesOn(queueOf(1).Pop(), &sch), func(int) (int, error) { return 0, errBoom })
	second := queueOf(2)
	r := start(algo.FirstValue(failing, second.Pop()))
	if second.Len() != 1 {
		t.Fatal("both took")
	}
	sch.Run()
	wantValue(t, r, 2)
}

func TestWhenAllPutsBackInOrderAndCarriesWhatItCannot(t *testing.T) {
	q, ch := queueOf(1, 2, 3, 4), make(chan int, 1)
	ch <- 9
	r := start(algo.WhenAll2(algo.WhenAll(q.Pop(), algo.ReceiveFrom(ch)), algo.WhenAll(q.Pop(), q.Pop(), algo.JustError[int](errBoom))))
	wantError(t, r, errBoom)
	wantQueued(t, q, 1, 2, 3, 4)
	if got := exec.Undelivered[int](r.Wait().Err); !slices.Equal(got, []int{9}) {
		t.Errorf("the error carries %v", got)
	}
}

func TestWhenAllThatLosesARacePutsBack(t *testing.T) {
	q := queueOf(1, 2)
	wantValue(t, start(algo.WhenAny(algo.Just([]int{}), algo.WhenAll(q.Pop(), q.Pop()))), []int{})
	wantQueued(t, q, 1, 2)
}

func TestStopDropsNothingThatWasTakenOrRun(t *testing.T) {
	var sch exectest.ManualScheduler
	for _, s := range []intSender{
		algo.ContinuesOn(algo.Then(queueOf(1).Pop(), same), &sch),
		algo.Bulk(queueOf(1).Pop(), 100, func(int, int) {}),
		algo.ContinuesOn(task.NewInline(func(*task.Task) (int, error) { return 1, nil }), &sch),
	} {
		r := exectest.Start(s, stoppedEnv())
		sch.Run()
		wantValue(t, r, 1)
	}
}

func TestLosersPanicFailsTheRaceAndLosesNoItem(t *testing.T) {
	r := start(algo.FirstValue(algo.Then(algo.Just(0), panicInThen), queueOf(1).Pop()))
	wantPanicError(t, r, "oops")
	if got := exec.Undelivered[int](r.Wait().Err); !slices.Equal(got, []int{1}) {
		t.Errorf("the error carries %v", got)
	}
}

func TestRealFailureOutranksAnEarlierReportOfAStop(t *testing.T) {
	wantError(t, start(algo.WhenAll(algo.JustError[int](exec.ErrStopped), algo.JustError[int](errBoom))), errBoom)
}

func TestOnDiscardIsCalledOnlyForADroppedValue(t *testing.T) {
	var discarded []string
	value := func(v string) exec.Sender[string] {
		return algo.OnDiscard(algo.Just(v), func(v string) { discarded = append(discarded, v) })
	}
	relayed := task.NewInline(func(tk *task.Task) (string, error) { return task.Await(tk, value("relayed")) })
	changed := algo.Then(value("changed"), strings.ToUpper)
	wantValue(t, start(algo.WhenAny(value("kept"), value("loser"), relayed, changed)), "kept")
	start(algo.Void(algo.WhenAll(value("gathered"))))
	if want := []string{"loser", "relayed", "gathered"}; !slices.Equal(discarded, want) {
		t.Errorf("discarded %q, want %q", discarded, want)
	}
	wantPanicError(t, start(algo.Void(algo.OnDiscard(algo.Just(1), func(int) { panic("ouch") }))), "ouch")
}

func TestRecursionOverABacklogIsFlatAndEndsAtAStop(t *testing.T) {
	const backlog = 100_000
	var gauge depthGauge
	var stop env.StopSource
	q := queueOf(make([]int, 2*backlog)...)
	var consume func(int) intSender
	consume = func(int) intSender {
		gauge.sample()
		if gauge.calls == backlog {
			stop.RequestStop()
		}
		return algo.LetValue(q.Pop(), consume)
	}
	wantStopped(t, exectest.Start(consume(0), env.Env{}.WithStopToken(stop.Token())))
	if consumed := gauge.calls - 1; gauge.deepest > 399 || consumed > backlog+64 || consumed+q.Len() != 2*backlog {
		t.Errorf("it consumed %d and left %d, at a depth of up to %d", consumed, q.Len(), gauge.deepest)
	}
}

func TestReadyLoopsLetATimeoutFire(t *testing.T) {
	var again func(exec.Unit) exec.Sender[exec.Unit]
	again = func(u exec.Unit) exec.Sender[exec.Unit] { return algo.LetValue(algo.Just(u), again) }
	for _, s := range []exec.Sender[exec.Unit]{
		again(exec.Unit{}),
		algo.RepeatUntil(algo.Just(false)),
		algo.Retry(algo.JustError[exec.Unit](errBoom), algo.RetryPolicy{Attempts: math.MaxInt, Delay: algo.NoDelay}),
	} {
		if _, err := syncwait.SyncWait(algo.Timeout(s, time.Millisecond)); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestGoexitInAnyFunctionIsSentAsAnError(t *testing.T) {
	exit := func() int { runtime.Goexit(); return 0 }
	ok, bad := algo.Just(1), algo.JustError[int](errBoom)
	for name, s := range map[string]intSender{
		"Then":      algo.Then(algo.Then(ok, same), func(int) int { return exit() }),
		"Tap":       algo.Tap(ok, func(int) { exit() }),
		"UponError": algo.UponError(bad, func(error) int { return exit() }),
		"LetValue":  algo.LetValue(ok, func(int) intSender { exit(); return ok }),
		"Using":     algo.Using(ok, func(int) intSender { exit(); return ok }, func(int) exec.Sender[exec.Unit] { return algo.Void(ok) }),
		"Retry":     algo.Retry(bad, algo.RetryPolicy{OnRetry: func(int, error, time.Duration) { exit() }}),
		"Hedge":     algo.HedgeIf(bad, time.Hour, 2, func(error) bool { return exit() == 0 }),
		"Select":    algo.Select(algo.Then(queueOf(1).Pop(), func(int) int { return exit() })),
		"Race":      algo.WhenAny(algo.Then(ok, func(int) int { return exit() }), ok),
		"Callback":  algo.FromCallback(func(func(int, error)) func() { exit(); return nil }),
	} {
		t.Run(name, func(t *testing.T) {
			r, ended := exectest.NewReceiver[int](env.Env{}), make(chan struct{})
			go func() { defer close(ended); s.Connect(r).Start() }()
			<-ended
			wantError(t, r, exec.ErrGoexit)
		})
	}
}
