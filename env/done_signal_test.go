package env_test

import (
	"context"
	"errors"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"time"
	"weak"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/internal/testing/testenv"
)

// It takes the race detector to fail this. Package net/http looks for values on goroutines of its own.
func TestAContextIsReadWhileItIsStopped(t *testing.T) {
	type key struct{}
	cause := errors.New("a sibling failed")
	for range 100 {
		var source env.StopSource
		ctx, _ := env.Env{}.WithStopToken(source.Token()).Context()
		done := ctx.Done()
		var others sync.WaitGroup
		others.Go(func() { source.RequestStopCause(cause) })
		others.Go(func() { ctx.Value(key{}) })
		others.Wait()
		<-done
		if got := context.Cause(ctx); got != cause {
			t.Fatalf("the cause is %v", got)
		}
	}
}

// A longLived is a context that is never done, and keeps those that wait for it.
type longLived struct {
	context.Context //nolint:containedctx // It is one.
	done            chan struct{}
	waiters         env.StopSource
}

func (c *longLived) Done() <-chan struct{} { return c.done }

func (c *longLived) AfterFunc(f func()) (stop func() bool) { return c.waiters.Token().OnStop(f) }

// keptContext returns the context of two nested runs that are over, whose Done has been asked for.
// The outer had that deadline, unless it is zero.
func keptContext(parent context.Context, deadline time.Time) context.Context {
	var caller env.ContextLink
	var outer, inner env.StopLink
	defer caller.Close()
	token := outer.Open(caller.Open(parent))
	defer outer.Close()
	outer.SetDeadline(deadline)
	ctx, _ := env.Env{}.WithStopToken(inner.Open(token)).Context()
	defer inner.Close()
	ctx.Done()
	return ctx
}

func wantClosed(t *testing.T, done <-chan struct{}) {
	t.Helper()
	select {
	case <-done:
	case <-time.After(testenv.Patience):
		t.Fatal("the channel was never closed")
	}
}

func TestKeptContextsDoNotPileUpOnALongLivedParent(t *testing.T) {
	parent := &longLived{Context: context.Background(), done: make(chan struct{})}
	var kept []context.Context
	for _, deadline := range []time.Time{{}, time.Now().Add(time.Hour)} {
		kept = append(kept, keptContext(parent, deadline))
	}
	if n := parent.waiters.Callbacks(); n != 2 {
		t.Fatalf("%d of 2 contexts follow their parent", n)
	}
	runtime.KeepAlive(kept)
	testenv.Eventually(t, "the parent has no waiters", func() bool {
		runtime.GC()
		return parent.waiters.Callbacks() == 0
	})
}

func TestAChannelIsClosedAfterItsContextHasBeenCollected(t *testing.T) {
	parent, cancel := context.WithCancel(t.Context())
	defer cancel()
	ctx := keptContext(parent, time.Time{})
	done, kept := ctx.Done(), weak.Make((*byte)(reflect.ValueOf(ctx).UnsafePointer())) // Nothing reads through it.
	collections := 0
	testenv.Eventually(t, "the context has been collected, and then some more", func() bool {
		runtime.GC()
		if kept.Value() == nil {
			collections++
		}
		return collections > 5 // Enough for its parents' contexts to follow, if nothing kept them.
	})
	select {
	case <-done:
		t.Fatal("it was closed before its parent was cancelled")
	default:
	}
	cancel()
	wantClosed(t, done)
}

// The timer of the second deadline is put off.
func TestAKeptContextEndsAtItsDeadline(t *testing.T) {
	for _, after := range []time.Duration{time.Millisecond, 100 * time.Millisecond} {
		deadline := time.Now().Add(after)
		ctx := keptContext(t.Context(), deadline)
		wantClosed(t, ctx.Done())
		if early := time.Until(deadline); early > 0 || !errors.Is(context.Cause(ctx), context.DeadlineExceeded) {
			t.Errorf("it ended with %v, %v before its deadline", context.Cause(ctx), early)
		}
	}
}

func TestAKeptContextGivesItsParentsCauseToThoseDerivedFromIt(t *testing.T) {
	parent, cancel := context.WithCancelCause(t.Context())
	derived, release := context.WithCancel(keptContext(parent, time.Time{}))
	defer release()
	cause := errors.New("the client left")
	cancel(cause)
	wantClosed(t, derived.Done())
	if got := context.Cause(derived); !errors.Is(got, cause) {
		t.Errorf("the cause is %v", got)
	}
}

// An interrupting context calls a function when it is next asked for its channel.
type interrupting struct {
	context.Context //nolint:containedctx // It is one.
	next            func()
}

func (c *interrupting) Done() <-chan struct{} {
	if f := c.next; f != nil {
		c.next = nil
		f()
	}
	return c.Context.Done()
}

func TestOneParentMayEndWhileAKeptContextAsksTheOther(t *testing.T) {
	other := &interrupting{Context: t.Context()}
	token, release := env.StopTokenFrom(other)
	var source env.StopSource
	var link env.StopLink
	own := link.Open(token)
	link.Follow(source.Token())
	ctx, _ := env.Env{}.WithStopToken(own).Context()
	link.Close()
	release()
	other.next = func() { source.RequestStop() }
	wantClosed(t, ctx.Done())
}
