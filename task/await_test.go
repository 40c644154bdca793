package task_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func TestAwaitAndTryPassOnEveryChannel(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		child := new(exectest.ManualSender[int])
		trying := task.New(func(tk *task.Task) (int, error) { return task.Try(tk, relay(child)) })
		for _, s := range []exec.Sender[int]{relay(child), relay(relay(child)), trying} {
			for _, want := range outcomes {
				r := startAt(p, s)
				child.Next().Complete(want)
				p.settle()
				wantResult(t, r, want)
			}
		}
	})
}

func TestTryReturnsOnStoppedAndTheTaskMayStillSucceed(t *testing.T) {
	runTask(t, func(tk *task.Task) {
		for _, s := range []exec.Sender[int]{algo.JustStopped[int](), relay(algo.JustStopped[int]())} {
			_, err := task.Try(tk, s)
			wantIs(t, err, exec.ErrStopped)
		}
	})
}

func TestAwaitOfNilSaysSo(t *testing.T) {
	err := taskError(func(tk *task.Task) error { _, err := task.Await[int](tk, nil); return err })
	if err == nil || !strings.Contains(err.Error(), "task: await of a nil sender") {
		t.Errorf("got %v", err)
	}
}

func TestTaskCompletesStoppedEvenIfARecoverIntervenes(t *testing.T) {
	resource := new(exectest.Resource)
	result := syncwait.SyncWaitResult(task.New(func(tk *task.Task) (*exectest.Resource, error) {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "after Must") {
					t.Errorf("recovered %q", got)
				}
			}()
			task.Must(tk, algo.JustStopped[int]())
		}()
		return resource, nil
	}))
	if result.Channel != exec.Stopped || resource.Discards() != 1 {
		t.Errorf("got %+v, with %d discards", result, resource.Discards())
	}
}

func TestPanicWhileUnwindingIsNotLost(t *testing.T) {
	wantIs(t, taskError(func(tk *task.Task) error {
		defer func() { panic(errBoom) }()
		task.Must(tk, algo.JustStopped[int]())
		return nil
	}), errBoom)
}

func TestAwaitingWithAnotherTasksHandlePanicsWithTheRule(t *testing.T) {
	const rule = "awaits only with its own *Task"
	var ended *task.Task
	runTask(t, func(parent *task.Task) {
		ended = parent
		child := task.Do(func(*task.Task) error { _ = task.Sleep(parent, 0); return nil })
		for _, s := range []exec.Sender[exec.Unit]{child, algo.Unstoppable(child)} {
			if _, err := task.Await(parent, s); err == nil || !strings.Contains(err.Error(), rule) {
				t.Errorf("got %v", err)
			}
		}
	})
	testenv.WantPanic(t, rule, func() { task.Must(ended, algo.Just(1)) })
}

// A twice completes its receiver two times inside Start.
type twice struct{ receiver exec.Receiver[int] }

func (twice) Connect(r exec.Receiver[int]) exec.Operation { return twice{r} }
func (op twice) Start()                                   { op.receiver.SetValue(1); op.receiver.SetValue(2) }

func TestSecondCompletionOfAnAwaitPanicsWithTheRule(t *testing.T) {
	if _, err := syncwait.SyncWait(relay(twice{})); err == nil || !strings.Contains(err.Error(), "exactly one completion") {
		t.Errorf("got %v", err)
	}
}

func TestTenMillionInlineAwaitsUseConstantStack(t *testing.T) {
	rounds, one := testenv.Scale(10_000_000, 20_000), algo.Just(1)
	var depths []int
	depth := algo.Then(one, func(int) int { return testenv.StackDepth() })
	runTask(t, func(tk *task.Task) {
		before, sum := testenv.LiveHeap(), 0
		depths = append(depths, task.Must(tk, depth))
		for range rounds {
			sum += task.Must(tk, one)
		}
		depths = append(depths, task.Must(tk, depth))
		if grown := testenv.LiveHeap() - before; sum != rounds || depths[0] != depths[1] || grown > 1<<20 {
			t.Errorf("after %d rounds the depths were %v, and the heap grew by %d bytes", sum, depths, grown)
		}
	})
}

