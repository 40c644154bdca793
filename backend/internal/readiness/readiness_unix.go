//go:build unix

package readiness

import (
	"cmp"
	"sync/atomic"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/sock"
)

// A Table has the requests that wait for each descriptor, and makes their calls.
// It is the larger part of the epoll, io_uring and poll drivers.
//
// A request is tried first, and waits only if that would block. So it does not
// matter whether events are edges or levels, and one too many does no harm.
//
// Reads and writes of stream sockets are put off until Flush, which makes a whole
// turn's together. Go code that runs between two system calls finds the caches
// and branch predictors cold, and a ring can make them all in one.
type Table struct {
	sock.OS

	// Subscribe has the poller report on w's descriptor, and sets w.Subscribed.
	Subscribe func(w *Watch) error
	// TransferAll, if set, makes the calls of a batch in place of the table. It
	// sets the N and Err of each request, with [driver.ErrWouldBlock] for EAGAIN.
	TransferAll func([]*driver.Request) error

	// Watches is indexed by descriptor.
	Watches []Watch

	waiting int // requests in the watches' lists
	trier   sock.Trier
	serials atomic.Uint64
	batch   batch
	retries retries
}

// Waiting returns how many requests wait for events.
func (t *Table) Waiting() int { return t.waiting }

// A Watch is what is known of one descriptor.
type Watch struct {
	FD               driver.FD
	serial           uint64 // a handle with another has reused the number
	Readers, Writers list.List[*driver.Request]
	Subscribed       bool
	// Muted is set while the poller does not report input. Subscribe must clear it.
	Muted bool
	// Unheeded counts the events of input that have found no read, since one last had to wait.
	Unheeded uint8
	// Retrying is set while the descriptor's requests are tried again by the clock.
	Retrying bool

	// A TCP read that does not fill its buffer has emptied the socket, so the
	// next would block and is not tried until an event comes. That saves a third
	// of an echo's system calls. It does not hold once the end of the stream, an
	// error or urgent data has been reported, as no further event tells of them.
	drained, irregular bool
}

// Waiting reports whether any request waits for w.
func (w *Watch) Waiting() bool { return !w.Readers.Empty() || !w.Writers.Empty() }

func (w *Watch) queueFor(op driver.Op) *list.List[*driver.Request] {
	if op.Inbound() {
		return &w.Readers
	}
	return &w.Writers
}

// noteResult records what the end of r's call says of the socket.
func (w *Watch) noteResult(r *driver.Request, done bool) {
	if r.Op.Inbound() {
		w.drained = done && 0 < r.N && r.N < len(r.Buf) && r.Handle.Kind == driver.TCP && !w.irregular
	}
}

// Attach refuses regular files, which are always ready and yet may block.
func (t *Table) Attach(h *driver.Handle) (err error) {
	h.Serial = t.serials.Add(1)
	if h.Kind != driver.File {
		return nil
	}
	h.Direct, err = sock.IsDirect(h.FD)
	return cmp.Or(err, driver.ErrBlocking)
}

func (t *Table) watchOf(h *driver.Handle) *Watch {
	if missing := int(h.FD) + 1 - len(t.Watches); missing > 0 {
		t.Watches = append(t.Watches, make([]Watch, missing)...)
	}
	w := &t.Watches[h.FD]
	if w.serial != h.Serial {
		*w = Watch{FD: h.FD, serial: h.Serial}
	}
	return w
}

// batchable reports whether r may be put off until Flush. That keeps the order of
// bytes, since the core lets a stream have only one request in each direction.
func batchable(r *driver.Request) bool {
	return (r.Op == driver.Read || r.Op == driver.Write) && r.Handle.Kind.IsSocket()
}

// Submit implements [driver.IO].
func (t *Table) Submit(r *driver.Request) (done bool) {
	w := t.watchOf(r.Handle)
	switch {
	case !w.queueFor(r.Op).Empty(), w.drained && (r.Op == driver.Read || r.Op == driver.WhenReadable):
	case batchable(r):
		t.batch.add(r)
		return false
	case t.try(w, r):
		return true
	}
	return !t.wait(w, r)
}

// wait queues r until an event comes. If that fails, r has the error.
func (t *Table) wait(w *Watch, r *driver.Request) (waiting bool) {
	if r.Op.Inbound() {
		w.Unheeded = 0
	}
	if !w.Subscribed || w.Muted && r.Op.Inbound() {
		r.Err = t.Subscribe(w)
		if r.Err != nil {
			return false
		}
	}
	r.Link.Item = r
	w.queueFor(r.Op).Push(&r.Link)
	t.waiting++
	return true
}

func (t *Table) try(w *Watch, r *driver.Request) (done bool) {
	outcome := t.trier.Try(r)
	if outcome == sock.TryLater {
		t.RetryLater(w)
	}
	w.noteResult(r, outcome == sock.Done)
	return outcome == sock.Done
}

// Cancel implements [driver.IO].
func (t *Table) Cancel(r *driver.Request) {
	w := &t.Watches[r.Handle.FD]
	untried := r.Tag != 0 || r.Op.Inbound() && w.drained
	if r.Tag != 0 {
		t.batch.remove(r)
	} else {
		w.queueFor(r.Op).Remove(&r.Link)
		t.waiting--
	}
	// A request that was never tried may have had its result all along.
	if !untried || !t.try(w, r) {
		r.Err = driver.ErrCanceled
	}
	r.Complete()
}

// An Event is what a poller reports of a descriptor.
type Event struct{ Readable, Writable, Irregular bool }

// Prefetch has the read that waits for fd, if any, load its state ahead of Dispatch.
func (t *Table) Prefetch(fd int) {
	if link := t.Watches[fd].Readers.Front(); link != nil {
		prefetch(link.Item)
	}
}

// Dispatch tries the requests that e may have made possible, or adds them to the
// batch. It reports whether there were any that need not wait longer.
func (t *Table) Dispatch(fd int, e Event) (progress bool) {
	w := &t.Watches[fd]
	w.irregular = w.irregular || e.Irregular
	if e.Readable || e.Irregular {
		w.drained = false
		if w.Readers.Empty() {
			w.Unheeded++
		}
		progress = t.serve(w, &w.Readers, !w.irregular)
	}
	// A send that fails for a full receiver makes its own socket report as writable,
	// so trying it again at that event would spin.
	if e.Writable && !w.Retrying || e.Irregular {
		progress = t.serve(w, &w.Writers, !w.irregular) || progress
	}
	return progress
}

func (t *Table) serve(w *Watch, queue *list.List[*driver.Request], mayBatch bool) (progress bool) {
	for ; !queue.Empty(); progress = true {
		r := queue.Front().Item
		putOff := mayBatch && batchable(r)
		if !putOff && !t.try(w, r) {
			break
		}
		queue.Pop()
		t.waiting--
		if putOff {
			t.batch.add(r)
		} else {
			r.Complete()
		}
	}
	return progress
}
