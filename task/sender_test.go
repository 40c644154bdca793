package task_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/pprof"
	"slices"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func TestBodyRunsAnewAtEachStartAndNotBefore(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		runs := 0
		s := task.New(func(*task.Task) (int, error) { runs++; return runs, nil })
		s.Connect(new(exectest.Receiver[int]))
		p.settle()
		p.stop.RequestStop() // The first hop cannot be stopped.
		wantResult(t, startAt(p, s), exec.Result[int]{Value: 1})
		wantResult(t, startAt(p, s), exec.Result[int]{Value: 2})
	})
}

func TestNilBodyIsRefusedWhenBuilding(t *testing.T) {
	testenv.WantPanic(t, "New of a nil function", func() { task.New[int](nil) })
	testenv.WantPanic(t, "NewInline of a nil function", func() { task.NewInline[int](nil) })
	testenv.WantPanic(t, "Do of a nil function", func() { task.Do(nil) })
}

func TestReturnedErrorIsStoppedOnlyIfItSaysNothingElse(t *testing.T) {
	for err, want := range map[error]exec.Channel{
		errBoom:                               exec.Error,
		context.Canceled:                      exec.Error,
		fmt.Errorf("%w", exec.ErrStopped):     exec.Stopped,
		errors.Join(exec.ErrStopped, errBoom): exec.Error,
	} {
		if got := syncwait.SyncWaitResult(task.Do(func(*task.Task) error { return err })); got.Channel != want {
			t.Errorf("%q gave %v", err, got.Channel)
		}
	}
}

func panicInTask() { panic("oops") }

func TestPanicSurfacesAtOnceWithItsStackAndStopsTheSibling(t *testing.T) {
	unwound := false
	sibling := task.Do(func(tk *task.Task) error {
		defer func() { unwound = true }()
		task.Must(tk, never())
		return nil
	})
	inner := task.Do(func(tk *task.Task) error { task.Must(tk, algo.After(0)); panicInTask(); return nil })
	outer := task.Do(func(tk *task.Task) error { _, err := task.Await(tk, inner); return err })
	_, err := syncwait.SyncWait(algo.WhenAll(sibling, outer))
	if p, ok := errors.AsType[*exec.PanicError](err); !ok || p.Value != "oops" || !bytes.Contains(p.Stack, []byte("panicInTask")) || !unwound {
		t.Errorf("sibling unwound: %v; error: %v", unwound, err)
	}
}

func TestReceiversPanicIsNotMistakenForTheBodys(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		r := exectest.NewReceiver[exec.Unit](p.env())
		r.OnComplete = func(exec.Result[exec.Unit]) { panic("downstream") }
		testenv.WantPanic(t, "downstream", func() {
			task.Do(func(*task.Task) error { return nil }).Connect(r).Start()
			p.settle()
		})
		wantResult(t, r, succeeded)
	})
}

func faultyCompletion(exec.Result[exec.Unit]) { panic("downstream") }

func TestReceiversPanicOnAFiberHasItsStackLogged(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	c := backend.NewTimeLoop()
	defer c.Close()
	r := exectest.NewReceiver[exec.Unit](exec.WithScheduler(env.Env{}, c.Scheduler()))
	r.OnComplete = faultyCompletion
	task.Do(func(*task.Task) error { return nil }).Connect(r).Start()
	testenv.WantPanic(t, "downstream", func() { _, _ = c.Run() })
	if !bytes.Contains(logged.Bytes(), []byte("faultyCompletion")) {
		t.Errorf("the log has no frame of the receiver: %s", &logged)
	}
}

func TestWhatFollowsANamedTaskHasTheConsumersProfilerLabels(t *testing.T) {
	var profile bytes.Buffer
	pprof.Do(t.Context(), pprof.Labels("service", "a"), func(context.Context) {
		named := task.Do(func(tk *task.Task) error { tk.SetName("b"); return nil })
		_, err := syncwait.SyncWait(algo.ThenErr(named, func(u exec.Unit) (exec.Unit, error) {
			return u, pprof.Lookup("goroutine").WriteTo(&profile, 1)
		}))
		wantIs(t, err, nil)
	})
	for stack := range bytes.SplitSeq(profile.Bytes(), []byte("\n\n")) {
		if bytes.Contains(stack, []byte("WriteTo")) && bytes.Contains(stack, []byte(`"service"`)) {
			return
		}
	}
	t.Errorf("the function ran without the label:\n%s", &profile)
}

