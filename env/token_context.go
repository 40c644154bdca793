package env

import (
	"context"
	"runtime"
	"time"

	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A tokenContext is one run of a stop source, as a [context.Context]. It does not
// refer to the source, which may go on to another run.
//
// While the run lasts, the source ends it. Afterwards it follows its parents and its
// deadline by itself. Either way it costs no more than its own memory until someone
// asks for its Done channel: up to then, Err works the answer out.
type tokenContext struct {
	parent   context.Context // or nil
	others   []context.Context
	deadline time.Time // its own, or zero
	values   *context.Context
	mirror   bool // it only holds parent, which stands for the source exactly

	reason atomic.Pointer[stopReason]

	// Whoever sets one of these then reads the other, so at least one has the signal watch.
	signal   atomic.Pointer[doneSignal]
	outlived atomic.Bool // the run is over
}

// asContext returns the context of s's present run. values are for one that is new.
func (s *StopSource) asContext(values *context.Context) *tokenContext {
	if c := s.context.Load(); c != nil {
		return c
	}
	c := &tokenContext{values: values}
	if link := s.link(); link != nil {
		for parent := range link.parents {
			c.addParent(parent.asContext(nil))
		}
		c.deadline = link.deadlineTime()
	}
	if !s.context.CompareAndSwap(nil, c) {
		return s.context.Load()
	}
	// A request or a Close sets its bit and then looks for the context.
	if state := s.state.Load(); state&stopRequested != 0 {
		c.stopped(s.stopReason())
	} else if state&linkClosed != 0 {
		c.outliveSource()
	}
	return c
}

func (c *tokenContext) addParent(p *tokenContext) {
	var parent context.Context = p
	if p.mirror {
		parent = p.parent
	}
	if c.parent == nil {
		c.parent = parent
	} else {
		c.others = append(c.others, parent)
	}
}

// parents yields the others first. One of them is usually derived from the parent, and so
// knows which of the two ended sooner.
func (c *tokenContext) parents(yield func(context.Context) bool) {
	for _, other := range c.others {
		if !yield(other) {
			return
		}
	}
	if c.parent != nil {
		yield(c.parent)
	}
}

func (c *tokenContext) Deadline() (nearest time.Time, ok bool) {
	nearest = c.deadline
	for parent := range c.parents {
		if at, ok := parent.Deadline(); ok && (nearest.IsZero() || at.Before(nearest)) {
			nearest = at
		}
	}
	return nearest, !nearest.IsZero()
}

func (c *tokenContext) Err() error {
	if c.reason.Load() == nil {
		c.end(c.inheritedReason())
	}
	r := c.reason.Load()
	if r == nil {
		return nil
	}
	if signal := c.signal.Load(); signal != nil {
		signal.fire(r) // Done must be closed before Err says so.
	}
	return r.err
}

// inheritedReason returns why c has ended with no word from its source, or nil.
func (c *tokenContext) inheritedReason() *stopReason {
	if signal := c.signal.Load(); signal != nil {
		if r := signal.reason.Load(); r != nil {
			return r
		}
	}
	if !c.deadline.IsZero() && c.outlived.Load() && time.Until(c.deadline) <= 0 {
		// A parent with a nearer deadline would give the same reason.
		return &expired
	}
	for parent := range c.parents {
		if parent.Err() != nil {
			return reasonOf(parent)
		}
	}
	return nil
}

// end does nothing for a nil reason, or if c has ended.
func (c *tokenContext) end(r *stopReason) {
	if r != nil && !c.mirror && c.reason.CompareAndSwap(nil, r) {
		if signal := c.signal.Load(); signal != nil {
			signal.fire(r)
		}
	}
}

// stopped is the source's end. A caller's context that is done comes first, since
// word of that reaches the source only later.
func (c *tokenContext) stopped(r *stopReason) {
	if r.err == context.Canceled && !r.inherited { //nolint:errorlint // One of two.
		c.end(c.inheritedReason())
	}
	c.end(r)
}

func (c *tokenContext) Done() <-chan struct{} { return c.standard().Done() }

// standard returns the standard context behind Done, which the signal has only while c is reachable.
func (c *tokenContext) standard() context.Context {
	inner := c.doneSignal().standard()
	runtime.KeepAlive(c)
	return inner
}

func (c *tokenContext) doneSignal() *doneSignal {
	if signal := c.signal.Load(); signal != nil {
		return signal
	}
	signal := new(doneSignal)
	if !c.signal.CompareAndSwap(nil, signal) {
		return c.signal.Load()
	}
	if c.Err() == nil && c.outlived.Load() {
		signal.watch(c)
	}
	return signal
}

// outliveSource says that the source's run is over.
func (c *tokenContext) outliveSource() {
	c.outlived.Store(true)
	if signal := c.signal.Load(); signal != nil && c.Err() == nil {
		signal.watch(c)
	}
}

func (c *tokenContext) Value(key any) any { return c.value(c.values, key) }

// value answers package context's own key from the standard context behind Done.
// That is how it finds the cause, and attaches children without a goroutine.
func (c *tokenContext) value(values *context.Context, key any) any {
	if c.signal.Load() != nil || c.reason.Load() != nil {
		if v := c.standard().Value(key); v != nil {
			return v
		}
	}
	if values == nil {
		return nil
	}
	return (*values).Value(key)
}

// otherValues is a tokenContext, as a branch with values of its own sees it.
type otherValues struct {
	*tokenContext
	values *context.Context
}

func (o *otherValues) Value(key any) any { return o.value(o.values, key) }
