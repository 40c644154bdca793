package asyncsync_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func TestGoexitInAnotherWaitersCompletionLeavesNoTaskParked(t *testing.T) {
	q := asyncsync.NewQueue[int](0)
	// This pop has lost its race and still waits, so the push refuses and completes it.
	loser := algo.UponStopped(algo.Unstoppable(q.Pop()), func() int { runtime.Goexit(); return 0 })
	exectest.Start(algo.WhenAny(loser, algo.Just(1)), env.Env{})

	_, err := syncwait.SyncWait(task.Do(func(tk *task.Task) error {
		_, err := task.Await(tk, q.Push(2))
		return err
	}))
	if !errors.Is(err, exec.ErrGoexit) {
		t.Fatalf("the task ended with %v, want its Goexit", err)
	}
	if v, err := q.TryPop(); !errors.Is(err, asyncsync.ErrEmpty) {
		t.Errorf("got %v and %v from a task that has ended", v, err)
	}
}

func TestATasksPushesServeParkedTasksAndOtherPopsInTurn(t *testing.T) {
	for capacity := range 3 {
		q := asyncsync.NewQueue[int](capacity)
		parked := task.New(func(tk *task.Task) (int, error) { return task.Await(tk, q.Pop()) })
		// Neither of these two can be given an item directly.
		connected := task.New(func(tk *task.Task) (int, error) { return task.Await(tk, algo.Tap(q.Pop(), func(int) {})) })
		racing := task.New(func(tk *task.Task) (int, error) { return task.Await(tk, algo.WhenAny(q.Pop())) })
		pusher := task.New(func(tk *task.Task) (int, error) {
			for i := range 5 {
				task.Must(tk, q.Push(i))
			}
			return q.Len(), nil
		})
		got, err := syncwait.SyncWait(algo.WhenAll(parked, connected, parked, racing, parked, pusher))
		if want := []int{0, 1, 2, 3, 4, 0}; err != nil || !slices.Equal(got, want) {
			t.Errorf("with a capacity of %d, got %v and %v, want %v", capacity, got, err, want)
		}
	}
}

func TestAStopDoesNotTakeAwayTheItemThatAParkedTaskWasGiven(t *testing.T) {
	q := asyncsync.NewQueue[int](0)
	var stop env.StopSource
	popper := task.New(func(tk *task.Task) (int, error) { return task.Await(tk, q.Pop()) })
	pusher := task.New(func(tk *task.Task) (int, error) {
		task.Must(tk, q.Push(7))
		stop.RequestStop()
		return 0, nil
	})
	if got, err := syncwait.SyncWait(algo.WhenAll(algo.StopWhen(popper, stop.Token()), pusher)); err != nil || got[0] != 7 {
		t.Errorf("got %v and %v, want the item", got, err)
	}
}
