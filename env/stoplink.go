package env

import (
	"cmp"
	"slices"
	"time"
	"unsafe"

	"github.com/coio-go/senders/internal/epoch"
)

// A StopLink is the stop source that an algorithm gives to its children: it
// stops when its parent token does, for the same reason, or on request. One link
// serves run after run of a reused operation without allocating, and a request meant
// for one run never reaches the next.
//
// The zero value is ready. Each run calls Open, then Follow or SetDeadline before it
// shares the token, then RequestStop from any goroutine, then Close once the children
// have completed and those requests have returned.
type StopLink struct {
	spare *linkedSource // replaces first, once that cannot be reused
	first linkedSource
}

// A linkedSource is all that a parent's callback touches, so a callback that comes
// late stops only a source that the link has left behind.
type linkedSource struct {
	source   StopSource
	parent   *StopSource // or nil
	callback StopCallback
	deadline time.Duration // since the epoch, which takes a third of the room; zero if none
	more     *linkExtras   // made on demand
}

func (s *linkedSource) HandleStop() { s.source.stop(s.parent.stopReason()) }

// link returns the linkedSource that s is part of, or nil.
func (s *StopSource) link() *linkedSource {
	if !s.linked {
		return nil
	}
	return (*linkedSource)(unsafe.Pointer(s)) // s is its first field, and keeps it alive.
}

// deadlineTime returns the deadline, or zero.
func (s *linkedSource) deadlineTime() (at time.Time) {
	if s.deadline != 0 {
		return epoch.Start.Add(s.deadline)
	} else if s.more != nil {
		return s.more.deadline
	}
	return at
}

type linkExtras struct {
	deadline time.Time   // one that is not on the monotonic clock
	others   []*follower // those past its length are spare

	// Nearly every link follows one more token at most, so others begins with these.
	room  [1]*follower
	first follower
}

// A follower passes one source's stop request on to another.
type follower struct {
	from, to *StopSource
	callback StopCallback
}

func (f *follower) HandleStop() { f.to.stop(f.from.stopReason()) }

func (l *StopLink) current() *linkedSource {
	if l.spare != nil {
		return l.spare
	}
	return &l.first
}

// Open begins a run under parent and returns the children's token.
func (l *StopLink) Open(parent StopToken) StopToken {
	s := l.begin(parent)
	if s.source.Token().StopRequested() {
		s.source.reset()
	}
	s.callback.Register(parent, s)
	return s.source.Token()
}

// OpenStopped is like Open followed by [StopSource.RequestStopCause], at a fraction of the cost.
func (l *StopLink) OpenStopped(parent StopToken, cause error) StopToken {
	s := &l.begin(parent).source
	if s.Token().StopRequested() {
		if cause == nil && !parent.StopRequested() && s.stopReason() == &cancelled {
			return s.Token() // The last run has left it just so.
		}
		s.reset()
	}
	if parent.StopRequested() {
		s.StopLike(parent)
	} else {
		s.RequestStopCause(cause)
	}
	return s.Token()
}

// begin returns the source for a run, which the last may have left stopped.
func (l *StopLink) begin(parent StopToken) *linkedSource {
	s := l.current()
	if s.source.state.Load()&tokenRetained != 0 {
		s = new(linkedSource)
		l.spare = s
	}
	s.source.linked, s.parent, s.deadline = true, parent.source, 0
	return s
}

func (s *linkedSource) extras() *linkExtras {
	if s.more == nil {
		more := new(linkExtras)
		more.room[0] = &more.first
		s.more, more.others = more, more.room[:0]
	}
	return s.more
}

// Follow has the present run stop when token does, too.
func (l *StopLink) Follow(token StopToken) {
	if !token.StopPossible() {
		return
	}
	s := l.current()
	more := s.extras()
	n := len(more.others)
	more.others = slices.Grow(more.others, 1)[:n+1]
	if more.others[n] == nil {
		more.others[n] = new(follower)
	}
	f := more.others[n]
	f.from, f.to = token.source, &s.source
	f.callback.Register(token, f)
}

// SetDeadline has the present run's token report a deadline. It sets no timer: the
// caller calls [StopSource.Expire] when the time comes.
func (l *StopLink) SetDeadline(at time.Time) {
	s := l.current()
	s.deadline = 0
	if epoch.Monotonic(at) {
		s.deadline = cmp.Or(at.Sub(epoch.Start), 1)
	} else if !at.IsZero() || s.more != nil {
		s.extras().deadline = at
	}
}

// Source returns the source of the present run.
func (l *StopLink) Source() *StopSource { return &l.current().source }

// RequestStop stops the children, as [StopSource.RequestStop] does.
func (l *StopLink) RequestStop() bool { return l.Source().RequestStop() }

// parents yields the sources that s follows.
func (s *linkedSource) parents(yield func(*StopSource) bool) {
	if s.parent != nil && !yield(s.parent) || s.more == nil {
		return
	}
	for _, other := range s.more.others {
		if !yield(other.from) {
			return
		}
	}
}

// Close ends the run. A context that was made of its token goes on following the
// parents and the deadline.
func (l *StopLink) Close() {
	s := l.current()
	inTime := s.callback.Unregister()
	if s.more != nil {
		for _, other := range s.more.others {
			inTime = other.callback.Unregister() && inTime
		}
	}
	if !inTime {
		s.source.state.Or(tokenRetained)
	}
	if s.source.state.Load()&tokenRetained != 0 {
		s.source.state.Or(linkClosed)
		if c := s.source.context.Load(); c != nil {
			c.outliveSource()
		}
		return
	}
	if c := s.source.context.Load(); c != nil {
		s.source.context.Store(nil)
		c.outliveSource()
	}
	s.parent = nil // An operation that is kept for reuse must not keep its last parent.
	if s.more != nil {
		for _, other := range s.more.others {
			other.from = nil
		}
		s.more.others, s.more.deadline = s.more.others[:0], time.Time{}
	}
}
