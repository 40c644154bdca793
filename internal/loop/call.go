package loop

import (
	"errors"
	"runtime"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A Caller is the operation that a [Call] is part of.
type Caller interface {
	// Finish takes the result from the call's request. Its Err is nil, the
	// system's error, a [LeftError], [exec.ErrStopped], [ErrHandleClosed], [ErrBusy],
	// [ErrDeadlock] or [ErrClosed]. For the last it runs inside Start, and else on the
	// consumer.
	Finish()
	// Env returns the operation's environment.
	Env() env.Env
}

// A phase says what a call's node means when the consumer runs it.
//
//	queued ── Submit is done at once ─────────────────────────▶ Finish
//	queued ── Submit ──▶ pending ── Completed ──▶ answered ──▶ Finish
//	                     ▲     │ a stop callback posts the node: Cancel
//	                     └─────┘
//
// A stop callback does nothing but count itself, and post the node unless another
// has. The call finishes only when every callback that could not be unregistered
// has been counted. So none outlives its call, and all else is the consumer's alone.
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
	caller Caller
	handle *Handle
	tokens [2]env.StopToken // the receiver's and the handle's

	phase     phase
	cancelled bool
	forClose  bool         // Close is why it was cancelled
	owed      int8         // callbacks that could not be unregistered, less those counted
	stops     atomic.Int32 // callbacks that have run, and that the consumer has yet to count
	node      Node
	callbacks [2]env.StopCallback
	link      list.Link[*Call] // in loop.pending
}

// Start begins the request that the caller has filled in. Even if token is
// stopped, the request is submitted, and a result that is there at once wins.
func (c *Call) Start(h *Handle, token env.StopToken, caller Caller) {
	c.StartUnder(h, token, h.Token(), caller)
}

// StartUnder is like Start, for a later part of an operation that took cancel from
// h when it began.
func (c *Call) StartUnder(h *Handle, token, cancel env.StopToken, caller Caller) {
	c.begin(h, token, cancel, caller)
	if !h.loop.Post(&c.node) {
		c.Err = ErrClosed
		c.finish()
	}
}

// StartOwn is a cheaper StartUnder, on the terms of [Loop.PostOwn].
func (c *Call) StartOwn(h *Handle, token, cancel env.StopToken, caller Caller) {
	c.begin(h, token, cancel, caller)
	h.loop.PostOwn(&c.node)
}

func (c *Call) begin(h *Handle, token, cancel env.StopToken, caller Caller) {
	c.caller, c.handle, c.tokens = caller, h, [2]env.StopToken{token, cancel}
	c.phase, c.cancelled, c.forClose = queued, false, false
	c.Handle, c.Owner, c.Begun, c.Tag, c.N, c.Err = &h.Handle, c, false, 0, 0, nil
	c.node.Runner = c
}

// Run implements [Runner].
func (c *Call) Run() bool {
	switch c.phase {
	case queued:
		if !c.submit() {
			return false
		}
	case pending:
		c.owed -= int8(c.stops.Swap(0))
		c.cancel()
		return false
	case answered:
		if c.owed > 0 {
			c.owed -= int8(c.stops.Swap(0))
		}
		if c.owed > 0 {
			return false
		}
		c.handle.loop.Unhold()
		c.clearBusy()
	}
	c.finish()
	return true
}

// Waiting implements [Refusable].
func (c *Call) Waiting() (env.Env, bool) { return c.caller.Env(), c.phase == queued }

// Refuse implements [Refusable].
func (c *Call) Refuse(err error) {
	c.Err = err
	c.finish()
}

func (c *Call) finish() {
	caller := c.caller
	c.caller, c.handle, c.Handle, c.tokens = nil, nil, nil, [2]env.StopToken{}
	caller.Finish()
}

// busyFlag returns the flag that c holds from Submit to Finish, or nil if it needs
// none. Two reads or two writes on a stream would shuffle its bytes.
func (c *Call) busyFlag() *atomic.Bool {
	if c.handle.Kind == driver.File || c.Op == driver.Send {
		return nil
	}
	return c.handle.Busy(c.Op)
}

