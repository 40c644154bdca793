package asyncsync_test

import (
	"errors"
	"runtime"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

// untilExit returns when f has ended its goroutine.
func untilExit(f func()) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		f()
	}()
	<-ended
}

func TestGoexitInOneForwardLeavesTheOthersTheirItems(t *testing.T) {
	b := asyncsync.NewBroadcast[int](1)
	got := 0
	first := start(asyncsync.Forward(b.Subscribe(), func(items []int) exec.Sender[int] {
		got += items[0]
		return algo.Just(0)
	}))
	second := start(asyncsync.Forward(b.Subscribe(), func([]int) exec.Sender[int] {
		runtime.Goexit()
		return nil
	}))
	untilExit(func() { _ = b.Publish(7) })
	b.Close()
	if result, _ := second.Result(); got != 7 || !first.Completed() || !errors.Is(result.Err, exec.ErrGoexit) {
		t.Errorf("the first had %d and has ended: %v; the second gave %v", got, first.Completed(), result)
	}
}

// fullQueue holds 1, and has a push of 2 waiting whose completion ends the goroutine.
func fullQueue() *asyncsync.Queue[int] {
	q := asyncsync.NewQueue[int](1)
	start(q.Push(1))
	start(algo.Tap(q.Push(2), func(exec.Unit) { runtime.Goexit() }))
	return q
}

func TestGoexitInAPushThatAPopLetsInLosesNoItem(t *testing.T) {
	q := fullQueue()
	untilExit(func() { _, _ = q.TryPop() })
	if v, err := q.TryPop(); v != 1 || q.Len() != 1 {
		t.Errorf("after TryPop the next is %d, %v, and %d more", v, err, q.Len())
	}

	q = fullQueue()
	selected := exectest.NewReceiver[int](env.Env{})
	untilExit(algo.Select(q.Pop()).Connect(selected).Start)
	if result, _ := selected.Result(); result.Value != 1 || q.Len() != 1 {
		t.Errorf("Select gave %v, and left %d", result, q.Len())
	}
}

func TestGoexitInAReadyArmIsTheResultOfSelect(t *testing.T) {
	q := asyncsync.NewQueue[int](1)
	start(q.Push(1))
	selected := exectest.NewReceiver[int](env.Env{})
	untilExit(algo.Select(algo.Then(q.Pop(), func(int) int { runtime.Goexit(); return 0 })).Connect(selected).Start)
	if result, _ := selected.Result(); !errors.Is(result.Err, exec.ErrGoexit) {
		t.Errorf("Select gave %v", result)
	}
}
