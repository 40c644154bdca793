package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestWhenAllResultsCancelsNothingAndKeepsEveryOutcome(t *testing.T) {
	slow := new(exectest.ManualSender[int])
	r := start(algo.WhenAllResults(slow, algo.JustError[int](errBoom), algo.JustStopped[int]()))
	wantPending(t, r)
	slow.Next().SetValue(7)
	wantValue(t, r, []exec.Result[int]{{Value: 7}, {Channel: exec.Error, Err: errBoom}, {Channel: exec.Stopped}})
	wantValue(t, start(algo.WhenAllResults[int]()), []exec.Result[int]{})
}

func TestWhenAllResultsPassesOnAStopAndKeepsWhatItHad(t *testing.T) {
	r, stop := startStoppable(algo.WhenAllResults(algo.Just(7), new(exectest.ManualSender[int])), env.Env{})
	stop.RequestStop()
	wantValue(t, r, []exec.Result[int]{{Value: 7}, {Channel: exec.Stopped}})
}

func TestWhenAnyResultsNamesTheWinnerAndKeepsTheLosers(t *testing.T) {
	obedient, stubborn := new(exectest.ManualSender[int]), &exectest.ManualSender[int]{IgnoreStop: true}
	r := start(algo.WhenAnyResults(obedient, algo.JustError[int](errBoom), stubborn))
	wantPending(t, r)
	stubborn.Next().SetValue(7)
	wantValue(t, r, algo.Race[int]{Winner: 1, Results: []exec.Result[int]{
		{Channel: exec.Stopped}, {Channel: exec.Error, Err: errBoom}, {Value: 7},
	}})
	wantError(t, start(algo.WhenAnyResults[int]()), algo.ErrNoChildren)
}

func TestResultsAreDiscardedOnlyWithTheWhole(t *testing.T) {
	resource := new(exectest.Resource)
	child := algo.Just(resource)
	all, race := algo.WhenAllResults(child, child), algo.WhenAnyResults(child, child)
	start(all)
	start(race)
	wantDiscards(t, resource, 0)
	start(algo.Void(all))
	start(algo.Void(race))
	wantDiscards(t, resource, 4)
}

func TestWhenResultsFollowTheRules(t *testing.T) {
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[[]exec.Result[int]] { return algo.WhenAllResults(s, s) })
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[algo.Race[int]] { return algo.WhenAnyResults(s, s) })
}

func TestWhenResultsAllocateOnlyTheirSlice(t *testing.T) {
	wantRerunAllocs(t, 1, algo.WhenAllResults(algo.Just(1), algo.JustError[int](errBoom)))
	wantRerunAllocs(t, 1, algo.WhenAnyResults(algo.Just(1), algo.Just(2)))
}
