package algo

import "github.com/coio-go/senders/internal/fault"

// rootMember is a scope as a member of its root.
type rootMember Scope

// The values of Scope.listing.
const (
	unlisted = iota
	listed
	inDoubt
)

// Busy keeps the listing that spares most children the root's lock. Whoever changes the count
// reads it afterwards, and Busy puts it in doubt before it reads the count.
func (m *rootMember) Busy() bool {
	m.listing.Store(inDoubt)
	if m.state.Load() >= oneChild || m.unheard.Load() {
		m.listing.Store(listed)
		return true
	}
	m.listing.Store(unlisted)
	return false
}

// tellRootOfWork follows the start of a child, unless that has ended too.
func (s *Scope) tellRootOfWork() {
	if s.root != nil && s.state.Load() >= oneChild && s.listing.Load() != listed {
		s.root.Update(&s.membership)
	}
}

// tellRootOfRest follows the end of the last child.
func (s *Scope) tellRootOfRest() {
	if s.root != nil && (s.listing.Load() != unlisted || s.unheard.Load()) {
		s.root.Update(&s.membership)
	}
}

func (m *rootMember) RootEnding() {
	s := (*Scope)(m)
	s.mu.Lock()
	var unheard error
	if !s.orphaned && !s.joined && s.joiners.Empty() {
		unheard = fault.Join(s.failures...)
	}
	s.orphaned = true
	s.unheard.Store(false)
	s.mu.Unlock()
	fault.Log(unheard)
	s.RequestStop()
	s.root.Update(&s.membership)
}
