package env

import (
	"context"
	"errors"
	"time"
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

// Context returns a context that is cancelled when e's token is stopped. It
// has the values of the one given to [Env.WithContext], and its deadline too
// unless e cannot be stopped. No goroutine waits on its behalf.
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
	c := &stopContext{origin: origin}
	c.Context, c.cancel = context.WithCancelCause(context.WithoutCancel(origin))
	c.callback.Register(e.stop, c)
	return c, c.release
}

// A stopContext reports its origin's deadline but keeps no timer for it, which
// would outlive the operation. The deadline arrives as a stop request.
type stopContext struct {
	context.Context
	origin   context.Context
	cancel   context.CancelCauseFunc
	callback StopCallback
	err      error // written before cancel, read after it is seen
}

func (c *stopContext) HandleStop() {
	c.err = context.Canceled
	if errors.Is(c.origin.Err(), context.DeadlineExceeded) {
		c.err = context.DeadlineExceeded
	}
	c.cancel(context.Cause(c.origin))
}

func (c *stopContext) release() { c.callback.Unregister() }

func (c *stopContext) Deadline() (time.Time, bool) { return c.origin.Deadline() }

func (c *stopContext) Err() error {
	if c.Context.Err() == nil {
		return nil
	}
	return c.err
}
