package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestWaitStopSendsAValueOnceItsTokenIsStopped(t *testing.T) {
	var source env.StopSource
	wait := algo.Then(algo.WaitStop(source.Token()), func(exec.Unit) bool { return source.Token().StopRequested() })
	early := start(wait)
	source.RequestStop()
	wantValue(t, early, true)
	wantValue(t, start(wait), true)
}

func TestWaitStopIsStoppedByItsEnvironment(t *testing.T) {
	var watched, own env.StopSource
	r := exectest.Start(algo.WaitStop(watched.Token()), env.Env{}.WithStopToken(own.Token()))
	own.RequestStop()
	watched.RequestStop()
	if got := r.Wait(); got.Channel != exec.Stopped {
		t.Errorf("got %+v, want stopped", got)
	}
}
