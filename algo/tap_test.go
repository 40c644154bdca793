package algo_test

import (
	"slices"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestTapSeesOnlyValuesAndChangesNothing(t *testing.T) {
	var seen []int
	see := func(v int) { seen = append(seen, v) }
	wantValue(t, start(algo.Tap(algo.Just(7), see)), 7)
	wantError(t, start(algo.Tap(algo.JustError[int](errBoom), see)), errBoom)
	wantStopped(t, start(algo.Tap(algo.JustStopped[int](), see)))
	if !slices.Equal(seen, []int{7}) {
		t.Errorf("saw %v, want only 7", seen)
	}
}

func TestTapDiscardsTheValueIfItsFunctionPanics(t *testing.T) {
	resource := new(exectest.Resource)
	wantPanicError(t, start(algo.Tap(algo.Just(resource), func(*exectest.Resource) { panic("ouch") })), "ouch")
	wantDiscards(t, resource, 1)
}

func TestTapFollowsTheRules(t *testing.T) {
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.Tap(s, func(int) {}) })
}

func TestTapRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.Tap(algo.Just(1000), func(int) {}))
}
