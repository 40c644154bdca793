package algo_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
)

func ExampleJust() {
	fmt.Println(syncwait.SyncWait(algo.Just(42)))
	fmt.Println(syncwait.SyncWait(algo.JustError[int](io.EOF)))
	fmt.Println(syncwait.SyncWait(algo.JustStopped[int]()))
	// Output:
	// 42 <nil>
	// 0 EOF
	// 0 operation stopped
}

func TestJustSendsInsideStartWhateverTheTokenSays(t *testing.T) {
	for _, e := range []env.Env{{}, stoppedEnv()} {
		wantValue(t, exectest.Start(algo.Just(1), e), 1)
		wantError(t, exectest.Start(algo.JustError[int](errBoom), e), errBoom)
		wantStopped(t, exectest.Start(algo.JustStopped[int](), e))
	}
}

func TestJustPassesTheChecker(t *testing.T) {
	checkSender(t, algo.Just(1), exectest.Options{})
	checkSender(t, algo.JustError[int](errBoom), exectest.Options{})
	checkSender(t, algo.JustStopped[int](), exectest.Options{})
}
