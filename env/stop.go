package env

import (
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/lockfree/sync"
)

// Bits of StopSource.state.
const (
	stopRequested = 1 << iota
	listUsed      // a callback has gone to the list, so RequestStop must lock
	tokenRetained // a StopLink must not reuse this source
	linkClosed    // the run of a retained source is over
)

// A StopSource issues one stop request to every holder of its token. It is
// P2300's inplace_stop_source. The zero value is ready, its methods are safe
// for concurrent use, and it must not be copied after first use.
type StopSource struct {
	state  atomic.Uint32
	linked bool // it is part of a linkedSource

	// Most sources have one callback at a time, which takes this slot and no
	// lock. RequestStop leaves slotClosed here. Whoever swaps a callback out
	// owns it: RequestStop runs it, Unregister reports that it came first.
	slot atomic.Pointer[StopCallback]

	// Further callbacks are listed, and run newest first. Register sets listUsed and
	// reads stopRequested in one step, and RequestStop does the reverse, so a
	// callback is either found in the list or run by Register.
	mu   sync.Mutex
	list list.List[StopHandler]

	reason  atomic.Pointer[stopReason]   // stored before stopRequested is set
	context atomic.Pointer[tokenContext] // made on demand
}

var slotClosed StopCallback

// Token returns a token that observes s.
func (s *StopSource) Token() StopToken { return StopToken{s} }

// RequestStop marks s stopped, then runs its callbacks one by one on the
// calling goroutine. It reports whether this call made the request; later
// calls do nothing. If a callback panics or ends the goroutine, the others
// still run before that goes on.
func (s *StopSource) RequestStop() bool { return s.stop(&cancelled) }

func (s *StopSource) stop(r *stopReason) bool {
	if s.Token().StopRequested() {
		return false
	}
	if r != &cancelled {
		s.reason.CompareAndSwap(nil, r)
	}
	before := s.state.Or(stopRequested)
	if before&stopRequested != 0 {
		return false
	}
	if c := s.context.Load(); c != nil {
		c.stopped(s.stopReason())
	}
	if before&listUsed != 0 {
		defer s.runListed()
	}
	if c := s.slot.Swap(&slotClosed); c != nil {
		c.link.Item.HandleStop()
	}
	return true
}

func (s *StopSource) runListed() {
	h := s.takeListed()
	defer func() {
		if h != nil {
			s.runListed()
		}
	}()
	for ; h != nil; h = s.takeListed() {
		h.HandleStop()
	}
}

// reset readies a stopped source that no one else can reach for another run.
func (s *StopSource) reset() {
	s.slot.Store(nil)
	s.state.Store(0)
	if s.reason.Load() != nil {
		s.reason.Store(nil)
	}
}

// Callbacks counts the callbacks that a stop request would run now. It is for
// tests that look for a registration left behind.
func (s *StopSource) Callbacks() int {
	n := 0
	if c := s.slot.Load(); c != nil && c != &slotClosed {
		n++
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for link := s.list.Front(); link != nil; link = link.Next() {
		n++
	}
	return n
}

func (s *StopSource) takeListed() StopHandler {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.list.Empty() {
		return nil
	}
	return s.list.Remove(s.list.Back())
}

// A StopToken observes a [StopSource]. The zero value never stops. Tokens are
// comparable and safe for concurrent use.
type StopToken struct{ source *StopSource }

// StopRequested reports whether stop has been requested.
func (t StopToken) StopRequested() bool {
	return t.source != nil && t.source.state.Load()&stopRequested != 0
}

// StopPossible reports whether t has a source.
func (t StopToken) StopPossible() bool { return t.source != nil }

// Retain returns t, made safe to keep after the operation that lent it has
// completed. See [Env.Retain].
func (t StopToken) Retain() StopToken {
	if t.source != nil && t.source.state.Load()&tokenRetained == 0 {
		t.source.retain()
	}
	return t
}

// retain covers the sources above s too, which a context made of it will follow.
func (s *StopSource) retain() {
	if link := s.link(); link != nil {
		for parent := range link.parents {
			parent.Token().Retain()
		}
	}
	s.state.Or(tokenRetained)
}

// OnStop arranges for f to run once on the goroutine that requests stop, or
// runs it now if stop has been requested. f must not block.
//
// unregister reports whether it prevented f from running. It never waits for
// f, so f may call it. [StopCallback] does the same without allocating.
func (t StopToken) OnStop(f func()) (unregister func() bool) {
	if f == nil {
		panic("env: OnStop of a nil function")
	}
	r := new(struct {
		callback     StopCallback
		unregistered atomic.Bool
	})
	r.callback.Register(t.Retain(), stopFunc(f))
	return func() bool { return !r.unregistered.Swap(true) && r.callback.Unregister() }
}

type stopFunc func()

func (f stopFunc) HandleStop() { f() }

// A StopHandler is what a [StopCallback] runs.
type StopHandler interface {
	// HandleStop runs on the goroutine that requested stop. It must not block.
	HandleStop()
}

// A StopCallback is a registration with a stop token, meant to be a field of
// the operation that it cancels. The zero value is ready, and it must not be
// copied while registered.
//
// It may be registered again once Unregister has reported true, or once its
// handler has been entered.
type StopCallback struct {
	source *StopSource // from Register to Unregister; a stop request never reads it

	// The link's item, the handler, is written by Register before it publishes the
	// callback. The rest of the link is guarded by source.mu.
	link list.Link[StopHandler]
}

// Register arranges for h to run once when token is stopped. If it already is,
// h runs before Register returns.
func (c *StopCallback) Register(token StopToken, h StopHandler) { c.register(token, h, true) }

// TryRegister is like Register, but if token is already stopped it reports false and does
// not call h. So it may be called under a lock that h takes.
func (c *StopCallback) TryRegister(token StopToken, h StopHandler) bool {
	return c.register(token, h, false)
}

func (c *StopCallback) register(token StopToken, h StopHandler, callIfLate bool) (inTime bool) {
	s := token.source
	c.source = s
	if s == nil {
		return true
	}
	c.link.Item = h
	if !token.StopRequested() && s.slot.Load() == nil && s.slot.CompareAndSwap(nil, c) {
		return true
	}
	inTime = c.enlist()
	if !inTime && callIfLate {
		h.HandleStop()
	}
	return inTime
}

func (c *StopCallback) enlist() bool {
	s := c.source
	s.mu.Lock()
	state := s.state.Load()
	if state&listUsed == 0 {
		state = s.state.Or(listUsed)
	}
	open := state&stopRequested == 0
	if open {
		s.list.Push(&c.link)
	}
	s.mu.Unlock()
	return open
}

// Unregister ends the registration and reports whether it came first, so that
// the handler will never run. After false the handler has run, is running or
// is about to: Unregister never waits, and the handler itself may call it.
// Call it at most once for each Register.
func (c *StopCallback) Unregister() bool {
	s := c.source
	if s == nil {
		return true
	}
	c.source = nil // An operation that is kept for reuse must not keep its last parent.
	if s.slot.Load() == c {
		return s.slot.CompareAndSwap(c, nil)
	}
	s.mu.Lock()
	listed := s.list.Has(&c.link)
	if listed {
		s.list.Remove(&c.link)
	}
	s.mu.Unlock()
	return listed
}
