package coio

import (
	"sync"
	"time"

	"github.com/coio-go/senders/env"
)

// A deadline is that of one direction of a [net.Conn]. It turns its passing into
// a stop request to the call that waits, of which there is at most one. A timer
// runs only while a call waits, so setting a deadline between calls is a store.
//
// The zero value never passes. Any goroutine may call set and passed.
type deadline struct {
	mu          sync.Mutex
	at          time.Time
	timer       *time.Timer
	armed       bool
	waiting     bool        // between begin and end
	interrupted bool        // the call that waits has been asked to stop
	polled      *polledCall // the call that waits, if that has no token
	link        env.StopLink
}

func (d *deadline) set(at time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.at = at
	d.enforce()
}

func (d *deadline) passed() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return !d.at.IsZero() && time.Until(d.at) <= 0
}

// begin returns the token for a call, which stops with parent or cancel, or at the
// deadline.
func (d *deadline) begin(parent, cancel env.StopToken) env.StopToken {
	d.mu.Lock()
	defer d.mu.Unlock()
	token := d.link.Open(parent)
	d.link.Follow(cancel)
	d.waiting, d.interrupted = true, false
	d.enforce()
	return token
}

// end follows the call's completion, and reports whether d asked it to stop.
func (d *deadline) end() (interrupted bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.waiting = false
	d.disarm()
	if d.polled == nil {
		d.link.Close()
	}
	d.polled = nil
	return d.interrupted
}

// enforce interrupts the call that waits, or sets the timer to. The caller has
// the lock, which is safe since I/O never completes inside a stop request.
func (d *deadline) enforce() {
	if !d.waiting || d.at.IsZero() {
		d.disarm()
		return
	}
	switch left := time.Until(d.at); {
	case left <= 0 && d.polled != nil:
		d.polled.interrupt()
	case left <= 0:
		d.interrupted = true
		d.link.RequestStop()
	case d.timer == nil:
		d.timer, d.armed = time.AfterFunc(left, d.fire), true
	default:
		d.timer.Reset(left)
		d.armed = true
	}
}

// fire may be late, and meant for an earlier call or deadline. So it checks the
// deadline again, rather than interrupt the call outright.
func (d *deadline) fire() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.enforce()
}

func (d *deadline) disarm() {
	if d.armed {
		d.timer.Stop()
		d.armed = false
	}
}
