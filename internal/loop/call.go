package loop

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// A Caller is the operation that a [Call] is part of.
type Caller interface {
	// Finish takes the result from the call's request. Its Err is nil, the
	// system's error, [exec.ErrStopped], [ErrHandleClosed], [ErrBusy] or
	// [ErrClosed]. For the last it runs inside Start, and else on the consumer.
	Finish()
}

// A phase says what a call's node means when the consumer runs it.
//
//	queued ── Submit is done at once ─────────────────────────▶ Finish
//	queued ── Submit ──▶ pending ── Completed ──▶ answered ──▶ Finish
//	                     ▲     │ the stop callback posts the node: Cancel
//	                     └─────┘
//
// The stop callback does nothing but post the node. If the answer comes while
// that is under way, the consumer waits for the node rather than queue it a
// second time. So no callback outlives its call, and all else is the
// consumer's alone.
type phase uint8

const (
	queued phase = iota
	pending
	answered
)

// A Call takes one request to the driver and back. It is meant to be a field of
// its Caller, and may be started again from Finish.
type Call struct {
	driver.Request

	caller  Caller
	handle  *Handle
	token   env.StopToken
	cancels uint32 // the handle's, when the operation began

	phase     phase
	stopSeen  bool // the stop callback's node has been run
	cancelled bool
	forClose  bool // Close is why it was cancelled
	node      Node
	callback  env.StopCallback

	index      int   // in loop.pending
	prev, next *Call // in handle.pending
}

// Start begins the request that the caller has filled in. Even if token is
// stopped, the request is submitted, and a result that is there at once wins.
func (c *Call) Start(h *Handle, token env.StopToken, caller Caller) {
	c.StartSince(h, h.Cancels(), token, caller)
}

// StartSince is like Start for a step of an operation that began when h.Cancels
// returned since. Any Cancel after that applies to it.
func (c *Call) StartSince(h *Handle, since uint32, token env.StopToken, caller Caller) {
	c.caller, c.handle, c.token, c.cancels = caller, h, token, since
	c.phase, c.stopSeen, c.cancelled, c.forClose = queued, false, false, false
	c.Handle, c.Owner, c.Begun, c.Tag, c.N, c.Err = &h.Handle, c, false, 0, 0, nil
	c.node.Runner = c
	if !h.loop.Post(&c.node) {
		c.Err = ErrClosed
		c.finish()
	}
}

// Run implements [Runner].
func (c *Call) Run() bool {
	switch c.phase {
	case queued:
		if !c.submit() {
			return false
		}
	case pending:
		c.stopSeen = true
		c.cancel()
		return false
	case answered:
		c.handle.loop.Unhold()
	}
	c.finish()
	return true
}

func (c *Call) finish() {
	caller := c.caller
	c.caller, c.handle, c.Handle = nil, nil, nil
	caller.Finish()
}

// turn returns the flag that c holds while it is pending, or nil if it needs
// none. Two reads or two writes on a stream would shuffle its bytes.
func (c *Call) turn() *bool {
	switch h := c.handle; {
	case h.Kind == driver.File || c.Op == driver.Send:
		return nil
	case c.Op.Inbound():
		return &h.busy[0]
	default:
		return &h.busy[1]
	}
}

// submit reports whether the result is there already.
func (c *Call) submit() (done bool) {
	h, l := c.handle, c.handle.loop
	if !h.Acquire() {
		c.Err = ErrHandleClosed
		return true
	}
	if turn := c.turn(); turn != nil && *turn {
		c.Err = ErrBusy
	} else if empty := (c.Op == driver.Read || c.Op == driver.Write) && len(c.Buf) == 0; !empty && !l.io.Submit(&c.Request) {
		c.track()
		c.callback.Register(c.token, c)
		c.cancelIfOvertaken()
		return false
	}
	h.Release()
	return true
}

// HandleStop implements [env.StopHandler].
func (c *Call) HandleStop() { c.handle.loop.Post(&c.node) }

func (c *Call) cancelIfOvertaken() {
	if h := c.handle; h.Closed() || h.cancels.Load() != c.cancels || h.loop.StopToken().StopRequested() {
		c.cancel()
	}
}

func (c *Call) cancel() {
	if c.phase == pending && !c.cancelled {
		c.cancelled, c.forClose = true, c.handle.Closed() && !c.stopSeen
		c.handle.loop.io.Cancel(&c.Request)
	}
}

// Completed is called by the driver, through [driver.Request.Complete].
func (c *Call) Completed() {
	if c.phase != pending {
		panic("backend: broken rule: a driver completes each request exactly once")
	}
	c.phase = answered
	c.untrack()
	c.handle.Release()
	if c.cancelled && errors.Is(c.Err, driver.ErrCanceled) {
		if c.Err = exec.ErrStopped; c.forClose {
			c.Err = ErrHandleClosed
		}
	}
	if c.stopSeen || c.callback.Unregister() {
		c.handle.loop.ready.push(&c.node)
	}
}

func (c *Call) track() {
	h, l := c.handle, c.handle.loop
	c.phase = pending
	l.Hold()
	if turn := c.turn(); turn != nil {
		*turn = true
	}
	c.index, l.pending = len(l.pending), append(l.pending, c)
	if c.next = h.pending; c.next != nil {
		c.next.prev = c
	}
	h.pending = c
}

func (c *Call) untrack() {
	h, l := c.handle, c.handle.loop
	if turn := c.turn(); turn != nil {
		*turn = false
	}
	end := len(l.pending) - 1
	moved := l.pending[end]
	l.pending[c.index], moved.index = moved, c.index
	l.pending[end] = nil
	l.pending = l.pending[:end]

	if c.prev == nil {
		h.pending = c.next
	} else {
		c.prev.next = c.next
	}
	if c.next != nil {
		c.next.prev = c.prev
	}
	c.prev, c.next = nil, nil
}