func TestGoexitEndsItsOwnStackAndOtherTasksGoOn(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var trace []string
		gate, cleanup := new(exectest.ManualSender[exec.Unit]), new(exectest.ManualSender[exec.Unit])
		waiting := task.Do(func(tk *task.Task) error { task.Must(tk, gate); return nil })
		bystander := startAt(p, waiting)
		exiting := startAt(p, task.Do(func(tk *task.Task) error {
			defer func() { task.Must(tk, cleanup); trace = append(trace, "parent") }()
			_, err := task.Await(tk, task.Do(func(*task.Task) error {
				defer func() { trace = append(trace, "child") }()
				runtime.Goexit()
				return nil
			}))
			trace = append(trace, "went on")
			return err
		}))
		cleanup.Next().SetValue(exec.Unit{})
		p.settle()
		wantIs(t, exiting.Wait().Err, exec.ErrGoexit)
		if !slices.Equal(trace, []string{"child", "parent"}) {
			t.Errorf("got %v", trace)
		}
		later := startAt(p, waiting)
		for _, op := range gate.Pending() {
			op.SetValue(exec.Unit{})
		}
		p.settle()
		wantResult(t, bystander, succeeded)
		wantResult(t, later, succeeded)
	})
}

func TestTaskOnAClosedContextFailsInsideStart(t *testing.T) {
	c := backend.NewTimeLoop()
	if err := c.Close(); err != nil {
		t.Fatal(err)
	}
	r := exectest.Start(task.Do(func(*task.Task) error { return errBoom }), exec.WithScheduler(env.Env{}, c.Scheduler()))
	wantResult(t, r, exec.Result[exec.Unit]{Channel: exec.Error, Err: backend.ErrClosed})
}

func TestInlineTaskBeginsInsideStartAndFollowsItsAwaits(t *testing.T) {
	home, away := new(exectest.ManualScheduler), new(exectest.ManualScheduler)
	body := func(tk *task.Task) (bool, error) {
		_, err := task.Await(tk, away.Schedule())
		return away.Running() && tk.Scheduler() == exec.InlineScheduler{}, err
	}
	inline, homeless := exectest.Start(task.NewInline(body), home.Env()), exectest.Start(task.New(body), env.Env{})
	away.Run()
	wantResult(t, inline, exec.Result[bool]{Value: true})
	wantResult(t, homeless, exec.Result[bool]{Value: true})

	parent := exectest.Start(task.New(func(tk *task.Task) (bool, error) {
		return task.Must(tk, task.NewInline(body)) && home.Running(), nil
	}), home.Env())
	home.Run()
	away.Run()
	home.Run()
	wantResult(t, parent, exec.Result[bool]{Value: true})
}

func TestTasksPassTheChecker(t *testing.T) {
	testenv.NoGoroutineLeak(t)
	c, child := backend.NewTimeLoop(), new(exectest.ManualSender[int])
	awaiting := func(tk *task.Task) (int, error) { _ = tk.Context(); return task.Await(tk, child) }
	sleeping := func(tk *task.Task) (int, error) { task.Must(tk, algo.After(time.Microsecond)); return 1, nil }
	scoped := func(tk *task.Task) (int, error) {
		return 1, task.WithScope(tk, func(scope *algo.Scope) error { scope.Spawn(algo.Void(child)); return nil })
	}
	for _, o := range []exectest.Options{{}, {Scheduler: c.Scheduler(), Poll: c.Poll}, {Scheduler: exec.InlineScheduler{}}} {
		for _, build := range []func(func(*task.Task) (int, error)) exec.Sender[int]{task.New[int], task.NewInline[int]} {
			blocking := o
			blocking.Unblock = func() { child.Next().SetValue(1) }
			if err := errors.Join(
				exectest.CheckSender(build(sleeping), o),
				exectest.CheckSender(build(awaiting), blocking),
				exectest.CheckSender(build(scoped), blocking),
			); err != nil {
				t.Errorf("on %T: %v", o.Scheduler, err)
			}
		}
	}
}

type discardFunc func()

func (f discardFunc) Discard() { f() }

func TestParentCannotAwaitUntilItsChildHasWhollyEnded(t *testing.T) {
	failure := errors.New("failure")
	_, err := syncwait.SyncWait(task.New(func(parent *task.Task) (discardFunc, error) {
		return task.Await(parent, task.New(func(child *task.Task) (v discardFunc, _ error) {
			defer func() { _ = recover() }()
			v = func() { _, _ = task.Await(parent, task.Do(func(*task.Task) error { return nil })) }
			task.Must(child, algo.JustError[int](failure))
			return v, nil
		}))
	}))
	if _, refused := errors.AsType[*exec.PanicError](err); !refused || !errors.Is(err, failure) {
		t.Errorf("it gave %v, want the failure and a broken rule", err)
	}
}
