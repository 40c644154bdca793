package env

// A StopLink is the stop source that an algorithm gives to its children: it
// stops when its parent token does, or on request. One link serves run after
// run of a reused operation without allocating, and a request meant for one
// run never reaches the next.
//
// The zero value is ready. Each run calls Open, then RequestStop from any
// goroutine, then Close once the children have completed and those requests
// have returned.
type StopLink struct {
	spare *linkedSource // replaces first, once that cannot be reused
	first linkedSource
}

// A linkedSource is all that the parent's callback touches, so a callback that
// comes late stops only a source that the link has left behind.
type linkedSource struct {
	source StopSource
	parent StopCallback
}

func (s *linkedSource) HandleStop() { s.source.RequestStop() }

func (l *StopLink) current() *linkedSource {
	if l.spare != nil {
		return l.spare
	}
	return &l.first
}

// Open begins a run under parent and returns the children's token.
func (l *StopLink) Open(parent StopToken) StopToken {
	s := l.current()
	switch state := s.source.state.Load(); {
	case state&tokenRetained != 0:
		s = new(linkedSource)
		l.spare = s
	case state&stopRequested != 0:
		s.source.slot.Store(nil)
		s.source.state.Store(0)
	}
	s.parent.Register(parent, s)
	return s.source.Token()
}

// Source returns the source of the present run.
func (l *StopLink) Source() *StopSource { return &l.current().source }

// RequestStop stops the children, as [StopSource.RequestStop] does.
func (l *StopLink) RequestStop() bool { return l.Source().RequestStop() }

// Close ends the run.
func (l *StopLink) Close() {
	if s := l.current(); !s.parent.Unregister() {
		s.source.Token().Retain()
	}
}
