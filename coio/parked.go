package coio

import (
	"runtime"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
)

// A parkedCall is a read or write that a task makes on an object of its own loop, with no
// operation or receiver. With many connections each one's stack is cold, so every frame and
// object that an await does without is a cache miss saved. A task's claim is always free.
//
// The task keeps it from one call to the next. Only the loop's consumer touches it.
type parkedCall struct {
	parking *ready.Parking
	parkedRun
	call loop.Call
}

// A parkedRun is the part of a parkedCall that lasts for one await.
type parkedRun struct {
	env    *env.Env
	object *object
	result *exec.Result[int] // the task's
	cancel env.StopToken     // the object's, as of the call's beginning
	// whole, if set, is what the call is the first step of. Most need no other.
	whole   wholeSender
	stepper exec.Receiver[int] // the whole's operation, if it comes to that

	// These, if set, are only prefetched.
	sender  *transfer
	adapter *callWaiter
}

// A wholeSender is a [whole], whatever its stream.
type wholeSender interface {
	// goOn starts an operation whose first step was begun under cancel, and ended as first does.
	goOn(r exec.Receiver[int], cancel env.StopToken, first exec.Sender[int])
}

var parkedCalls = sync.Pool{New: func() any { return new(parkedCall) }}

// park returns the call on o that the task which made an attempt will wait for. The task must be
// on o's loop, and the caller must start the call.
func (o *object) park(a ready.Attempt, result any) *parkedCall {
	p := a.Parking
	c, ok := p.Wait.(*parkedCall)
	if !ok {
		c = parkedCalls.Get().(*parkedCall)
		c.parking = p
		p.Keep(c)
	}
	p.Parked = true
	c.env, c.object, c.result, c.cancel = a.Env, o, result.(*exec.Result[int]), o.handle.Token()
	return c
}

func (c *parkedCall) start(op driver.Op, buf []byte) {
	c.call.Op, c.call.Buf = op, buf
	c.call.StartOwn(&c.object.handle, c.env.StopToken(), c.cancel, c)
}

func (c *parkedCall) Env() env.Env { return *c.env }

// Prefetch implements [driver.Prefetcher].
func (c *parkedCall) Prefetch() {
	runtime.KeepAlive(c.result.Value)
	c.parking.Node.Runner.(driver.Prefetcher).Prefetch()
	if c.sender != nil {
		runtime.KeepAlive(c.sender.object)
	}
	if c.adapter != nil {
		c.adapter.Prefetch()
	}
}

// Finish implements [loop.Caller].
func (c *parkedCall) Finish() {
	result, size := c.object.resultOf(&c.call.Request), len(c.call.Buf)
	c.call.Buf = nil
	if c.whole == nil || result.Channel == exec.Value && result.Value == size {
		c.resume(result)
		return
	}
	*c.result = result
	c.whole.goOn(c, c.cancel, (*firstStep)(c))
}

// A firstStep is a parkedCall as the sender of the result that it has had.
type firstStep parkedCall

func (s *firstStep) Connect(r exec.Receiver[int]) exec.Operation {
	s.stepper = r
	return s
}

func (s *firstStep) Start() { s.result.Send(s.stepper) }

// These three make c the receiver of the rest of a whole, which completes on the loop.

func (c *parkedCall) SetValue(n int)     { c.resume(exec.Result[int]{Value: n}) }
func (c *parkedCall) SetError(err error) { c.resume(fault.Failure[int](err)) }
func (c *parkedCall) SetStopped()        { c.SetError(nil) }

func (c *parkedCall) resume(result exec.Result[int]) {
	*c.result, c.parkedRun = result, parkedRun{}
	c.parking.Loop.HandOff(&c.parking.Node)
}

// Take implements [ready.Wait]. The result is in place already.
func (*parkedCall) Take(any) {}

// Forget implements [ready.Wait].
func (c *parkedCall) Forget() {
	c.parking = nil
	parkedCalls.Put(c)
}
