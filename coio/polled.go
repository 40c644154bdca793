package coio

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
)

// A polledCall is a goroutine's read or write that waits in Go's own poller, as those of
// package net do. To wait by way of the loop would take a second wake-up, and often a second
// thread. Its direction's lock guards it, but for Nudge and HandleStop.
//
// Whatever else should end the wait sets a deadline that has passed. The caller clears that
// and then looks for the reason, so one that comes late only makes it look again.
type polledCall struct {
	direction *direction
	conn      *Conn
	op        driver.Op

	repeat      func(func(uintptr) bool) error // the file's Read or Write
	setDeadline func(time.Time) error
	attempt     func(uintptr) bool // p.tryOrWait, bound once

	buf     []byte
	moved   int
	err     error
	waiting bool // it counts as the loop's work, and has the direction's deadline and busy flag
	watched bool // the loop's lookout knows of this call

	callback env.StopCallback
	listing  loop.Listing
	nudged   atomic.Bool
}

// mayPoll reports whether Go's poller can take c. On Windows a socket can report to one
// completion port only, which is the loop's.
func (c *Conn) mayPoll() bool { return runtime.GOOS != "windows" && c.isOS() }

// beginPolling readies d for [polledCall.run].
func (d *direction) beginPolling(c *Conn, op driver.Op) error {
	if !c.handle.Acquire() {
		return loop.ErrHandleClosed
	}
	defer c.handle.Release()
	c.cleanup.Stop() // The file closes the descriptor when that is collected.
	file := c.handle.File()
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	d.polled = newPolledCall(d, c, op, file, raw)
	return nil
}

func newPolledCall(d *direction, c *Conn, op driver.Op, file *os.File, raw syscall.RawConn) *polledCall {
	p := &polledCall{direction: d, conn: c, op: op, repeat: raw.Write, setDeadline: file.SetWriteDeadline}
	if op == driver.Read {
		p.repeat, p.setDeadline = raw.Read, file.SetReadDeadline
	}
	p.attempt = p.tryOrWait
	return p
}

// run reads once into buf, or writes all of it.
func (p *polledCall) run(buf []byte) (moved int, err error) {
	d, h := p.direction, &p.conn.handle
	if !h.Acquire() {
		return 0, d.object.fail(d.name, loop.ErrHandleClosed)
	}
	p.buf, p.moved, p.watched = buf, 0, false
	err = p.finish()
	p.buf, p.err = nil, nil
	h.Release()
	return p.moved, err
}

func (p *polledCall) finish() error {
	d := p.direction
	for {
		err := p.repeat(p.attempt)
		waited := p.endWait()
		if err == nil {
			return d.object.fail(d.name, p.err)
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			return d.object.fail(d.name, err)
		}
		_ = p.setDeadline(time.Time{}) // It has just worked.
		// As in net, a call goes on if its deadline has been put back meanwhile.
		switch err := d.admit(nil); {
		case err != nil:
			return err
		case d.cancel.StopRequested():
			return d.object.fail(d.name, exec.ErrStopped)
		case p.nudged.Swap(false) && waited && slices.Contains(loop.Beneath(), p.conn.handle.Loop()):
			return d.object.fail(d.name, loop.ErrDeadlock)
		}
	}
}

// tryOrWait is called once the poller is listening, and again whenever the socket is ready.
func (p *polledCall) tryOrWait(uintptr) (done bool) {
	for {
		n, err := p.conn.tryHeld(p.op, p.buf[p.moved:])
		if errors.Is(err, driver.ErrWouldBlock) {
			return !p.waiting && !p.beginWait()
		}
		p.moved, p.err = p.moved+n, err
		if err != nil || p.op == driver.Read || p.moved == len(p.buf) {
			return true
		}
	}
}

// beginWait reports false if a sender is waiting in the same direction.
func (p *polledCall) beginWait() bool {
	d, h := p.direction, &p.conn.handle
	p.waiting = h.Busy(p.op).CompareAndSwap(false, true)
	if !p.waiting {
		p.err = ErrBusy
		return false
	}
	h.Loop().PolledCallStarted()
	p.callback.Register(d.deadline.begin(h.Loop().StopToken(), d.cancel), p)
	if !p.watched {
		p.watched = true
		h.Loop().NudgeIfStuck(&p.listing, p)
	}
	return true
}

func (p *polledCall) endWait() (waited bool) {
	waited, p.waiting = p.waiting, false
	if waited {
		p.callback.Unregister()
		p.direction.deadline.end()
		p.conn.handle.Busy(p.op).Store(false)
		p.conn.handle.Loop().PolledCallFinished()
	}
	return waited
}

// HandleStop implements [env.StopHandler].
func (p *polledCall) HandleStop() { _ = p.setDeadline(time.Unix(1, 0)) } // It fails only once the file is closed.

// Nudge implements [loop.Nudger].
func (p *polledCall) Nudge() {
	p.nudged.Store(true)
	p.HandleStop()
}
