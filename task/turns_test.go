package task_test

import (
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func TestTasksThatWakeEachOtherResumeInThatOrder(t *testing.T) {
	queues := make([]*asyncsync.Queue[int], 4)
	for i := range queues {
		queues[i] = asyncsync.NewQueue[int](1)
	}
	var order []int
	waiter := func(i int) exec.Sender[exec.Unit] {
		return task.Do(func(tk *task.Task) error {
			task.Must(tk, queues[i].Pop())
			order = append(order, i)
			return nil
		})
	}
	// The last waiter is the one that finds the waker next, and so runs it.
	waker := task.Do(func(tk *task.Task) error {
		task.Must(tk, tk.Scheduler().Schedule())
		task.Must(tk, queues[2].Push(0))
		wantIs(t, queues[0].TryPush(0), nil) // This one goes by the loop's inbox.
		task.Must(tk, queues[3].Push(0))
		task.Must(tk, queues[1].Push(0))
		return nil
	})
	_, err := syncwait.SyncWait(algo.WhenAll(waker, waiter(0), waiter(1), waiter(2), waiter(3)))
	if want := []int{2, 0, 3, 1}; err != nil || !slices.Equal(order, want) {
		t.Errorf("got %v and %v, want %v", order, err, want)
	}
}

func TestTasksThatOnlyWakeEachOtherLetATimerFire(t *testing.T) {
	there, back := asyncsync.NewQueue[int](0), asyncsync.NewQueue[int](0)
	bounce := func(from, to *asyncsync.Queue[int]) exec.Sender[exec.Unit] {
		return task.Do(func(tk *task.Task) error {
			for {
				task.Must(tk, to.Push(task.Must(tk, from.Pop())))
			}
		})
	}
	_, err := syncwait.SyncWait(algo.Timeout(algo.WhenAll(bounce(there, back), bounce(back, there), there.Push(1)), time.Millisecond))
	wantIs(t, err, exec.ErrDeadline)
}

func TestGoexitInATaskSparesTheOneThatRanIt(t *testing.T) {
	testenv.NoGoroutineLeak(t)
	var lock asyncsync.Mutex
	held, _ := lock.TryLock()
	exits := task.New(func(tk *task.Task) (int, error) {
		task.Must(tk, tk.Scheduler().Schedule())
		defer held.Unlock()
		runtime.Goexit()
		return 0, nil
	})
	waits := task.New(func(tk *task.Task) (int, error) {
		task.Must(tk, lock.Lock()).Unlock()
		return 1, nil
	})
	results, err := syncwait.SyncWait(algo.WhenAllResults(exits, waits))
	if err != nil || !errors.Is(results[0].Err, exec.ErrGoexit) || results[1].Value != 1 {
		t.Errorf("got %+v, %v", results, err)
	}
}

func TestTaskThatHasWaitedForAQueueLeavesNoStopCallback(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		queues := []*asyncsync.Queue[int]{asyncsync.NewQueue[int](0), asyncsync.NewQueue[int](0)}
		turns := []int{0, 0, 1, 0}
		r := startAt(p, task.New(func(tk *task.Task) (sum int, _ error) {
			for _, i := range turns {
				sum += task.Must(tk, queues[i].Pop())
			}
			return sum, nil
		}))
		for _, i := range turns {
			wantIs(t, queues[i].TryPush(i+1), nil)
			p.settle()
		}
		wantResult(t, r, exec.Result[int]{Value: 5})
		if left := p.stop.Callbacks(); left != 0 {
			t.Errorf("%d callbacks are left", left)
		}
	})
}

func TestTaskOnAPoolIsNotHeldUpByOneThatItDoesNotAwait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := backend.NewPool(2)
		defer p.Close()
		resumed := make(chan struct{})
		blocker := algo.Void(algo.WhenAll(task.Do(func(*task.Task) error {
			<-resumed
			return nil
		})))
		parent := task.Do(func(tk *task.Task) error {
			return task.WithScope(tk, func(scope *algo.Scope) error {
				defer close(resumed)
				scope.Spawn(blocker)
				return task.Sleep(tk, time.Second)
			})
		})
		_, err := syncwait.SyncWait(algo.StartsOn(p.Scheduler(), algo.WhenAll(parent)))
		wantIs(t, err, nil)
	})
}

func TestTaskThatAwaitsOneWrappedTaskAfterAnotherLetsATimerFire(t *testing.T) {
	_, err := syncwait.SyncWait(algo.Timeout(task.Do(func(tk *task.Task) error {
		for {
			task.Must(tk, algo.Void(relay(algo.Just(1))))
		}
	}), time.Millisecond))
	wantIs(t, err, exec.ErrDeadline)
}
