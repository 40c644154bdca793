package env

import (
	"context"
	"sync"
	"time"
	"unsafe"
	"weak"

	"github.com/coio-go/senders/internal/bubble"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A doneSignal tells those who wait for a [tokenContext] that it has ended: whoever has its
// Done channel, and the signals of the contexts below it.
//
// While the context's run lasts, its source fires the signal. Afterwards the signal watches
// the context's parents and deadline, until it fires or the collector finds it unused.
type doneSignal struct {
	reason    atomic.Pointer[stopReason] // set once the channel is closed
	followers StopSource                 // stopped after that, with no lock held

	watching atomic.Bool    // whoever sets it makes the watches
	oneWatch [1]parentWatch // room for them

	mu       sync.Mutex
	trigger  atomic.Pointer[trigger] // made on demand; read without the lock too
	channel  weak.Pointer[byte]      // replaces trigger once the context is unreachable
	watches  []parentWatch
	timer    *time.Timer
	isRecent bool
	recent   list.Link[recentContext] // guarded by newlyWatching
}

// A parentWatch fires a signal when one parent of its context ends. It keeps that parent
// reachable, so that the parent goes on watching too.
type parentWatch struct {
	signal   *doneSignal
	parent   context.Context
	callback StopCallback // with the followers of a tokenContext
	stop     func() bool  // for any other
}

func (w *parentWatch) begin() {
	if p, ok := w.parent.(*tokenContext); ok {
		w.callback.Register(p.doneSignal().followers.Token(), w)
	} else {
		w.stop = context.AfterFunc(w.parent, w.HandleStop)
	}
}

func (w *parentWatch) HandleStop() { w.signal.fire(reasonOf(w.parent)) }

// standard returns the context whose Done channel s closes.
func (s *doneSignal) standard() context.Context {
	if t := s.trigger.Load(); t != nil {
		return t.child
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.trigger.Load() == nil {
		t := newTrigger()
		if r := s.reason.Load(); r != nil {
			t.pull(r)
		}
		s.trigger.Store(t)
	}
	return s.trigger.Load().child
}

// fire closes the channel, unless it has been.
func (s *doneSignal) fire(r *stopReason) {
	if s.reason.Load() == nil && s.closeChannel(r) {
		s.followers.RequestStop()
	}
}

func (s *doneSignal) closeChannel(r *stopReason) (first bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reason.Load() != nil {
		return false
	}
	if t := s.trigger.Load(); t != nil {
		t.pull(r)
	} else if p := s.channel.Value(); p != nil {
		// p is the pointer that a channel value is, and keeps the channel alive.
		close(*(*chan struct{})(unsafe.Pointer(&p)))
	}
	s.reason.Store(r)
	s.unwatch()
	return true
}

// watch has s fire when c's deadline passes or one of its parents is done.
func (s *doneSignal) watch(c *tokenContext) {
	if c.parent == nil && c.deadline.IsZero() || s.watching.Swap(true) {
		return
	}
	// To ask a parent anything may fire s, so this holds no lock.
	watches := s.oneWatch[:0]
	if len(c.others) > 0 {
		watches = make([]parentWatch, 0, len(c.others)+1) // A callback must not move.
	}
	for parent := range c.parents {
		watches = append(watches, parentWatch{signal: s, parent: parent})
		watches[len(watches)-1].begin()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches = watches
	if s.reason.Load() != nil {
		s.unwatch()
		return
	}
	// Other goroutines may not touch what belongs to a synctest bubble.
	now := time.Now()
	inBubble := bubble.Made(now)
	if inBubble || c.deadline.Sub(now) <= nearDeadline {
		s.startTimer(c.deadline)
	}
	if !inBubble {
		s.isRecent = true
		newlyWatching.add(s, c)
	}
}

// startTimer needs the lock, as does unwatch.
func (s *doneSignal) startTimer(deadline time.Time) {
	if s.timer == nil && !deadline.IsZero() {
		s.timer = time.AfterFunc(time.Until(deadline), func() { s.fire(&expired) })
	}
}

func (s *doneSignal) unwatch() {
	for i := range s.watches {
		if w := &s.watches[i]; w.stop != nil {
			w.stop()
		} else {
			w.callback.Unregister()
		}
	}
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.isRecent {
		s.isRecent = false
		newlyWatching.remove(&s.recent)
	}
	s.watches, s.timer = nil, nil
}
