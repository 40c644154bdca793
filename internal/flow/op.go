package flow

import (
	"context"
	"errors"
	_ "sync/atomic" // for inlining: see package lockfree/atomic

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/where"
)

var errNilSender = errors.New("a function returned a nil sender for an item")

// The values of operation.state. Of the completion and the return from Start, the
// second has the driver handle the completion.
const (
	completed = iota
	starting
	pending
	abandoned // Start panicked, and no one waits
)

// An operation is the part of an [Op] that has no type.
//
// Each has a stop source of its own, unless its scope has one to share. Either is allocated
// apart, so that a token which is kept does not keep the run and its input.
type operation struct {
	scope    *Scope // from Start until it has finished
	done     event
	place    list.Link[*operation]
	link     *env.StopLink // own, or the scope's
	own      *env.StopLink // made on demand
	watch    drop.Watch
	env      env.Env
	state    atomic.Uint32
	finished bool
	onLoop   bool // its value will come on the run's loop; known only if that is of use

	Owner OpOwner // or nil
}

// An OpOwner is told by the driver when the result of its [Op] is there.
type OpOwner interface{ OpFinished() }

// An Op runs one sender after another for a stage. The zero value is ready.
type Op[T any] struct {
	operation
	result exec.Result[T]
}

// Start runs sender in s. It may have finished by the time that Start returns.
func (o *Op[T]) Start(s *Scope, sender exec.Sender[T]) {
	r := s.run
	o.scope, o.place.Item, o.done.handler = s, &o.operation, &o.operation
	o.link = s.shared
	if o.link == nil {
		if o.own == nil {
			o.own = new(env.StopLink)
		}
		o.link = o.own
		o.own.Open(r.token)
	}
	o.env = o.watch.OpenOwner(r.env.WithStopToken(o.link.Source().Token()))
	s.running.Push(&o.place)
	if s.halted {
		o.signal(s.stop)
	}
	o.onLoop = !r.affine && r.loop != nil && where.Value(sender) == r.loop.Scheduler()
	o.state.Store(starting)
	r.starting = &o.operation
	if sender == nil {
		(*receiver[T])(o).SetError(errNilSender)
	} else {
		sender.Connect((*receiver[T])(o)).Start()
	}
	r.starting = nil
	if o.state.Load() == completed || !o.state.CompareAndSwap(starting, pending) {
		s.Spend()
		o.handle()
	}
}

// startCutShort follows a Start that did not return. A completion is sure to come only
// if the sender has taken a Goexit for its failure.
func (o *operation) startCutShort(willComplete bool) {
	switch {
	case willComplete && o.state.CompareAndSwap(starting, pending):
	case !willComplete && o.state.CompareAndSwap(starting, abandoned):
		o.leave()
	default:
		o.scope.run.inbox.post(&o.done)
	}
}

func (o *operation) leave() {
	o.scope.running.Remove(&o.place)
	o.scope = nil
	if o.link == o.own {
		o.own.Close()
	}
}

func (o *operation) handle() {
	o.leave()
	o.finished = true
	if o.Owner != nil {
		o.Owner.OpFinished()
	}
}

func (o *operation) requestStop(stop fault.Stop) {
	if o.state.Load() != completed {
		o.signal(stop)
	}
}

func (o *operation) signal(stop fault.Stop) {
	if stop.Err == context.DeadlineExceeded { //nolint:errorlint // One of two.
		o.link.Source().Expire()
	} else {
		o.link.Source().RequestStopCause(stop.Cause)
	}
}

// Running reports whether a sender has been started and has not finished.
func (o *operation) Running() bool { return o.scope != nil }

// Finished reports whether there is a result to take.
func (o *operation) Finished() bool { return o.finished }

// Err returns the error of the result that has finished, or [exec.ErrStopped].
func (o *Op[T]) Err() error {
	_, err := o.result.Get()
	return err
}

// Take returns the result that has finished, and forgets it.
func (o *Op[T]) Take() (Item[T], error) {
	v, err := o.result.Get()
	o.result, o.finished = exec.Result[T]{}, false
	if receipt := o.watch.Close(); err == nil {
		return Item[T]{v, receiptOf(receipt)}, nil
	}
	return Item[T]{}, err
}

// Drop implements [Holder].
func (o *Op[T]) Drop(s *Scope) {
	if !o.finished {
		return
	}
	if item, err := o.Take(); err != nil {
		s.Note(err)
	} else {
		s.Lose(Abandon(item))
	}
}

type receiver[T any] Op[T]

func (r *receiver[T]) Env() env.Env       { return r.env }
func (r *receiver[T]) SetValue(v T)       { r.complete(exec.Result[T]{Value: v}) }
func (r *receiver[T]) SetError(err error) { r.complete(exec.Result[T]{Channel: exec.Error, Err: err}) }
func (r *receiver[T]) SetStopped()        { r.complete(exec.Result[T]{Channel: exec.Stopped}) }

func (r *receiver[T]) complete(result exec.Result[T]) {
	r.result = result
	switch r.state.Swap(completed) {
	case pending:
		run, onLoop := r.scope.run, r.onLoop && result.Channel == exec.Value
		if run.inbox.post(&r.done) {
			run.wake(onLoop)
		}
	case completed:
		panic("stream: broken rule: exactly one completion follows each Start")
	}
}
