//go:build unix

package readiness

import (
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

func (t *Table) addToBatch(r *driver.Request) {
	t.batch = append(t.batch, r)
	r.Tag = uint32(len(t.batch))
}

func (t *Table) removeFromBatch(r *driver.Request) {
	end := len(t.batch) - 1
	last := t.batch[end]
	t.batch[r.Tag-1], last.Tag = last, r.Tag
	t.batch[end], r.Tag = nil, 0
	t.batch = t.batch[:end]
}

// Flush makes the calls that were put off or are due to be tried again, and
// reports whether any request was completed.
func (t *Table) Flush() (completed bool, err error) {
	completed, t.Moved = t.retryDue(), 0
	if t.TransferAll != nil && len(t.batch) > 1 {
		if err := t.TransferAll(t.batch); err != nil {
			return completed, err
		}
	} else {
		sock.TransferEach(t.batch)
	}
	for _, r := range t.batch {
		r.Tag = 0
		t.Moved += r.N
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
	clear(t.batch)
	t.batch = t.batch[:0]
	return completed, nil
}
