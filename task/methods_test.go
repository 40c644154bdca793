package task_test

import (
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func TestOnlyTheMustMethodUnwinds(t *testing.T) {
	_, err := syncwait.SyncWait(task.Do(func(tk *task.Task) error {
		_, tried := tk.Try(algo.JustStopped[int]())
		_, awaited := tk.Await(algo.JustStopped[int]())
		if tried != exec.ErrStopped || awaited != exec.ErrStopped {
			t.Errorf("Try gave %v and Await %v", tried, awaited)
		}
		tk.Must(algo.JustError[int](errBoom))
		return errors.New("Must returned")
	}))
	wantIs(t, err, errBoom)
}

func TestATaskInAPipelineIsAwaitedOnTheSameScheduler(t *testing.T) {
	child := task.New(func(tk *task.Task) (exec.Scheduler, error) {
		task.Must(tk, algo.After(time.Microsecond))
		return tk.Scheduler(), nil
	})
	same, err := syncwait.SyncWait(task.New(func(tk *task.Task) (bool, error) {
		sch, err := tk.Await(algo.From(child))
		return sch == tk.Scheduler(), err
	}))
	if !same || err != nil {
		t.Errorf("same scheduler: %v, error: %v", same, err)
	}
}

func ExampleTask_Await() {
	fmt.Println(syncwait.SyncWait(task.New(func(t *task.Task) (int, error) {
		n, err := t.Await(algo.From(algo.Just("21")).ThenErr(strconv.Atoi))
		return 2 * n, err
	})))
	// Output: 42 <nil>
}
