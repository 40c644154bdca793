package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestFirstValueOutlastsFailuresThenStopsAwaitsAndDiscardsTheRest(t *testing.T) {
	child := &exectest.ManualSender[*exectest.Resource]{IgnoreStop: true}
	r := start(algo.FirstValue(child, child, child, child))
	ops, won, lost := child.Pending(), new(exectest.Resource), new(exectest.Resource)
	ops[0].SetError(errBoom)
	ops[1].SetStopped()
	if ops[2].StopRequested() {
		t.Fatal("a child without a value stopped the others")
	}
	ops[3].SetValue(won)
	if !ops[2].StopRequested() {
		t.Fatal("the loser was not asked to stop")
	}
	wantPending(t, r)
	ops[2].SetValue(lost)
	wantValue(t, r, won)
	wantDiscards(t, won, 0)
	wantDiscards(t, lost, 1)
}

func TestFirstValueWithNoValueJoinsTheErrorsInOrder(t *testing.T) {
	late := new(exectest.ManualSender[int])
	r := start(algo.FirstValue(late, algo.JustStopped[int](), algo.JustError[int](errOther)))
	late.Next().SetError(errBoom)
	wantError(t, r, errBoom)
	wantError(t, r, errOther)
	if got := r.Wait().Err.Error(); got != "boom\nother" {
		t.Errorf("got %q", got)
	}
	wantStopped(t, start(algo.FirstValue(algo.JustStopped[int](), algo.JustStopped[int]())))
	wantError(t, start(algo.FirstValue[int]()), algo.ErrNoChildren)
}

func TestFirstValueFollowsTheRules(t *testing.T) {
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.FirstValue(s, algo.JustError[int](errOther), s) })
}

func TestFirstValueRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.FirstValue(algo.JustError[int](errBoom), algo.Just(1), algo.Just(2)))
}
