package env

import (
	"context"
	"time"
)

// A stopReason is what a context would report of a stop.
type stopReason struct {
	err       error // context.Canceled or context.DeadlineExceeded
	cause     error
	inherited bool // from a context
}

var (
	cancelled       = stopReason{err: context.Canceled, cause: context.Canceled}
	callerCancelled = stopReason{err: context.Canceled, cause: context.Canceled, inherited: true}
	expired         = stopReason{err: context.DeadlineExceeded, cause: context.DeadlineExceeded}
)

// reasonOf returns the reason of a context that is done.
func reasonOf(ctx context.Context) *stopReason {
	if c, ok := ctx.(*tokenContext); ok {
		_ = c.Err() // If only its channel has been closed so far, this works the reason out.
		return c.reason.Load()
	}
	cause := context.Cause(ctx)
	if cause == context.Canceled && ctx.Err() == cause { //nolint:errorlint // The usual end, bare.
		return &callerCancelled
	}
	return &stopReason{err: ctx.Err(), cause: cause, inherited: true}
}

// RequestStopCause is like [StopSource.RequestStop], and gives the cause if this
// call makes the request. A nil cause is [context.Canceled].
func (s *StopSource) RequestStopCause(cause error) bool {
	if cause == nil || s.Token().StopRequested() {
		return s.RequestStop()
	}
	return s.stop(&stopReason{err: context.Canceled, cause: cause})
}

// StopLike is like [StopSource.RequestStop], for the reason that token was stopped.
func (s *StopSource) StopLike(token StopToken) bool {
	if !token.StopRequested() {
		return s.RequestStop()
	}
	return s.stop(token.source.stopReason())
}

// Expire is like [StopSource.RequestStop], for a deadline that has passed.
func (s *StopSource) Expire() bool { return s.stop(&expired) }

// stopReason returns the reason of a source that has been stopped. A plain request
// stores none, so the first to ask settles it against a later one.
func (s *StopSource) stopReason() *stopReason {
	if s.reason.Load() == nil {
		s.reason.CompareAndSwap(nil, &cancelled)
	}
	return s.reason.Load()
}

// Err is like that of a context: nil until stop has been requested, and then
// [context.DeadlineExceeded] if that was for a deadline, or else [context.Canceled].
func (t StopToken) Err() error {
	if !t.StopRequested() {
		return nil
	}
	return t.source.stopReason().err
}

// Cause is like [context.Cause]. After a failure that stopped other work, it is
// that failure.
func (t StopToken) Cause() error {
	if !t.StopRequested() {
		return nil
	}
	return t.source.stopReason().cause
}

// Deadline returns the nearest time at which t will be stopped, if there is one.
func (t StopToken) Deadline() (deadline time.Time, ok bool) {
	if t.source == nil {
		return time.Time{}, false
	}
	return t.source.asContext(nil).Deadline()
}
