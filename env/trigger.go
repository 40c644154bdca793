package env

import (
	"context"
	"time"

	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A trigger is the parent of one standard context. Only a parent can choose the
// error, and so have that context and all that derive from it report a deadline.
type trigger struct {
	child  context.Context
	notify func()             // cancels the child with Err
	cancel context.CancelFunc // unused: the child is registered with nothing else

	// The child's Value reads these from any goroutine, so pulled publishes withCause.
	pulled    atomic.Pointer[stopReason]
	withCause context.Context // nil if the cause is the error
}

func newTrigger() *trigger {
	t := new(trigger)
	t.child, t.cancel = context.WithCancel(t)
	return t
}

var neverClosed = make(chan struct{})

func (t *trigger) Done() <-chan struct{}       { return neverClosed }
func (t *trigger) Deadline() (time.Time, bool) { return time.Time{}, false }

func (t *trigger) Err() error {
	if r := t.pulled.Load(); r != nil {
		return r.err
	}
	return nil
}

// Value is how package context finds the cause.
func (t *trigger) Value(key any) any {
	if t.pulled.Load() != nil && t.withCause != nil {
		return t.withCause.Value(key)
	}
	return nil
}

// AfterFunc is how package context attaches the child.
func (t *trigger) AfterFunc(f func()) (stop func() bool) {
	t.notify = f
	return func() bool { return false }
}

// pull ends the child. It is called once at most.
func (t *trigger) pull(r *stopReason) {
	if r.cause != r.err { //nolint:errorlint // Only the very same needs no telling.
		withCause, cancel := context.WithCancelCause(context.Background())
		cancel(r.cause)
		t.withCause = withCause
	}
	t.pulled.Store(r)
	t.notify()
}
