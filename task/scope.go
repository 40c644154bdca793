package task

import (
	"context"
	"errors"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
)

// WithScope calls body with a new scope, and returns only when everything
// spawned in it has ended. The work has t's environment, so spawned tasks run
// on t's scheduler.
//
// The scope is stopped if t is, if body fails or unwinds, or if spawned work
// fails. Such a failure also stops what body awaits, which may be waiting for
// that very work. To let the rest carry on instead, set the scope's OnError.
//
// WithScope returns the errors of body, a panic included, and of the work. If
// there are none and a stop request cut either short, the task unwinds, as it
// does in [Await].
func WithScope(t *Task, body func(*algo.Scope) error) (err error) {
	refuseNil(body == nil, "WithScope")
	t.mustBeActive()
	n := openNursery(t)
	returned := false
	defer func() {
		if !returned {
			err = t.interrupted(recover())
		}
		err = n.close(err)
	}()
	err = body(n.scope)
	returned = true
	return err
}

// A nursery is the state of one WithScope. While it is open, the task's stop
// token is the nursery's.
type nursery struct {
	scope    *algo.Scope
	stop     env.StopSource
	unlink   func() bool
	failures []error // written by OnError, read after Join

	task     *Task
	saved    Task // as it was, for its context and whether it was unwinding
	outerEnv env.Env
}

func openNursery(t *Task) *nursery {
	outer := t.fiber.env
	n := &nursery{scope: algo.NewScope(outer), task: t, saved: *t, outerEnv: outer}
	n.scope.OnError = func(err error) {
		n.failures = append(n.failures, err)
		n.requestStop()
	}
	n.unlink = outer.StopToken().OnStop(n.requestStop)
	t.fiber.env = outer.WithStopToken(n.stop.Token())
	t.ctx, t.releaseCtx, t.unwinding = nil, nil, false
	return n
}

func (n *nursery) requestStop() {
	n.stop.RequestStop()
	n.scope.RequestStop()
}

// close joins the work, given how the body ended.
func (n *nursery) close(bodyErr error) error {
	t := n.task
	unwound := t.unwinding
	if !fault.IsStopped(bodyErr) && fault.Outcome(t.ctx, exec.Unit{}, bodyErr).Channel == exec.Stopped {
		bodyErr = exec.ErrStopped // Outside, nothing would know this context's error.
	}
	onlyStopped := fault.IsStopped(bodyErr) || n.stop.Token().StopRequested() && fault.Only(bodyErr, context.Canceled)
	t.dropContext()
	t.fiber.env = n.outerEnv
	t.ctx, t.releaseCtx, t.unwinding = n.saved.ctx, n.saved.releaseCtx, n.saved.unwinding

	if unwound || bodyErr != nil {
		n.scope.RequestStop()
	}
	_, joinErr := Try(t, n.scope.Join())
	cutShort := fault.IsStopped(joinErr)
	n.unlink()

	failures := n.failures
	if joinErr != nil && !cutShort {
		failures = append(failures, joinErr)
	}
	// A stop that a failure caused is no news beside that failure.
	if bodyErr != nil && (!onlyStopped || len(failures) == 0 && !unwound) {
		failures = append([]error{bodyErr}, failures...)
	}
	switch {
	case len(failures) == 1:
		return failures[0]
	case len(failures) == 0 && (unwound || cutShort):
		t.unwind()
	}
	return errors.Join(failures...)
}
