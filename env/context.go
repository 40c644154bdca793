package env

import (
	"context"
	"errors"
	"sync/atomic"
)

var contextKey = NewKey[context.Context]("context")

// StopTokenFrom returns a token that stops when ctx is done. No goroutine
// waits on its behalf. Calling release ends the link.
func StopTokenFrom(ctx context.Context) (token StopToken, release func()) {
	if ctx.Done() == nil {
		return StopToken{}, func() {}
	}
	source := new(StopSource)
	if ctx.Err() != nil {
		// AfterFunc would get there too, but on another goroutine and later.
		source.RequestStop()
		return source.Token(), func() {}
	}
	stop := context.AfterFunc(ctx, func() { source.RequestStop() })
	return source.Token(), func() { stop() }
}

// WithContext returns e with its stop token replaced by one that stops when
// ctx is done, and with ctx's values and deadline kept for [Env.Context].
// Calling release ends the link.
func (e Env) WithContext(ctx context.Context) (linked Env, release func()) {
	token, release := StopTokenFrom(ctx)
	return contextKey.With(e, ctx).WithStopToken(token), release
}

// Shielded returns e with a token that never stops, and without the deadline of
// the context given to [Env.WithContext]. It is the environment for cleanup,
// which must be able to run after that deadline.
func (e Env) Shielded() Env {
	if origin, ok := contextKey.Get(e); ok && origin.Done() != nil {
		e = contextKey.With(e, context.WithoutCancel(origin))
	}
	return e.WithStopToken(StopToken{})
}

// Context returns a context that is cancelled when e's token is stopped. It
// has the values of the one given to [Env.WithContext], and its deadline too
// unless e is shielded or cannot be stopped. No goroutine waits on its behalf.
//
// Calling release ends the link and leaves the context as it is: a live one
// stays live. It must be called before e's operation completes.
func (e Env) Context() (ctx context.Context, release func()) {
	origin, ok := contextKey.Get(e)
	if !ok {
		origin = context.Background()
	}
	if !e.stop.StopPossible() {
		return context.WithoutCancel(origin), func() {}
	}
	trigger := &stopTrigger{Context: origin, done: make(chan struct{})}
	ctx, trigger.cancel = context.WithCancel(trigger)
	trigger.callback.Register(e.stop, trigger)
	return ctx, trigger.release
}

// A stopTrigger is the parent of one standard context, which it cancels on a
// stop request. Only a parent can choose the error, and so have that context
// and all that derive from it report a deadline as one.
//
// It has its origin's values, cause and deadline. It keeps no timer, which would
// outlive the operation: the deadline arrives as a stop request.
type stopTrigger struct {
	context.Context
	callback StopCallback
	released atomic.Bool
	done     chan struct{}
	err      error  // written before done is closed, read after
	notify   func() // cancels the child with err

	cancel context.CancelFunc // unused: the child holds nothing, and must stay live
}

// AfterFunc is how package context attaches the child without a goroutine.
func (c *stopTrigger) AfterFunc(f func()) (stop func() bool) {
	c.notify = f
	return func() bool { return false }
}

func (c *stopTrigger) HandleStop() {
	c.err = context.Canceled
	if errors.Is(c.Context.Err(), context.DeadlineExceeded) {
		c.err = context.DeadlineExceeded
	}
	close(c.done)
	c.notify()
}

func (c *stopTrigger) release() {
	if !c.released.Swap(true) {
		c.callback.Unregister()
	}
}

func (c *stopTrigger) Done() <-chan struct{} { return c.done }

func (c *stopTrigger) Err() error {
	select {
	case <-c.done:
		return c.err
	default:
		return nil
	}
}
