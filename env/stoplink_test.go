package env_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/internal/testing/testenv"
)

func TestLinkStopsWithItsParent(t *testing.T) {
	var (
		parent env.StopSource
		link   env.StopLink
	)
	token := link.Open(parent.Token())
	parent.RequestStop()
	if !token.StopRequested() {
		t.Error("the request did not arrive")
	}
	link.Close()
	if !link.Open(parent.Token()).StopRequested() {
		t.Error("an earlier request did not arrive")
	}
}

func TestLinksOwnRequestReachesNeitherItsParentNorItsNextRun(t *testing.T) {
	var (
		parent env.StopSource
		link   env.StopLink
		calls  counter
	)
	for run := range int32(3) {
		token := link.Open(parent.Token())
		var callback env.StopCallback
		callback.Register(token, &calls)
		if calls.Load() != run {
			t.Fatalf("run %d began stopped", run)
		}
		if !link.RequestStop() || calls.Load() != run+1 {
			t.Fatalf("run %d was not stopped", run)
		}
		link.Close()
	}
	if parent.Token().StopRequested() || parent.Callbacks() != 0 {
		t.Error("the parent was stopped, or still has a callback")
	}
}

func TestRetainedTokenKeepsItsOwnRunsState(t *testing.T) {
	var link env.StopLink
	live := link.Open(env.StopToken{}).Retain()
	link.Close()
	stopped := link.Open(env.StopToken{}).Retain()
	link.RequestStop()
	link.Close()
	link.Open(env.StopToken{})
	if live.StopRequested() || !stopped.StopRequested() {
		t.Errorf("the tokens say %v and %v", live.StopRequested(), stopped.StopRequested())
	}
}

func TestLateParentRequestSparesTheNextRun(t *testing.T) {
	var link env.StopLink
	for round := range testenv.Scale(20_000, 2000) {
		var (
			parent    env.StopSource
			requester sync.WaitGroup
		)
		link.Open(parent.Token())
		requester.Go(func() { parent.RequestStop() })
		if round%2 == 0 {
			runtime.Gosched()
		}
		link.Close()
		next := link.Open(env.StopToken{})
		requester.Wait()
		if next.StopRequested() {
			t.Fatal("the next run was stopped")
		}
		link.Close()
	}
}

type stopFunc func()

func (f stopFunc) HandleStop() { f() }

// The run ends, and the next begins, while the parent's request is still going
// through the link's callbacks.
func TestRequestInProgressSparesTheNextRunsCallbacks(t *testing.T) {
	var (
		parent        env.StopSource
		link          env.StopLink
		first, second [2]env.StopCallback
		calls         counter
	)
	token := link.Open(parent.Token())
	first[0].Register(token, stopFunc(func() {
		first[1].Unregister()
		link.Close()
		next := link.Open(env.StopToken{})
		second[0].Register(next, &calls)
		second[1].Register(next, &calls)
	}))
	first[1].Register(token, &calls)
	parent.RequestStop()
	if calls.Load() != 0 || link.Source().Callbacks() != 2 {
		t.Errorf("%d callbacks ran, and the next run has %d", calls.Load(), link.Source().Callbacks())
	}
}

func TestLinkIsReusedWithoutAllocating(t *testing.T) {
	parent, link := new(env.StopSource), new(env.StopLink)
	testenv.WantAllocs(t, 0, func() {
		link.Open(parent.Token())
		link.RequestStop()
		link.Close()
	})
}

func TestLinkReportsEachRunsOwnDeadline(t *testing.T) {
	var link env.StopLink
	for _, want := range []time.Time{time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC), {}, time.Now().Add(time.Hour), {}, time.Unix(1, 0)} {
		token := link.Open(env.StopToken{})
		if !want.IsZero() {
			link.SetDeadline(want)
		}
		if got, ok := token.Deadline(); !got.Equal(want) || ok == want.IsZero() {
			t.Errorf("the deadline is %v, want %v", got, want)
		}
		link.Close()
	}
}

func TestLinkThatIsOpenedStoppedHasEachRunsOwnReason(t *testing.T) {
	var (
		live, expired env.StopSource
		link          env.StopLink
	)
	expired.Expire()
	failure := errors.New("a sibling failed")
	for i, run := range []struct {
		parent      *env.StopSource
		cause, want error
	}{
		{&live, nil, context.Canceled},
		{&live, nil, context.Canceled},
		{&live, failure, failure},
		{&live, nil, context.Canceled},
		{&expired, nil, context.DeadlineExceeded},
		{&live, nil, context.Canceled},
	} {
		if got := link.OpenStopped(run.parent.Token(), run.cause).Cause(); !errors.Is(got, run.want) {
			t.Errorf("run %d has the cause %v, want %v", i, got, run.want)
		}
		link.Close()
	}
	if link.Open(live.Token()).StopRequested() {
		t.Error("a plain run after those began stopped")
	}
}

func TestLinkThatIsOpenedStoppedHasItsParentsDeadline(t *testing.T) {
	var parent, link env.StopLink
	outer, want := parent.Open(env.StopToken{}), time.Now().Add(time.Hour)
	parent.SetDeadline(want)
	if got, _ := link.OpenStopped(outer, nil).Deadline(); !got.Equal(want) {
		t.Errorf("the deadline is %v, want %v", got, want)
	}
}
