package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestDematerializeUndoesMaterialize(t *testing.T) {
	for _, want := range []exec.Result[int]{{Value: 7}, {Channel: exec.Error, Err: errBoom}, {Channel: exec.Stopped}} {
		s := algo.Materialize(sendsOn(exec.InlineScheduler{}, want))
		wantValue(t, start(s), want)
		if got := wantChannel(t, start(algo.Dematerialize(s)), want.Channel); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestDematerializeRefusesAContradictoryResult(t *testing.T) {
	type result = exec.Result[*exectest.Resource]
	resource := new(exectest.Resource)
	wantError(t, start(algo.Dematerialize(algo.Just(result{Value: resource, Err: errBoom}))), errBoom)
	wantDiscards(t, resource, 1)
	wantChannel(t, start(algo.Dematerialize(algo.Just(result{Channel: exec.Error}))), exec.Error)
	wantChannel(t, start(algo.Dematerialize(algo.Just(result{Channel: 9}))), exec.Error)
}

func TestMaterializeAdvertisesOnlyWhatEveryPathShares(t *testing.T) {
	sch := new(exectest.ManualScheduler)
	partly := &exectest.ManualSender[int]{Advertised: exec.Attributes{OnValue: sch, OnError: sch}}
	if got := exec.AttributesOf(algo.Materialize(partly)).OnValue; got != nil {
		t.Errorf("Materialize advertises %v, though stopped may come from anywhere", got)
	}
	if got := exec.AttributesOf(algo.Materialize(sch.Schedule())).OnValue; got != sch {
		t.Errorf("Materialize advertises %v, want its child's scheduler", got)
	}
	results := &exectest.ManualSender[exec.Result[int]]{Advertised: exec.Attributes{OnError: sch, OnStopped: sch}}
	if got := exec.AttributesOf(algo.Dematerialize(results)); got != (exec.Attributes{}) {
		t.Errorf("Dematerialize advertises %+v, though a result may come from anywhere", got)
	}
}

func TestMaterializeFollowsTheRules(t *testing.T) {
	checkAdaptor(t, algo.Materialize[int])
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.Dematerialize(algo.Materialize(s)) })
}

func TestMaterializeRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.Dematerialize(algo.Materialize(algo.Just(1))))
}
