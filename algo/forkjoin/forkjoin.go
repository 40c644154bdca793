// Package forkjoin runs divide-and-conquer algorithms in parallel, as plain recursive
// functions.
//
// [Run] makes a sender of such a function, and [Join] makes its two recursive calls. A
// fork costs little more than a call unless an idle worker takes it, so the pieces may
// be tiny. The functions compute: they cannot await, and should not block.
//
// The first failure stops the whole run, as a stop request does. From then on each Join
// returns [exec.ErrStopped] and calls nothing, so the recursion unwinds through its
// ordinary checks of err.
package forkjoin

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
)

// Run hops to sch, calls f with arg, and sends what it returns. The forks of f run in
// parallel if sch is a pool's, or has a method Parallelism() int, and otherwise in order.
//
// Run completes on sch, once every call has returned. It sends the first failure, and every
// panic or [runtime.Goexit], even if a function ignored the error. If a stop request made
// a Join return early, it completes stopped. Either way f's value is discarded. If the
// hop is stopped or fails, so is Run, and f is not called.
func Run[A, R any](sch exec.Scheduler, f func(*Handle, A) (R, error), arg A) exec.Sender[R] {
	if sch == nil || f == nil {
		panic("forkjoin: Run with a nil scheduler or function")
	}
	return &run[A, R]{scheduler: sch, f: f, arg: arg}
}

type run[A, R any] struct {
	exec.Slot[R]
	scheduler exec.Scheduler
	f         func(*Handle, A) (R, error)
	arg       A

	root call[A, R]
}

func (op *run[A, R]) Connect(r exec.Receiver[R]) exec.Operation {
	if !op.Claim(r) {
		op = &run[A, R]{scheduler: op.scheduler, f: op.f, arg: op.arg}
		op.Bind(r)
	}
	return op
}

func (op *run[A, R]) Start() {
	op.Begin()
	op.scheduler.Schedule().Connect((*arrival[A, R])(op)).Start()
}

// An arrival is a run as the receiver of its hop.
type arrival[A, R any] run[A, R]

func (a *arrival[A, R]) Env() env.Env { return a.Slot.Env().EarlierStep() }

func (a *arrival[A, R]) SetValue(exec.Unit) {
	op := (*run[A, R])(a)
	e := op.Env()
	e.Claim().Keep()
	t := newTeam(op.scheduler, exec.WithScheduler(e.WithClaim(env.Claim{}), op.scheduler), op.finish)
	op.root.f, op.root.arg = op.f, op.arg
	t.lead(&op.root)
}

func (op *run[A, R]) finish(t *team) {
	value, err := op.root.take()
	if err == nil && len(t.failures) == 0 && !t.cutShort.Load() {
		op.SetValue(value)
		return
	}
	var errs []error
	if err == nil {
		t.record(drop.Discard(claim.Receipt{}, value))
	} else if t.inspect(err) != 0 {
		errs = append(errs, err) // It has what the callers added to a failure.
	}
	for _, failure := range t.failures {
		if !errors.Is(err, failure) {
			errs = append(errs, failure)
		}
	}
	fault.Failure[R](fault.Join(errs...)).Send(op.Release())
}
