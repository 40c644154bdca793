//go:build unix

package backend

import (
	"sync/atomic"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// readiness meets the driver contract with an interface that only says when a
// call would not block. It is the larger part of the epoll and poll drivers.
//
// A request is tried at once, and waits only if that would block. So it does not
// matter whether events are edges or levels, and one too many does no harm.
type readiness struct {
	sock.OS
	trier   sock.Trier
	serials atomic.Uint64
	watches []watch // by descriptor
	// subscribe has the poller report on w's descriptor, and sets w.subscribed.
	subscribe func(w *watch) error
}

// A watch is what is known of one descriptor.
type watch struct {
	fd               driver.FD
	serial           uint64 // a handle with any other is a successor
	readers, writers driver.Queue
	subscribed       bool

	// A TCP read that does not fill its buffer has emptied the socket, so the
	// next would block and is not tried until an event comes. That saves a third
	// of an echo's system calls. It does not hold once the end of the stream, an
	// error or urgent data has been reported, as no further event tells of them.
	drained, irregular bool
}

func (w *watch) waiting(op driver.Op) *driver.Queue {
	if op.Inbound() {
		return &w.readers
	}
	return &w.writers
}

// Attach refuses regular files, which are always ready and yet may block.
func (d *readiness) Attach(h *driver.Handle) error {
	h.Serial = d.serials.Add(1)
	if h.Kind == driver.File {
		return driver.ErrBlocking
	}
	return nil
}

func (d *readiness) watchOf(h *driver.Handle) *watch {
	if missing := int(h.FD) + 1 - len(d.watches); missing > 0 {
		d.watches = append(d.watches, make([]watch, missing)...)
	}
	w := &d.watches[h.FD]
	if w.serial != h.Serial {
		*w = watch{fd: h.FD, serial: h.Serial}
	}
	return w
}

func (d *readiness) Submit(r *driver.Request) bool {
	w := d.watchOf(r.Handle)
	queue := w.waiting(r.Op)
	if queue.Front() == nil && (r.Op != driver.Read && r.Op != driver.WhenReadable || !w.drained) && d.try(w, r) {
		return true
	}
	if !w.subscribed {
		if r.Err = d.subscribe(w); r.Err != nil {
			return true
		}
	}
	queue.Push(r)
	return false
}

func (d *readiness) try(w *watch, r *driver.Request) bool {
	done := d.trier.Try(r)
	if r.Op.Inbound() {
		w.drained = done && 0 < r.N && r.N < len(r.Buf) && r.Handle.Kind == driver.TCP && !w.irregular
	}
	return done
}

func (d *readiness) Cancel(r *driver.Request) {
	w := &d.watches[r.Handle.FD]
	w.waiting(r.Op).Remove(r)
	// A read that was never tried may have had its result all along.
	if untried := r.Op.Inbound() && w.drained; !untried || !d.try(w, r) {
		r.Err = driver.ErrCanceled
	}
	r.Complete()
}

// An event is what a poller reports of a descriptor.
type event struct{ readable, writable, irregular bool }

// dispatch tries the requests that e may have made possible.
func (d *readiness) dispatch(fd int, e event) {
	w := &d.watches[fd]
	w.irregular = w.irregular || e.irregular
	if e.readable || e.irregular {
		w.drained = false
		d.serve(w, &w.readers)
	}
	if e.writable || e.irregular {
		d.serve(w, &w.writers)
	}
}

func (d *readiness) serve(w *watch, queue *driver.Queue) {
	for r := queue.Front(); r != nil && d.try(w, r); r = queue.Front() {
		queue.Remove(r)
		r.Complete()
	}
}
