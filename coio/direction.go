package coio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
	"github.com/coio-go/senders/task"
)

// A duplex is an object's two directions, which all of its adapters share.
type duplex struct{ in, out direction }

func (o *object) duplex() *duplex {
	if o.directions.Load() == nil {
		o.directions.CompareAndSwap(nil, &duplex{
			direction{object: o, name: "read", lock: callLock{handOver: newHandOver()}},
			direction{object: o, name: "write", lock: callLock{handOver: newHandOver()}},
		})
	}
	return o.directions.Load()
}

func (d *duplex) SetReadDeadline(at time.Time) error  { return d.in.setDeadline(at) }
func (d *duplex) SetWriteDeadline(at time.Time) error { return d.out.setDeadline(at) }

func (d *duplex) SetDeadline(at time.Time) error {
	return cmp.Or(d.SetReadDeadline(at), d.SetWriteDeadline(at))
}

// A direction runs an object's blocking-style reads, or its writes, one at a time
// and under a deadline. Its methods take the calling task, or nil if the caller is
// an ordinary goroutine. They only pass a task on to [task.Try], which first checks that
// the caller is its body.
type direction struct {
	object *object
	name   string // of the operation, for errors

	lock        callLock      // held for the whole of a call, and guards all but deadline
	cancel      env.StopToken // the object's, as of the call's beginning
	polled      *polledCall   // or nil
	pollerAsked bool          // for polled

	deadline deadline

	// These are kept so that a call allocates nothing.
	spare    spareTransfer
	whole    whole[Writer]
	waiter   callWaiter
	timedOut error
}

func (d *direction) setDeadline(at time.Time) error {
	if d.object.handle.Closed() {
		return d.object.fail("set", loop.ErrHandleClosed)
	}
	d.deadline.set(at)
	return nil
}

// read is the Read of an [io.Reader].
func (d *direction) read(t *task.Task, r Reader, buf []byte) (int, error) {
	if err := d.enter(t); err != nil {
		return 0, err
	}
	defer d.lock.unlock()
	if len(buf) == 0 {
		return 0, nil
	}
	if c, ok := r.(*Conn); ok && t == nil {
		var n int
		var err error
		if p := d.pollerFor(c, driver.Read); p != nil {
			n, err = p.run(buf)
		} else {
			n, err = d.try(c, driver.Read, buf)
		}
		if n == 0 && err == nil {
			return 0, io.EOF
		} else if err != driver.ErrWouldBlock { //nolint:errorlint // Never wrapped.
			return n, err
		}
	}
	defer d.spare.clear()
	return d.run(t, d.spare.read(r, buf))
}

// write is the Write of an [io.Writer].
func (d *direction) write(t *task.Task, w Writer, buf []byte) (written int, err error) {
	if err := d.enter(t); err != nil {
		return 0, d.cutShort(err, len(buf))
	}
	defer d.lock.unlock()
	if c, ok := w.(*Conn); ok && t == nil && len(buf) > 0 {
		if p := d.pollerFor(c, driver.Write); p != nil {
			written, err = p.run(buf)
			return written, d.cutShort(err, len(buf)-written)
		}
		written, err = d.try(c, driver.Write, buf)
		if err != nil && err != driver.ErrWouldBlock { //nolint:errorlint // Never wrapped.
			return 0, err
		}
	}
	if written == len(buf) {
		return written, nil
	}
	d.whole = whole[Writer]{kind: writeWhole, stream: w, buf: buf[written:]}
	defer func() { d.whole = whole[Writer]{} }()
	n, err := d.run(t, &d.whole)
	written += n
	return written, d.cutShort(err, len(buf)-written)
}

// try is [Conn.try], whose error is described unless that is [driver.ErrWouldBlock].
func (d *direction) try(c *Conn, op driver.Op, buf []byte) (int, error) {
	n, err := c.try(op, buf)
	if errors.Is(err, driver.ErrWouldBlock) {
		return n, driver.ErrWouldBlock
	}
	return n, d.object.fail(d.name, err)
}

// cutShort returns the error of a write that left so many bytes unwritten. If that was for
// a stop it is a failure too, or a lost Flush would pass for an orderly end.
func (d *direction) cutShort(err error, unwritten int) error {
	if unwritten == 0 || !fault.IsStopped(err) {
		return err
	}
	return d.object.fail(d.name, &cutWriteError{d.object, unwritten})
}

type cutWriteError struct {
	object    *object
	unwritten int
}

func (e *cutWriteError) Error() string {
	return fmt.Sprintf("%v with %d bytes unwritten", exec.ErrStopped, e.unwritten)
}

func (*cutWriteError) Unwrap() []error { return []error{exec.ErrStopped, io.ErrShortWrite} }

// enter takes the direction's lock for a call, if that may begin. A task cannot queue for
// it, as that would hold up its loop.
func (d *direction) enter(t *task.Task) error {
	if t == nil && !d.lock.lock(d.object.handle.Loop()) {
		return d.object.fail(d.name, loop.ErrDeadlock)
	} else if t != nil && !d.lock.tryLock() {
		return d.object.fail(d.name, ErrBusy)
	}
	d.cancel = d.object.handle.Token()
	err := d.admit(t)
	if err != nil {
		d.lock.unlock()
	}
	return err
}

