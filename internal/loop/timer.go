package loop

import (
	"math"
	"time"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/epoch"
	"github.com/coio-go/senders/internal/lockfree/sync"
	"github.com/coio-go/senders/internal/timers"
)

// maxSleep bounds a timed sleep, so that no driver meets a timeout too large
// for its system call.
const maxSleep = 24 * time.Hour

// A timerSet has the armed timers. They are behind a lock, not the inbox, so
// that a timeout can be armed and withdrawn without a turn of the loop.
//
// Whoever takes a timer out of the queue decides its outcome and queues it before
// unlocking, so that it counts as work throughout.
type timerSet struct {
	mu     sync.Mutex
	queue  timers.Queue[*Timer]
	wakeAt int64 // when the consumer's latest sleep was to end
	closed bool
}

func (t *timerSet) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.queue.Len()
}

// beginSleep returns how long the consumer may sleep.
func (t *timerSet) beginSleep(now int64) time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	deadline, ok := t.queue.Earliest()
	if !ok {
		t.wakeAt = math.MaxInt64
		return driver.Forever
	}
	t.wakeAt = max(now, min(deadline, now+int64(maxSleep)))
	return time.Duration(t.wakeAt - now)
}

// closeWith closes t and in as one, if both are empty.
func (t *timerSet) closeWith(in *inbox) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = t.queue.Len() == 0 && in.tryClose()
	return t.closed
}

func (l *Loop) expireTimers(now int64) {
	l.timers.mu.Lock()
	defer l.timers.mu.Unlock()
	l.timers.queue.Expire(now, func(t *Timer) { l.ready.push(&t.node) })
}

func (l *Loop) cancelTimers() {
	l.timers.mu.Lock()
	defer l.timers.mu.Unlock()
	l.timers.queue.Expire(math.MaxInt64, (*Timer).postStopped)
}

// A Timer has a runner run on a loop at a deadline. It is meant to be a field of that
// runner, and may be armed again once it has run or been withdrawn.
type Timer struct {
	loop *Loop
	node Node

	// Guarded by loop.timers.mu until the node is queued.
	entry   timers.Timer[*Timer]
	stopped bool
}

// Stopped tells the runner that the timer was cancelled, and is not due.
func (t *Timer) Stopped() bool { return t.stopped }

// Arm has r run on l once d has passed or l is stopped, unless l is closed. It returns when
// that will be on the clock of package time.
func (l *Loop) Arm(t *Timer, d time.Duration, r Runner) (time.Time, error) {
	deadline := addSaturating(l.now(), int64(d))
	t.bind(l, r)
	l.timers.mu.Lock()
	err := t.arm(deadline, d < 0, false)
	l.timers.mu.Unlock()
	if l.clock != nil {
		return time.Now().Add(d), err
	}
	return epoch.Start.Add(time.Duration(deadline)), err
}

func (t *Timer) bind(l *Loop, r Runner) {
	t.loop, t.node.Runner, t.entry.Owner, t.stopped = l, r, t, false
}

// arm needs the lock. past says that the deadline came before the wait began.
func (t *Timer) arm(deadline int64, past, cancelled bool) error {
	l := t.loop
	cancelled = cancelled || l.StopToken().StopRequested()
	switch {
	case l.timers.closed:
		return ErrClosed
	case cancelled && past: // The result was there before the request was seen.
		l.Post(&t.node)
	case cancelled:
		t.postStopped()
	default:
		l.timers.queue.Add(&t.entry, deadline)
		if deadline < l.timers.wakeAt {
			l.rouse()
		}
	}
	return nil
}

func (t *Timer) postStopped() {
	t.stopped = true
	t.loop.Post(&t.node)
}

// Withdraw takes t back, and reports whether that was in time for its runner never to run.
func (t *Timer) Withdraw() bool {
	l := t.loop
	l.timers.mu.Lock()
	removed := l.timers.queue.Remove(&t.entry)
	wasLast := removed && l.timers.queue.Len() == 0 && !l.held.Load()
	l.timers.mu.Unlock()
	if wasLast {
		l.rouse() // Run may be waiting for nothing else.
	}
	return removed
}
