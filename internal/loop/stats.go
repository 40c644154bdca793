package loop

import (
	"sync/atomic"

	"github.com/coio-go/senders/internal/stall"
)

// Stats are a loop's counters. Package backend describes them.
type Stats struct {
	QueueDepth  int
	Timers      int
	PendingIO   int
	Completions uint64
}

// published are the consumer's counts as others may read them. The consumer
// copies them here once in a stride, so counting costs a hop no atomic step.
type published struct {
	ready, pendingIO, completions atomic.Int64
}

func (l *Loop) publish() {
	update(&l.published.ready, int64(l.ready.length+l.posted.length))
	update(&l.published.pendingIO, int64(l.pendingCount))
	update(&l.published.completions, int64(l.completions))
}

// update spares a count that has not changed the write, which costs far more than a read.
func update(count *atomic.Int64, n int64) {
	if count.Load() != n {
		count.Store(n)
	}
}

// Stats returns l's counters.
func (l *Loop) Stats() Stats {
	return Stats{
		QueueDepth:  l.inbox.count() + int(l.published.ready.Load()),
		Timers:      l.timers.count(),
		PendingIO:   int(l.published.pendingIO.Load() + l.guards.Load()/onePolledCall),
		Completions: uint64(l.published.completions.Load()),
	}
}

// SetWatch has w told of l's progress. It must follow Init at once.
func (l *Loop) SetWatch(w *stall.Watch) { l.watch = w }

// Watch returns what SetWatch was given, or nil.
func (l *Loop) Watch() *stall.Watch { return l.watch }
