package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestDeferCallsItsFunctionAtEachStart(t *testing.T) {
	calls := 0
	s := algo.Defer(func() exec.Sender[int] { calls++; return algo.Just(calls) })
	s.Connect(new(exectest.Receiver[int]))
	wantValue(t, start(s), 1)
	wantValue(t, exectest.Start(s, stoppedEnv()), 2)
}

func TestDeferSendsAPanicOrANilSenderAsAnError(t *testing.T) {
	wantPanicError(t, start(algo.Defer(func() exec.Sender[int] { panic("ouch") })), "ouch")
	wantChannel(t, start(algo.Defer(func() exec.Sender[int] { return nil })), exec.Error)
}

func TestDeferFollowsTheRules(t *testing.T) {
	checkAdaptor(t, func(s exec.Sender[int]) exec.Sender[int] { return algo.Defer(func() exec.Sender[int] { return s }) })
}

func TestDeferRunsAgainWithoutAllocating(t *testing.T) {
	one := algo.Just(1)
	wantRerunAllocs(t, 0, algo.Defer(func() exec.Sender[int] { return one }))
}