func TestStoppedTasksUnwindOnceAndLeaveNoGoroutine(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		n, deferred, wentOn := testenv.Scale(10_000, 200), 0, 0
		parked := task.Do(func(tk *task.Task) error {
			defer func() { deferred++ }()
			task.Must(tk, never())
			wentOn++
			return nil
		})
		r := startAt(p, algo.Void(algo.WhenAll(slices.Repeat([]exec.Sender[exec.Unit]{parked}, n)...)))
		p.stop.RequestStop()
		p.settle()
		wantResult(t, r, stopped)
		if deferred != n || wentOn != 0 {
			t.Errorf("of %d tasks, %d ran their defers and %d went on", n, deferred, wentOn)
		}
	})
}

func TestStopUnwindsAGeneratorHalfway(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		ended := 0
		r := startAt(p, task.Do(func(tk *task.Task) error {
			generator := func(yield func(int) bool) {
				defer func() { ended++ }()
				for yield(task.Must(tk, algo.Just(1))) {
					t.Error("the generator went on")
				}
			}
			for range generator {
				break
			}
			for range generator {
				task.Must(tk, never())
			}
			return nil
		}))
		p.stop.RequestStop()
		p.settle()
		wantResult(t, r, stopped)
		if ended != 2 {
			t.Errorf("%d generators ended", ended)
		}
	})
}

func TestShieldedCleanupFinishesInReverseBeforeTheCompletion(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var order []int
		write := new(exectest.ManualSender[exec.Unit])
		r := startAt(p, task.Do(func(tk *task.Task) error {
			for i := range 3 {
				defer func() { task.Must(tk, algo.Unstoppable(write)); order = append(order, i) }()
			}
			task.Must(tk, never())
			return nil
		}))
		p.stop.RequestStop()
		for range 3 {
			p.settle()
			if r.Completed() {
				t.Fatal("completed before its cleanup")
			}
			write.Next().SetValue(exec.Unit{})
		}
		p.settle()
		wantResult(t, r, stopped)
		if !slices.Equal(order, []int{2, 1, 0}) {
			t.Errorf("got %v", order)
		}
	})
}

func TestContextsOwnStopStillCancelsShieldedCleanup(t *testing.T) {
	c := backend.NewTimeLoop()
	_, err := syncwait.Drive(c, task.Do(func(tk *task.Task) error {
		defer func() { task.Must(tk, algo.Unstoppable(algo.After(time.Hour))) }()
		c.RequestStop()
		task.Must(tk, algo.After(time.Hour))
		return nil
	}))
	wantIs(t, err, exec.ErrStopped)
}

func TestAwaitsAllocateNothing(t *testing.T) {
	for name, build := range map[string]func(exec.Scheduler) exec.Sender[exec.Unit]{
		"ReusedSender": func(exec.Scheduler) exec.Sender[exec.Unit] { return algo.Void(algo.Just(1)) },
		"ChildTask":    func(sch exec.Scheduler) exec.Sender[exec.Unit] { return relay(relay(sch.Schedule())) },
		"Hop":          exec.Scheduler.Schedule,
		"WrappedTask":  func(sch exec.Scheduler) exec.Sender[exec.Unit] { return algo.Timeout(relay(sch.Schedule()), time.Hour) },
		"Sleep": func(exec.Scheduler) exec.Sender[exec.Unit] {
			return task.Do(func(tk *task.Task) error { return errors.Join(task.Sleep(tk, 0), task.Sleep(tk, 1)) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			if testenv.Race {
				t.Skip("allocations are not counted under the race detector")
			}
			runTask(t, func(tk *task.Task) {
				s := build(tk.Scheduler())
				testenv.WantAllocs(t, 0, func() { task.Must(tk, s) })
			})
		})
	}
}
