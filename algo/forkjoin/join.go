package forkjoin

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/typecache"
)

// A Handle is what a function forks with. Only the call that was given it may use it,
// and only until it returns.
type Handle struct {
	// One handle serves all the calls at one depth of one member's stack.
	member *member
	depth  int
	child  *Handle
	active bool // a call has it, and is not in a Join

	// The second call of the Join that is under way.
	calls  typecache.Cache
	second callable
	state  forkState
	link   list.Link[*Handle] // in the member's offers
	done   atomic.Bool        // another member has made the call
}

// A forkState says where the second call of a Join is. Only the handle's member uses it.
type forkState uint8

const (
	settled forkState = iota // nowhere, or being made by the Join itself
	private                  // waiting where no other member can see it
	offered                  // in the offers, or taken from there
)

// Err returns [exec.ErrStopped] once the run has been stopped or has failed, and until then
// nil. A function that computes for long without a Join should check it, and return it.
func (h *Handle) Err() error {
	if t := h.member.team; t.stopped() {
		return t.cut()
	}
	return nil
}

func (h *Handle) deeper() *Handle {
	if h.child == nil {
		h.child = &Handle{member: h.member, depth: h.depth + 1}
	}
	return h.child
}

// Join calls f with a and with b, in parallel if a worker is free, and returns both
// values. It returns only when neither call is running. It allocates nothing, provided
// that f is not a closure made for this call, so pass what varies in a and b.
//
// If a call fails, panics or is skipped because the run is stopping, Join discards the
// other's value and returns the error.
func Join[A, R any](h *Handle, f func(*Handle, A) (R, error), a, b A) (first, second R, err error) {
	if !h.active {
		panic("forkjoin: broken rule: a function joins only with its own *Handle")
	}
	m := h.member
	if m.team.stopped() {
		return first, second, m.team.cut()
	}
	c, ok := h.second.(*call[A, R])
	if !ok {
		c = h.calls.Get[call[A, R]]()
		h.second = c
	}
	c.f, c.arg = f, b
	child := h.deeper()
	h.active, child.active, h.state = false, true, private
	if h.depth < m.unoffered.depth {
		m.unoffered = h
	}
	if m.mayOffer() {
		m.offerDownTo(h)
	}

	firstHeld, succeeded := false, false
	defer func() {
		if succeeded {
			return
		}
		recovered := recover()
		if err == nil {
			err = m.interrupted(recovered)
		}
		err = c.abandon(h, err, first, firstHeld)
		first, second = *new(R), *new(R)
	}()
	first, err = f(child, a)
	if err != nil {
		return first, second, err
	}
	firstHeld = true
	if h.state == private || m.retract(h) {
		h.state = settled
		if m.mayOffer() {
			m.offerDownTo(h)
		}
		if m.team.stopped() {
			return first, second, m.team.cut()
		}
		second, err = f(child, b)
	} else {
		m.awaitFork(h)
		second, err = c.take()
	}
	h.active, child.active, succeeded = true, false, err == nil
	return first, second, err
}

// A callable is a call, whatever its types.
type callable interface {
	// invoke makes the call with h, unless the run is stopping, and keeps the result.
	invoke(h *Handle)
}

// A call is a function and its argument, in a place where another member can reach them.
type call[A, R any] struct {
	f     func(*Handle, A) (R, error)
	arg   A
	value R
	err   error
}

func (c *call[A, R]) invoke(h *Handle) {
	m, returned := h.member, false
	defer func() {
		if !returned {
			c.err = m.interrupted(recover())
		}
		h.active = false
		m.team.fail(c.err)
	}()
	h.active = true
	c.err = h.Err()
	if c.err == nil {
		c.value, c.err = c.f(h, c.arg)
	}
	returned = true
}

func (c *call[A, R]) take() (R, error) {
	value, err := c.value, c.err
	*c = call[A, R]{}
	return value, err
}

// abandon ends a Join that has met err, and returns its error. c is its second call.
func (c *call[A, R]) abandon(h *Handle, err error, first R, firstHeld bool) error {
	m, t := h.member, h.member.team
	t.fail(err)
	if firstHeld {
		t.record(drop.Discard(claim.Receipt{}, first))
	}
	if h.state == offered && !m.retract(h) {
		m.awaitFork(h)
		if second, otherErr := c.take(); otherErr == nil {
			t.record(drop.Discard(claim.Receipt{}, second))
		} else if fault.IsStopped(err) {
			err = otherErr
		}
	}
	h.active, h.child.active, h.state = true, false, settled
	return err
}

// interrupted returns the error of a call that did not return, given what recover gave.
func (m *member) interrupted(recovered any) error {
	if recovered == nil {
		if m.exiting { // Every Join on the stack sees the one Goexit.
			return exec.ErrStopped
		}
		m.exiting = true
		fault.BeginExit()
	}
	err := fault.Panicked(recovered)
	m.team.record(err)
	return err
}
