//go:build unix

package coio

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
)

// A polledCall is a goroutine's read or write that waits in Go's own poller, as those of
// package net do. To wait by way of the loop would take a second wake-up, and often a second
// thread. Its direction's lock guards it, but for Nudge and interrupt.
//
// Whatever else should end the wait sets a deadline that has passed. The caller clears that
// and then looks for the reason, so one that comes late only makes it look again.
type polledCall struct {
	direction *direction
	conn      *Conn
	raw       syscall.RawConn    // the file's
	attempt   func(uintptr) bool // what it calls once the poller is listening, and whenever the socket is ready

	moved   int
	waiting bool // it counts as the loop's work, and has the direction's deadline and busy flag
	nudged  atomic.Bool
	listing loop.Listing
	request driver.Request // has what is left of the buffer

	setDeadline func(time.Time) error // the file's, in this direction
}

// pollerFor returns nil if Go's poller cannot take c, or c has been closed.
func (d *direction) pollerFor(c *Conn, op driver.Op) *polledCall {
	if !d.pollerAsked && c.isOS() && c.handle.Acquire() {
		defer c.handle.Release()
		c.cleanup.Stop() // The file closes the descriptor when that is collected.
		d.pollerAsked = true
		if file, pollable := c.handle.File(); pollable {
			d.polled = newPolledCall(d, c, op, file)
		}
	}
	return d.polled
}

func newPolledCall(d *direction, c *Conn, op driver.Op, file *os.File) *polledCall {
	p := &polledCall{direction: d, conn: c, setDeadline: file.SetWriteDeadline}
	if op == driver.Read {
		p.setDeadline = file.SetReadDeadline
	}
	p.raw, _ = file.SyscallConn() // It fails only for a nil file.
	r := &p.request
	r.Op, r.Handle = op, &c.handle.Handle

	// This is no method, since each frame that is open across a system call costs a mispredicted return.
	p.attempt = func(uintptr) (done bool) {
		for {
			if op == driver.Write || !p.readLeftovers() {
				sock.TransferEach([]*driver.Request{r})
			}
			if r.Err == driver.ErrWouldBlock { //nolint:errorlint // Never wrapped.
				return !p.waiting && !p.beginWait()
			}
			p.moved, r.Buf = p.moved+r.N, r.Buf[r.N:]
			if r.Err != nil || op == driver.Read || len(r.Buf) == 0 {
				return true
			}
		}
	}
	return p
}

func (p *polledCall) readLeftovers() (found bool) {
	r := &p.request
	r.N, r.Err = p.conn.handle.ReadLeftovers(r.Buf)
	return r.N > 0 || r.Err != nil
}

// run reads once into buf, or writes all of it.
func (p *polledCall) run(buf []byte) (moved int, err error) {
	d, h, r := p.direction, &p.conn.handle, &p.request
	if !h.Acquire() {
		return 0, d.object.fail(d.name, loop.ErrHandleClosed)
	}
	r.Buf, p.moved = buf, 0
	for again := true; again; {
		if r.Op == driver.Read {
			err = p.raw.Read(p.attempt)
		} else {
			err = p.raw.Write(p.attempt)
		}
		if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
			err = d.object.fail(d.name, cmp.Or(err, r.Err))
			break
		}
		err = p.whyInterrupted()
		again = err == nil
	}
	if p.waiting {
		p.endWait()
	}
	r.Buf = nil
	h.Release()
	return p.moved, err
}

// whyInterrupted returns nil if the call is to go on, as it does in net if its deadline has been
// put back meanwhile.
func (p *polledCall) whyInterrupted() error {
	_ = p.setDeadline(time.Time{}) // It has just worked.
	d := p.direction
	switch err := d.admit(nil); {
	case err != nil:
		return err
	case d.cancel.StopRequested():
		return d.object.fail(d.name, exec.ErrStopped)
	case p.nudged.Swap(false) && p.waiting && slices.Contains(loop.Beneath(), p.conn.handle.Loop()):
		return d.object.fail(d.name, loop.ErrDeadlock)
	}
	return nil
}

// beginWait lasts for the rest of the call. It reports false if a sender is waiting in the same direction.
func (p *polledCall) beginWait() bool {
	d, h := p.direction, &p.conn.handle
	p.waiting = h.Busy(p.request.Op).CompareAndSwap(false, true)
	if !p.waiting {
		p.request.Err = ErrBusy
		return false
	}
	h.Loop().PolledCallStarted()
	d.deadline.beginPolled(p)
	h.Loop().NudgeIfStuck(&p.listing, p)
	if h.Loop().Closed() { // That was before the call counted as work.
		p.interrupt()
	}
	return true
}

// beginPolled is begin for p, which is interrupted at the deadline.
func (d *deadline) beginPolled(p *polledCall) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting, d.polled = true, p
	d.enforce()
}

func (p *polledCall) endWait() {
	p.waiting = false
	p.direction.deadline.end()
	p.conn.handle.Busy(p.request.Op).Store(false)
	p.conn.handle.Loop().PolledCallFinished()
}

func (p *polledCall) interrupt() { _ = p.setDeadline(loop.LongAgo) } // It fails only once the file is closed.

// Nudge implements [loop.Nudger].
func (p *polledCall) Nudge() {
	p.nudged.Store(true)
	p.interrupt()
}
