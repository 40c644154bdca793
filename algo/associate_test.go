package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestAssociateMakesJoinWaitButKeepsTheResult(t *testing.T) {
	var scope algo.Scope
	child := new(exectest.ManualSender[int])
	s := algo.Associate(child, &scope)
	first, second, joined := start(s), start(s), start(scope.Join())
	child.Next().SetError(errBoom)
	wantError(t, first, errBoom)
	wantPending(t, joined)
	child.Next().SetValue(7)
	wantValue(t, second, 7)
	wantValue(t, joined, exec.Unit{})

	wantStopped(t, start(s))
	if child.Starts() != 2 {
		t.Error("work started in a closed scope")
	}
}

func TestAssociateHearsBothStopRequests(t *testing.T) {
	var scope algo.Scope
	s := algo.Associate(new(exectest.ManualSender[int]), &scope)
	first, stop := startStoppable(s, env.Env{})
	second := start(s)
	stop.RequestStop()
	wantStopped(t, first)
	wantPending(t, second)
	wantStopped(t, exectest.Start(scope.Join(), stoppedEnv()))
	wantStopped(t, second)
}

func TestAssociateKeepsItsOwnEnvironment(t *testing.T) {
	own, scope := new(exectest.ManualScheduler), algo.NewScope(new(exectest.ManualScheduler).Env())
	r := exectest.Start(algo.Associate(algo.ReadScheduler(), scope), own.Env())
	if wantChannel(t, r, exec.Value).Value != own {
		t.Error("the child did not get its receiver's scheduler")
	}
}

func TestAssociateFollowsTheRules(t *testing.T) {
	var open, closed algo.Scope
	closed.Close()
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.Associate(s, &open) })
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.Associate(s, &closed) })
	wantValue(t, start(open.Join()), exec.Unit{})
}

func TestAssociateRunsAgainWithoutAllocating(t *testing.T) {
	wantRerunAllocs(t, 0, algo.Associate(algo.Just(1), new(algo.Scope)))
}