// admit returns the reason why no I/O may be tried now, if there is one.
func (d *direction) admit(t *task.Task) error {
	if err := d.object.admit(d.name, d.triesAfterStop(t)); err != nil || !d.deadline.passed() {
		return err
	}
	if d.timedOut == nil { // net/http meets this on every request.
		d.timedOut = d.object.fail(d.name, os.ErrDeadlineExceeded)
	}
	return d.timedOut
}

// triesAfterStop reports whether a call is tried after a stop request, as a sender is. A
// task's writes are, so that a deferred Flush works, and budgets end a flood of them.
func (d *direction) triesAfterStop(t *task.Task) bool { return t != nil && d.name == "write" }

// admit returns the reason why a blocking-style call on o may not begin.
func (o *object) admit(name string, evenIfStopped bool) error {
	switch l := o.handle.Loop(); {
	case o.handle.Closed():
		return o.fail(name, loop.ErrHandleClosed)
	case l.Closed():
		return o.fail(name, loop.ErrClosed)
	case !evenIfStopped && l.StopToken().StopRequested():
		return o.fail(name, exec.ErrStopped)
	}
	return nil
}

// run waits for s, and returns its count even if it fails. The caller has entered.
func (d *direction) run(t *task.Task, s exec.Sender[int]) (moved int, err error) {
	for {
		n, interrupted, err := d.runOnce(t, s)
		if part, ok := err.(*PartialError); ok { //nolint:errorlint // That of d.whole.
			n, err = part.N, part.Err
			d.whole.buf = d.whole.buf[n:]
			if err == exec.ErrDeadline { //nolint:errorlint // The task's, which is a stop to its body.
				err = exec.ErrStopped
			}
		}
		moved += n
		switch {
		case !fault.IsStopped(err):
			return moved, err
		case !interrupted && !d.object.handle.Closed():
			return moved, d.object.fail(d.name, err)
		}
		// As in net, a call goes on if its deadline has been put back meanwhile.
		if err := d.admit(t); err != nil {
			return moved, err
		}
	}
}

func (d *direction) runOnce(t *task.Task, s exec.Sender[int]) (n int, interrupted bool, err error) {
	w := &d.waiter
	w.direction, w.child, w.triesAfterStop = d, s, d.triesAfterStop(t)
	defer func() {
		if w.begun {
			w.begun, w.env, w.caller, interrupted = false, env.Env{}, nil, d.deadline.end()
		}
	}()
	if t != nil {
		n, err = task.Try(t, w)
	} else {
		n, err = w.block()
	}
	return n, false, err
}

// A callWaiter runs a direction's sender under the direction's deadline, for a task
// that awaits it or a goroutine that blocks on it.
type callWaiter struct {
	exec.Slot[int]
	direction      *direction
	child          exec.Sender[int]
	triesAfterStop bool

	begun   bool // the deadline has
	env     env.Env
	caller  driver.Prefetcher // the receiver, if it is one
	blocked *blocked          // made on demand
}

func (w *callWaiter) Attributes() exec.Attributes { return exec.AttributesOf(w.child) }
func (w *callWaiter) Env() env.Env                { return w.env }
func (w *callWaiter) String() string              { return describe.Sender(w.child) }

func (w *callWaiter) Connect(r exec.Receiver[int]) exec.Operation {
	w.Bind(r) // The direction's lock keeps others out.
	w.caller, _ = r.(driver.Prefetcher)
	return w
}

// Prefetch implements [driver.Prefetcher].
func (w *callWaiter) Prefetch() {
	w.direction.lock.users.Load()
	w.direction.object.duplex().out.lock.users.Load()
	w.env.StopToken().StopRequested()
	w.direction.cancel.StopRequested()
	if w.caller != nil {
		w.caller.Prefetch()
	}
}

func (w *callWaiter) Start() {
	w.Begin()
	if w.begun || w.beginUnder(w.Slot.Env()) {
		w.child.Connect(w).Start()
	} else {
		w.SetStopped()
	}
}

// TryAwait implements [ready.Awaitable].
func (w *callWaiter) TryAwait(a ready.Attempt, result any) bool {
	child, ok := w.child.(ready.Awaitable)
	if !ok || !w.beginUnder(*a.Env) {
		return false
	}
	done := child.TryAwait(ready.Attempt{Env: &w.env, Parking: a.Parking}, result)
	if p := a.Parking; p != nil && p.Parked {
		p.Wait.(*parkedCall).adapter = w // No other wait is a direction's.
	}
	return done
}

// beginUnder reports false, and does nothing, if the call must not be made.
func (w *callWaiter) beginUnder(outer env.Env) bool {
	if d := w.direction; w.triesAfterStop || !outer.StopToken().StopRequested() {
		w.begun, w.env = true, outer.WithStopToken(d.deadline.begin(outer.StopToken(), d.cancel))
	}
	return w.begun
}

func (w *callWaiter) block() (int, error) {
	if w.blocked == nil {
		w.blocked = newBlocked(w.direction.object.handle.Loop(), env.Env{})
	}
	return w.blocked.await(w)
}
