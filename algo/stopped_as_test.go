package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestStoppedAsOptionalTurnsOnlyStoppedIntoAbsence(t *testing.T) {
	wantValue(t, start(algo.StoppedAsOptional(algo.Just(0))), algo.Optional[int]{OK: true})
	wantValue(t, start(algo.StoppedAsOptional(algo.Just(7))), algo.Optional[int]{Value: 7, OK: true})
	wantValue(t, start(algo.StoppedAsOptional(algo.JustStopped[int]())), algo.Optional[int]{})
	wantError(t, start(algo.StoppedAsOptional(algo.JustError[int](errBoom))), errBoom)
}

func TestOptionalDiscardsOnlyWhatItHolds(t *testing.T) {
	resource := new(exectest.Resource)
	exec.Discard(algo.Optional[*exectest.Resource]{Value: resource})
	wantDiscards(t, resource, 0)
	start(algo.Void(algo.StoppedAsOptional(algo.Just(resource))))
	wantDiscards(t, resource, 1)
}

func TestStoppedAsErrorChangesOnlyStopped(t *testing.T) {
	wantValue(t, start(algo.StoppedAsError(algo.Just(7), errOther)), 7)
	wantError(t, start(algo.StoppedAsError(algo.JustError[int](errBoom), errOther)), errBoom)
	wantError(t, start(algo.StoppedAsError(algo.JustStopped[int](), errOther)), errOther)
	wantPanic(t, "nil error", func() { _ = algo.StoppedAsError(algo.Just(7), nil) })
}

func TestStoppedAsAdvertisesOnlyWhatBothPathsShare(t *testing.T) {
	sch := new(exectest.ManualScheduler)
	child := &exectest.ManualSender[int]{Advertised: exec.Attributes{OnValue: sch, OnError: sch}}
	if a := exec.AttributesOf(algo.StoppedAsOptional(child)); a.OnValue != nil || a.OnError != sch {
		t.Errorf("StoppedAsOptional advertises %+v", a)
	}
	if a := exec.AttributesOf(algo.StoppedAsError(child, errBoom)); a.OnValue != sch || a.OnError != nil {
		t.Errorf("StoppedAsError advertises %+v", a)
	}
}

func TestStoppedAsFollowsTheRules(t *testing.T) {
	checkAdaptor(t, algo.StoppedAsOptional[int])
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.StoppedAsError(s, errOther) })
}

func TestStoppedAsRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.StoppedAsOptional(algo.Just(1)))
	wantRerunAllocs(t, 0, algo.StoppedAsError(algo.JustStopped[int](), errBoom))
}