func (c *Call) clearBusy() {
	if flag := c.busyFlag(); flag != nil {
		flag.Store(false)
	}
}

// ReadsTogether reports whether a read of a file gains by waiting for others: it is so small that
// the system call is much of its cost, and the turn is not over anyway. Consumer only.
func (l *Loop) ReadsTogether(buf []byte) bool { return len(buf) <= 16<<10 && l.hasOtherWork() }

// submit reports whether the result is there already.
func (c *Call) submit() (done bool) {
	h, l := c.handle, c.handle.loop
	if !h.Acquire() {
		c.Err = ErrHandleClosed
		return true
	}
	if busy := c.busyFlag(); busy != nil && !busy.CompareAndSwap(false, true) {
		c.Err = ErrBusy
		h.Release()
		return true
	}
	c.Together = h.Kind == driver.File && c.Op == driver.Read && l.ReadsTogether(c.Buf)
	switch {
	case (c.Op == driver.Read || c.Op == driver.Write) && len(c.Buf) == 0:
	case !h.MayTry(c.Op.Inbound()):
		c.Err = exec.ErrStopped
	case h.answerFromLeftovers(&c.Request):
	case !l.io.Submit(&c.Request):
		c.await()
		return false
	}
	c.clearBusy()
	h.Release()
	return true
}

func (c *Call) await() {
	l := c.handle.loop
	c.phase, c.link.Item = pending, c
	l.Hold()
	l.pending.Push(&c.link)
	l.pendingCount++
	for i, token := range c.tokens {
		c.callbacks[i].Register(token, c)
	}
	if l.StopToken().StopRequested() {
		c.cancel()
	}
}

// Prefetch implements [driver.Prefetcher], for a call that is pending.
func (c *Call) Prefetch() {
	h := c.handle
	runtime.KeepAlive(h.FD)
	runtime.KeepAlive(c.phase)
	runtime.KeepAlive(c.link.Next())
	h.leftovers.Load()
	c.tokens[1].StopRequested()
	if len(c.Buf) > 0 {
		runtime.KeepAlive(c.Buf[0])
	}
	if caller, ok := c.caller.(driver.Prefetcher); ok {
		caller.Prefetch()
	}
}

// HandleStop implements [env.StopHandler].
func (c *Call) HandleStop() {
	if c.stops.Add(1) == 1 {
		c.handle.loop.Post(&c.node)
	}
}

func (c *Call) cancel() {
	if c.phase == pending && !c.cancelled {
		c.cancelled, c.forClose = true, c.handle.Closed() && !c.tokens[0].StopRequested()
		c.handle.loop.io.Cancel(&c.Request)
	}
}

// Completed is called by the driver, through [driver.Request.Complete].
func (c *Call) Completed() {
	if c.phase != pending {
		panic("backend: broken rule: a driver completes each request exactly once")
	}
	l := c.handle.loop
	c.phase = answered
	l.pending.Remove(&c.link)
	l.pendingCount--
	c.handle.Release()
	if c.cancelled && errors.Is(c.Err, driver.ErrCanceled) {
		c.Err = exec.ErrStopped
		if c.forClose {
			c.Err = ErrHandleClosed
		}
	}
	for i := range c.callbacks {
		if !c.callbacks[i].Unregister() {
			c.owed++
		}
	}
	if c.owed == 0 {
		l.ready.push(&c.node)
	}
}

// cancelCalls cancels every pending call, once after the loop has been asked to
// stop. Later calls see the request for themselves. Consumer only.
func (l *Loop) cancelCalls() {
	if !l.mustCancelCalls() {
		return
	}
	l.callsCancelled = true
	var calls []*Call // Cancelling one call may complete others.
	for link := l.pending.Front(); link != nil; link = link.Next() {
		calls = append(calls, link.Item)
	}
	for _, c := range calls {
		c.cancel()
	}
}

func (l *Loop) mustCancelCalls() bool { return !l.callsCancelled && l.StopToken().StopRequested() }
