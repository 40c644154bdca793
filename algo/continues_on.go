package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// ContinuesOn carries s's completion, on any channel, to sch and delivers it
// there. The hop is skipped if s advertises that it is there already.
//
// The hop is a cancellation point for a result that costs nothing to drop: if it is
// stopped, that is discarded. It is not one for what was taken from somewhere, for the
// result of I/O, [Go] or a task, for the failure of a scope or a cleanup, or for a panic or
// a report of progress. If the hop fails, its error is sent. It is P2300's continues_on.
func ContinuesOn[T any](s exec.Sender[T], sch exec.Scheduler) exec.Sender[T] {
	refuseNil(s == nil, "ContinuesOn", "sender")
	refuseNil(sch == nil, "ContinuesOn", "scheduler")
	return &continuesOn[T]{child: s, fixed: sch}
}

// Affine carries s's completion to the start scheduler of its environment, as a
// task does after each await. A stop request reaches s but not the hop, and if
// the hop fails or there is no scheduler, the completion is delivered where it
// is. It is P2300's affine.
func Affine[T any](s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "Affine", "sender")
	return &continuesOn[T]{child: s, shielded: true, cleanup: where.IsCleanup(s)}
}

type continuesOn[T any] struct {
	watched[T]
	child    exec.Sender[T]
	fixed    exec.Scheduler // if nil, the environment's start scheduler applies
	shielded bool
	cleanup  bool // asked once, or each link of a long chain would walk all the others

	matters bool // result must not be dropped
	result  exec.Result[T]
	hop     exec.Sender[exec.Unit] // kept for as long as its scheduler is sure to be the same
}

func (op *continuesOn[T]) Attributes() exec.Attributes {
	if op.fixed == nil {
		return exec.Attributes{Cleanup: op.cleanup}
	}
	// The child's error and stopped arrive by the hop's value, and a value that cannot
	// be dropped turns the hop's stop into an error.
	a := exec.AttributesOf(op.fixed.Schedule())
	a.OnValue, a.OnStopped = op.fixed, common(op.fixed, a.OnStopped)
	a.OnError = common(a.OnStopped, a.OnError)
	return a
}

func (op *continuesOn[T]) ValueScheduler(where.Query) exec.Scheduler { return op.fixed }

func (op *continuesOn[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &continuesOn[T]{child: op.child, fixed: op.fixed, shielded: op.shielded}
		op.Bind(r)
	}
	return op
}

func (op *continuesOn[T]) Start() {
	inline.Do(func() {
		before := op.env.Properties()
		op.begin()
		if op.hop != nil && op.fixed == nil && op.env.Properties() != before {
			op.hop = nil
		}
		op.child.Connect(op).Start()
	})
}

func (op *continuesOn[T]) SetValue(v T)       { inline.Do(func() { op.carry(exec.Result[T]{Value: v}) }) }
func (op *continuesOn[T]) SetError(err error) { op.carry(failure[T](err)) }
func (op *continuesOn[T]) SetStopped()        { op.carry(failure[T](nil)) }

func (op *continuesOn[T]) carry(result exec.Result[T]) {
	target := op.fixed
	if target == nil {
		target, _ = exec.GetStartScheduler(op.env)
	}
	op.matters = op.shielded || op.watch.Kept() ||
		result.Err != nil && fault.Stop{}.Inspect(result.Err)&(fault.Progress|fault.Critical) != 0
	if op.matters {
		op.env = op.env.Shielded()
	}
	// A hop that might be cancelled is taken, so skipping changes no result.
	if target == nil || where.Completes(op.child, result.Channel) == target && !op.env.StopToken().StopRequested() {
		op.passOn(op.watch.Close(), result)
		return
	}
	if op.hop == nil {
		op.hop = target.Schedule()
	}
	op.result = result
	op.hop.Connect((*resultHop[T])(op)).Start()
}

// A resultHop is a continuesOn as the receiver of its hop. What a hop does or takes must not
// count as the result's, or it would reopen a race that the child has won.
type resultHop[T any] continuesOn[T]

func (h *resultHop[T]) Env() env.Env       { return h.env.EarlierStep() }
func (h *resultHop[T]) SetValue(exec.Unit) { inline.Do(func() { h.passOn(h.watch.Close(), h.take()) }) }
func (h *resultHop[T]) SetStopped()        { h.SetError(nil) }

func (h *resultHop[T]) SetError(err error) {
	switch result := h.take(); {
	case h.matters && h.fixed == nil: // No place has been promised.
		h.passOn(h.watch.Close(), result)
	case h.matters:
		h.failInstead(h.watch.Close(), result, fault.Join(err, result.Err))
	default:
		h.failInstead(h.watch.Close(), result, err)
	}
}

func (h *resultHop[T]) take() exec.Result[T] {
	result := h.result
	h.result = exec.Result[T]{}
	return result
}
