package task

import (
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/pool"
)

// New returns a task: a sender that runs body anew at each Start, and sends
// what it returns. A panic or [runtime.Goexit] in body is sent as an error. It
// is P2300's task.
//
// The task first hops to the start scheduler of its environment, and runs and
// completes there. That hop cannot be stopped, so body always begins. With no
// scheduler in its environment, the task is like one from [NewInline].
func New[T any](body func(*Task) (T, error)) exec.Sender[T] {
	refuseNil(body == nil, "New")
	return &sender[T]{body: body}
}

// Do is like [New] for a body that has no value.
func Do(body func(*Task) error) exec.Sender[exec.Unit] {
	refuseNil(body == nil, "Do")
	return &sender[exec.Unit]{do: body}
}

// NewInline is like [New], but the task has no affinity: it begins inside Start,
// and after each await goes on wherever the awaited sender completed. Its
// scheduler is [exec.InlineScheduler].
func NewInline[T any](body func(*Task) (T, error)) exec.Sender[T] {
	refuseNil(body == nil, "NewInline")
	return &sender[T]{body: body, inline: true}
}

func refuseNil(isNil bool, call string) {
	if isNil {
		panic("task: " + call + " of a nil function")
	}
}

type sender[T any] struct {
	exec.Slot[T]
	body   func(*Task) (T, error)
	do     func(*Task) error // in place of body, to spare Do a closure
	inline bool

	env    env.Env
	loop   *loop.Loop // the scheduler's, or nil
	node   loop.Node
	result exec.Result[T]
}

func (op *sender[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &sender[T]{body: op.body, do: op.do, inline: op.inline}
		op.Bind(r)
	}
	return op
}

func (op *sender[T]) Start() {
	op.Begin()
	outer := op.Env()
	sch, ok := exec.GetStartScheduler(outer)
	if !ok || op.inline {
		sch = exec.InlineScheduler{}
	}
	op.env, op.loop = exec.WithScheduler(outer, sch).EarlierStep(), loop.Of(sch)
	outer.Claim().Keep()

	// The environment says where the task belongs, not where Start is called.
	if op.loop != nil {
		op.node.Runner = op
		if !op.loop.Post(&op.node) {
			op.SetError(backend.ErrClosed)
		}
	} else if p := pool.Of(sch); p != nil {
		if !p.Fork(op) {
			op.SetError(backend.ErrClosed)
		}
	} else {
		sch.Schedule().Connect((*launch[T])(op)).Start()
	}
}

// Run begins the task. The caller is on its scheduler.
func (op *sender[T]) Run() bool {
	fiberFor(op, op.loop).resumeHere()
	return true
}

// RunOn is Run on a pool.
func (op *sender[T]) RunOn(w *pool.Worker) { beginOnWorker(op, w, nil) }

func (op *sender[T]) environment() env.Env { return op.env }

func (op *sender[T]) Waiting() (env.Env, bool) { return op.env, true }
func (op *sender[T]) Refuse(err error)         { op.SetError(err) }

// A launch is a task as the receiver of its first hop.
type launch[T any] sender[T]

func (l *launch[T]) Env() env.Env       { return l.env.Properties() }
func (l *launch[T]) SetValue(exec.Unit) { (*sender[T])(l).Run() }

func (op *sender[T]) run(t *Task) { op.call(t, &op.result) }

func (op *sender[T]) finish() {
	result := op.result
	op.result = exec.Result[T]{}
	result.Send(op.Release())
}

// call runs the body as t, on the caller's stack. It reads only the
// description, so a task that awaits this one need not claim the slot.
func (op *sender[T]) call(t *Task, result *exec.Result[T]) {
	var (
		value    T
		err      error
		returned bool
	)
	defer func() {
		if !returned {
			err, t.unwinding = t.interrupted(recover(), nil), nil
		} else if err == nil && t.unwinding == nil && t.lost == nil {
			result.Value = value
			t.end()
			return
		}
		*result = failed(t, value, err)
	}()
	t.active = true
	if op.do != nil {
		err = op.do(t)
	} else {
		value, err = op.body(t)
	}
	returned = true
}

// failed returns the result of a body that did not simply return a value, and ends t.
func failed[T any](t *Task, value T, err error) exec.Result[T] {
	defer t.end()
	if t.unwinding != nil { // The body recovered.
		if err == nil {
			err = drop.Discard(claim.Receipt{}, value)
		}
		err, t.unwinding = t.interrupted(unwinding{}, err), nil
	}
	if t.lost != nil {
		if err == nil {
			err = drop.Discard(claim.Receipt{}, value)
		}
		err, t.lost = fault.Join(err, t.lost), nil
	}
	if err == nil {
		return exec.Result[T]{Value: value}
	}
	return fault.Outcome(value, err, t.fiber.inspect(err))
}

// end follows the last of a body's code. It also follows a Goexit, so that the parent's
// deferred calls may await.
func (t *Task) end() {
	t.active, t.stopsSeen = false, 0
	if t.parent != nil {
		t.parent.active = true
	}
	if t.name != "" {
		t.name = ""
		t.fiber.relabel()
	}
}

// interrupted returns the error of a body that was unwinding or did not return, given
// what recover gave and what it returned.
func (t *Task) interrupted(recovered any, err error) error {
	if _, ours := recovered.(unwinding); !ours {
		err = fault.Panicked(recovered)
	}
	if err != nil && t.unwinding == exec.ErrStopped { //nolint:errorlint // A bare one adds nothing.
		return err
	}
	return fault.Join(t.unwinding, err)
}

// inspect returns what err says, given why the present stop token was stopped.
func (f *fiber) inspect(err error) fault.Nature {
	return f.memo.Inspect(fault.StopOf(f.env.StopToken()), err)
}
