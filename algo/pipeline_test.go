package algo_test

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
)

func TestPipelineMethodsForwardValueSteps(t *testing.T) {
	var tapped, bulk int
	p := algo.From(algo.Just(1)).
		Then(strconv.Itoa).
		ThenErr(func(s string) (int, error) { return strconv.Atoi(s + "0") }).
		LetValue(func(v int) exec.Sender[int] { return algo.From(algo.Just(v + 1)) }).
		Tap(func(v int) { tapped = v }).
		Bulk(3, func(i, _ int) { bulk += i }).
		BulkChunked(4, func(begin, end, _ int) { bulk += 10 * (end - begin) })
	wantValue(t, start(p), 11)
	if tapped != 11 || bulk != 43 {
		t.Errorf("Tap saw %d and the bulk steps counted %d, want 11 and 43", tapped, bulk)
	}
	wantValue(t, start(p.Void()), exec.Unit{})
	wantValue(t, start(p.Sequence(algo.Just("next"))), "next")
	wantValue(t, start(p.Materialize()), exec.Result[int]{Value: 11})
	wantValue(t, start(p.Materialize().Apply(algo.Dematerialize)), 11)
	wantValue(t, start(p.Then(func(int) bool { return true }).Apply(algo.RepeatUntil)), exec.Unit{})
}

func TestPipelineMethodsForwardRecoverySteps(t *testing.T) {
	failed, stopped := algo.From(algo.JustError[int](errBoom)), algo.From(algo.JustStopped[int]())
	wantValue(t, start(failed.UponError(func(error) int { return 1 })), 1)
	wantValue(t, start(failed.LetError(func(error) exec.Sender[int] { return algo.Just(2) })), 2)
	wantValue(t, start(stopped.UponStopped(func() int { return 3 })), 3)
	wantValue(t, start(stopped.LetStopped(func() exec.Sender[int] { return algo.Just(4) })), 4)
	wantValue(t, start(stopped.StoppedAsOptional()), algo.Optional[int]{})
	wantError(t, start(stopped.StoppedAsError(errOther)), errOther)

	cleanup := algo.JustError[exec.Unit](errOther)
	wantError(t, start(failed.Finally(cleanup)), errOther)
	wantError(t, start(algo.From(algo.Just(1)).Using(algo.Just[int], func(int) exec.Sender[exec.Unit] { return cleanup })), errOther)
}

func TestPipelineMethodsForwardRepetitions(t *testing.T) {
	runs := 0
	counted := algo.From(algo.Just(0)).Tap(func(int) { runs++ })
	failing := counted.Sequence(algo.JustError[int](errBoom))
	for want, s := range map[int]exec.Sender[exec.Unit]{
		1: counted.Split().RepeatN(9),
		2: counted.RepeatN(2),
		3: failing.Retry(algo.RetryPolicy{Delay: algo.NoDelay}).Void(),
		4: failing.Hedge(time.Hour, 4).Void(),
	} {
		runs = 0
		start(s)
		if runs != want {
			t.Errorf("%d runs, want %d", runs, want)
		}
	}
}

func TestPipelineMethodsForwardStopSteps(t *testing.T) {
	sch, scope := new(exectest.ManualScheduler), new(algo.Scope)
	scope.RequestStop()
	forever := algo.From(new(exectest.ManualSender[int]))
	wantStopped(t, start(forever.StopWhen(stoppedEnv().StopToken())))
	wantStopped(t, start(forever.WriteEnv(func(env.Env) env.Env { return stoppedEnv() })))
	wantStopped(t, start(forever.Associate(scope)))
	wantPending(t, exectest.Start(forever.Unstoppable(), stoppedEnv()))
	r := exectest.Start(forever.Timeout(time.Second), sch.Env())
	sch.Run()
	wantError(t, r, context.DeadlineExceeded)
}

func TestPipelineMethodsForwardHops(t *testing.T) {
	home, away := new(exectest.ManualScheduler), new(exectest.ManualScheduler)
	where := algo.From(algo.ReadScheduler())
	for name, c := range map[string]struct {
		p            algo.Pipeline[exec.Scheduler]
		sees, endsOn *exectest.ManualScheduler
	}{
		"ContinuesOn": {where.ContinuesOn(away), home, away},
		"StartsOn":    {where.StartsOn(away), away, away},
		"On":          {where.On(away), away, home},
		"Affine":      {where.Affine(), home, home},
	} {
		r := exectest.Start(c.p.Then(func(sch exec.Scheduler) bool { return sch == c.sees && c.endsOn.Running() }), home.Env())
		away.Run()
		home.Run()
		t.Run(name, func(t *testing.T) { wantValue(t, r, true) })
	}
}

func TestPipelineIsTheSenderThatItWraps(t *testing.T) {
	sch := new(exectest.ManualScheduler)
	s := sch.Schedule()
	if p := algo.From(algo.From(s)); p.Sender() != s || exec.AttributesOf(p) != exec.AttributesOf(s) {
		t.Errorf("wraps %v and advertises %+v", p.Sender(), exec.AttributesOf(p))
	}

	resource := new(exectest.Resource)
	shared := algo.From(algo.Just(resource)).Split()
	start(shared)
	start(algo.Void(shared))
	wantDiscards(t, resource, 0)
	exec.Discard(algo.From(algo.SpawnFuture(new(algo.Scope), algo.Just(resource))))
	wantDiscards(t, resource, 1)
}

func TestPipelineFollowsTheRules(t *testing.T) {
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[string] { return algo.From(s).Then(strconv.Itoa) })
}

func TestPipelineAllocatesOnlyItsSteps(t *testing.T) {
	one, double := algo.Just(1), func(v int) int { return 2 * v }
	var s exec.Sender[int]
	wantAllocs(t, 2, func() { s = algo.From(one).Then(double).Then(double).Sender() })
	wantRerunAllocs(t, 0, algo.From(s))
}

func ExampleFrom() {
	pool := backend.NewPool(2)
	defer pool.Close()

	answer := algo.From(algo.Just("21")).
		ContinuesOn(pool.Scheduler()).
		ThenErr(strconv.Atoi).
		Then(func(n int) int { return 2 * n }).
		Timeout(time.Minute)
	fmt.Println(syncwait.SyncWait(answer))
	// Output: 42 <nil>
}

// Reflection lists the methods that are compiled for every T, whether or not they are called.
func TestAPipelineBringsNoAdaptorWithIt(t *testing.T) {
	var got []string
	for method := range reflect.TypeFor[algo.Pipeline[int]]().Methods() {
		got = append(got, method.Name)
	}
	if want := []string{"Attributes", "Connect", "Discard", "Sender"}; !slices.Equal(got, want) {
		t.Errorf("the methods that are not generic are %v, want %v", got, want)
	}
}
