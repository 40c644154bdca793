//go:build unix

package readiness

import (
	"math"
	"slices"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/sock"
)

// A turn reads from few enough connections for their state and their bytes to stay in the
// caches until it has used them.
const (
	// MaxReads is the most that one batch has.
	MaxReads = 32
	minReads = 2

	bytesInATurn = 128 << 10 // a part of a processor's second-level cache
)

// A batch has the calls that the next Flush makes: every write, and the oldest reads.
//
// The other reads wait in line, be they new or woken by an event. If new ones went first,
// connections that always have more to read would starve those that had to wait.
type batch struct {
	requests    []*driver.Request // each has its index plus one as its Tag
	reads, room int
	line        list.List[*driver.Request] // each has inLine as its Tag
	prefetched  int                        // of those, roughly
	sincePoll   int                        // reads that have been tried
}

const inLine = math.MaxUint32

func (b *batch) add(r *driver.Request) {
	if r.Op == driver.Read && (b.reads >= b.room || !b.line.Empty()) {
		r.Tag, r.Link.Item = inLine, r
		b.line.Push(&r.Link)
	} else {
		b.admit(r)
	}
}

func (b *batch) admit(r *driver.Request) {
	b.requests = append(b.requests, r)
	r.Tag = uint32(len(b.requests))
	if r.Op == driver.Read {
		b.reads++
	}
}

func (b *batch) remove(r *driver.Request) {
	if r.Tag == inLine {
		b.line.Remove(&r.Link)
	} else {
		end := len(b.requests) - 1
		last := b.requests[end]
		b.requests[r.Tag-1], last.Tag = last, r.Tag
		b.requests = slices.Delete(b.requests, end, end+1)
		if r.Op == driver.Read {
			b.reads--
		}
	}
	r.Tag = 0
}

func (b *batch) fill() {
	for b.reads < max(b.room, minReads) && !b.line.Empty() {
		if b.prefetched == 0 {
			b.prefetch()
		}
		b.prefetched--
		b.admit(b.line.Pop())
	}
}

// prefetch has the first reads in line load their state, all at once.
func (b *batch) prefetch() {
	for link := b.line.Front(); link != nil && b.prefetched < MaxReads; link = link.Next() {
		prefetch(link.Item)
		b.prefetched++
	}
}

func prefetch(r *driver.Request) {
	if owner, ok := r.Owner.(driver.Prefetcher); ok {
		owner.Prefetch()
	}
}

// end empties the batch, whose reads gave that many bytes, and sizes the next to match.
func (b *batch) end(bytes int) {
	if b.reads > 0 {
		b.room = min(max(b.reads*bytesInATurn/(bytes+1), minReads), MaxReads)
	}
	b.sincePoll += b.reads
	clear(b.requests)
	b.requests, b.reads = b.requests[:0], 0
}

// PollDue reports whether to ask for events, given how many one poll can bring. While reads
// are in line, it is enough to take events in as fast as those are served.
func (t *Table) PollDue(events int) bool {
	due := t.batch.line.Empty() || t.batch.sincePoll >= events
	if due {
		t.batch.sincePoll = 0
	}
	return due
}

// Flush makes the calls that were put off or are due to be tried again, and
// reports whether any request was completed. If none was, no read is left in line.
func (t *Table) Flush() (completed bool, err error) {
	completed = t.retryDue()
	for more := true; more; more = !completed && !t.batch.line.Empty() {
		t.batch.fill()
		if t.TransferAll == nil || len(t.batch.requests) <= 1 {
			sock.TransferEach(t.batch.requests)
		} else if err := t.TransferAll(t.batch.requests); err != nil {
			return completed, err
		}
		completed = t.settleBatch() || completed
	}
	return completed, nil
}

// settleBatch completes the requests whose calls have been made, or has them wait.
func (t *Table) settleBatch() (completed bool) {
	bytes := 0
	for _, r := range t.batch.requests {
		r.Tag = 0
		if r.Op == driver.Read {
			bytes += r.N
		}
		w, done := &t.Watches[r.Handle.FD], r.Err != driver.ErrWouldBlock //nolint:errorlint // Never wrapped.
		w.noteResult(r, done)
		if !done {
			r.Err = nil
			done = !t.wait(w, r)
		}
		if done {
			r.Complete()
			completed = true
		}
	}
	t.batch.end(bytes)
	return completed
}
