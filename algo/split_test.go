package algo_test

import (
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
)

func TestSplitRunsItsChildOnceForAllConsumers(t *testing.T) {
	for _, want := range []exec.Result[int]{{Value: 7}, {Channel: exec.Error, Err: errBoom}, {Channel: exec.Stopped}} {
		child := new(exectest.ManualSender[int])
		s := algo.Split(child)
		if child.Starts() != 0 {
			t.Fatal("building a Split started its child")
		}
		first, second := start(s), start(s)
		child.Next().Complete(want)
		for _, r := range []*exectest.Receiver[int]{first, second, start(s)} {
			if got := wantChannel(t, r, want.Channel); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		if child.Starts() != 1 {
			t.Errorf("the child ran %d times", child.Starts())
		}
	}
}

func TestSplitStopEndsOnlyThatConsumersWait(t *testing.T) {
	for stopped := range 3 {
		child := new(exectest.ManualSender[int])
		s := algo.Split(child)
		var consumers [3]*exectest.Receiver[int]
		var stops [3]*env.StopSource
		for i := range consumers {
			consumers[i], stops[i] = startStoppable(s, env.Env{})
		}
		stops[stopped].RequestStop()
		wantStopped(t, consumers[stopped])
		consumers[stopped] = start(s)
		child.Next().SetValue(7)
		for _, r := range consumers {
			wantValue(t, r, 7)
		}
	}
}

func TestSplitConsumerStoppedBeforeStartDoesNothing(t *testing.T) {
	child := new(exectest.ManualSender[int])
	wantStopped(t, exectest.Start(algo.Split(child), stoppedEnv()))
	if child.Starts() != 0 {
		t.Error("the child started")
	}
}

func TestSplitWaitersGetTheResultWhateverStopFollows(t *testing.T) {
	child, stop := new(exectest.ManualSender[int]), new(env.StopSource)
	s := algo.Split(child)
	start(algo.Tap(s, func(int) { stop.RequestStop() }))
	later := exectest.Start(s, env.Env{}.WithStopToken(stop.Token()))
	child.Next().SetValue(7)
	wantValue(t, later, 7)
}

func TestSplitGoesOnForAnotherCallsConsumer(t *testing.T) {
	work := new(exectest.ManualSender[int])
	shared := algo.Split(work)
	waiting := start(shared)
	if _, err := syncwait.SyncWait(algo.WhenAll(shared, algo.JustError[int](errBoom))); err != errBoom {
		t.Fatalf("got %v", err)
	}
	work.Next().SetValue(1)
	wantValue(t, waiting, 1)
}

func TestSplitValueIsNotDiscardedUnderAConsumer(t *testing.T) {
	type value = *exectest.Resource
	resource := new(exectest.Resource)
	s := algo.Split(algo.Just(resource))
	wantValue(t, start(s), resource)

	start(algo.Void(s))
	start(algo.Sequence(s, algo.Just(1)))
	start(algo.RepeatN(s, 2))
	start(algo.Bulk(s, 1, func(int, value) { panic("ouch") }))
	start(algo.WhenAll(s, algo.JustError[value](errBoom)))
	start(algo.WhenAll2(s, algo.JustError[int](errBoom)))
	start(algo.Finally(s, algo.JustError[exec.Unit](errBoom)))
	start(algo.Tap(s, func(value) { panic("ouch") }))
	start(algo.Void(algo.Timeout(algo.Retry(algo.FirstValue(algo.Unstoppable(s)), algo.RetryPolicy{}), time.Hour)))
	start(algo.Void(algo.WhenAll(algo.Materialize(s))))
	start(algo.Void(algo.Then(s, func(v value) value { return v })))
	start(algo.WhenAny(algo.Just(new(exectest.Resource)), algo.Unstoppable(s)))
	wantError(t, start(algo.ContinuesOn(s, closedScheduler(t))), backend.ErrClosed)

	collectFully(t)
	wantDiscards(t, resource, 0)
}

func TestSplitValueThatNoConsumerKeptIsDiscardedWithTheSender(t *testing.T) {
	untaken, dropped := new(exectest.Resource), new(exectest.Resource)
	child := new(exectest.ManualSender[*exectest.Resource])
	s := algo.Split(child)
	_, stop := startStoppable(s, env.Env{})
	stop.RequestStop()
	child.Next().SetValue(untaken)
	start(algo.Void(algo.Split(algo.Just(dropped))))

	collectUntil(t, "the dropped value is discarded", func() bool { return dropped.Discards() == 1 })
	wantDiscards(t, untaken, 0)
	runtime.KeepAlive(s)
	collectUntil(t, "the untaken value is discarded", func() bool { return untaken.Discards() == 1 })
}

func TestSplitValueKeptByALateConsumerIsNotCollected(t *testing.T) {
	resource := new(exectest.Resource)
	s := algo.Split(algo.Just(resource))
	start(algo.Void(s))
	wantValue(t, start(s), resource)
	collectFully(t)
	wantDiscards(t, resource, 0)
}

func TestSplitCompletesEachConsumerOnceInAnyInterleaving(t *testing.T) {
	for range 200 {
		child := new(exectest.ManualSender[int])
		s := algo.Split(child)
		var group sync.WaitGroup
		for range 3 {
			group.Go(func() {
				r, stop := startStoppable(s, env.Env{})
				stop.RequestStop()
				r.Wait()
				if got := start(s).Wait(); got.Value != 7 {
					t.Errorf("got %+v, want 7", got)
				}
			})
		}
		child.Next().SetValue(7)
		group.Wait()
	}
}

func TestSplitFollowsTheRules(t *testing.T) {
	checkSender(t, algo.Split(algo.Just(1)), exectest.Options{})
	checkSender(t, algo.Split(algo.JustError[int](errBoom)), exectest.Options{})
	sch := new(exectest.ManualScheduler)
	checkSender(t, algo.Split(sch.Schedule()), exectest.Options{Scheduler: sch})
}

func TestSplitRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.Split(algo.Just(1)))
}

func TestSplitValueThatKeepsTheWorksTokenIsStillCollected(t *testing.T) {
	type response struct {
		*exectest.Resource
		token env.StopToken
	}
	body := new(exectest.Resource)
	func() {
		child := new(exectest.ManualSender[response])
		_, stop := startStoppable(algo.Timeout(algo.Split(child), time.Hour), env.Env{})
		stop.RequestStop()
		work := child.Next()
		work.SetValue(response{body, work.Env().StopToken().Retain()})
	}()
	collectUntil(t, "the value is discarded", func() bool { return body.Discards() == 1 })
}
