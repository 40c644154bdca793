package env

import (
	"reflect"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/coio-go/senders/internal/list"
)

// No one calls a cancel function for a context that has outlived its source. So that a
// long-lived parent does not gather their signals, the garbage collector ends each watch, in
// two stages. When the context is unreachable, only its channel can still be waited for, and
// the signal keeps just a weak pointer to that. When the channel is unreachable too, the
// watch ends.
//
// That costs more than all the rest, and a request's context usually ends moments later. So
// it is put off for one or two periods, as is the timer of a deadline that is further away.
const (
	collectionPeriod = time.Millisecond
	nearDeadline     = 10 * collectionPeriod
)

// recentContexts are those whose signals began to watch in the last period or in this one,
// and have not fired.
type recentContexts struct {
	mu      sync.Mutex
	list    list.List[recentContext]
	period  uint64
	running bool
}

type recentContext struct {
	context *tokenContext
	signal  *doneSignal
	period  uint64
}

var newlyWatching recentContexts

func (r *recentContexts) add(s *doneSignal, c *tokenContext) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s.recent.Item = recentContext{c, s, r.period}
	r.list.Push(&s.recent)
	if !r.running {
		r.running = true
		time.AfterFunc(collectionPeriod, r.endPeriod)
	}
}

func (r *recentContexts) remove(link *list.Link[recentContext]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.list.Has(link) {
		r.list.Remove(link)
		link.Item.context = nil
	}
}

// endPeriod uses only plain locks, since it may run during any interleaving.
func (r *recentContexts) endPeriod() {
	var due []recentContext
	r.mu.Lock()
	for link := r.list.Front(); link != nil && link.Item.period < r.period; link = r.list.Front() {
		due = append(due, r.list.Remove(link))
		link.Item.context = nil
	}
	r.period++
	if r.running = !r.list.Empty(); r.running {
		time.AfterFunc(collectionPeriod, r.endPeriod)
	}
	r.mu.Unlock()
	for _, item := range due {
		item.signal.watchUntilCollected(item.context)
	}
}

func (s *doneSignal) watchUntilCollected(c *tokenContext) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isRecent { // Otherwise it has fired.
		s.isRecent = false
		s.startTimer(c.deadline)
		runtime.AddCleanup(c, contextCollected, weak.Make(s))
	}
}

func contextCollected(signal weak.Pointer[doneSignal]) {
	s := signal.Value()
	if s == nil || s.reason.Load() != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.trigger.Load()
	if t == nil || s.reason.Load() != nil {
		s.unwatch()
		return
	}
	channel := (*byte)(reflect.ValueOf(t.child.Done()).UnsafePointer()) // It keeps the channel alive.
	s.channel = weak.Make(channel)
	s.trigger.Store(nil)
	runtime.AddCleanup(channel, channelCollected, signal)
}

func channelCollected(signal weak.Pointer[doneSignal]) {
	if s := signal.Value(); s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.unwatch()
	}
}
