package forkjoin

import (
	_ "sync/atomic" // for inlining: see package lockfree/atomic

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/lockfree/sync"
)

// A member is one job's share in a run: a stack of handles, each with a fork that waits.
//
// Most forks stay private, which takes no atomic write. Only the oldest are offered, as many
// as there are other members, and each Join tops them up. So an idle member finds the largest
// piece of work, also while this one is deep in a long computation.
type member struct {
	team *team

	// These belong to the member's job.
	base      Handle
	unoffered *Handle // no fork above it is private
	exiting   bool

	mu      sync.Mutex
	offers  list.List[*Handle] // oldest first
	offered atomic.Int32       // their number

	_ [128]byte // Members do not share a cache line.
}

func (m *member) mayOffer() bool { return m.offered.Load() < m.team.others }

// offerDownTo offers the oldest private forks, of which h's would be the newest.
func (m *member) offerDownTo(h *Handle) {
	for ; m.unoffered.depth <= h.depth && m.mayOffer(); m.unoffered = m.unoffered.child {
		if fork := m.unoffered; fork.state == private {
			fork.state, fork.link.Item = offered, fork
			m.mu.Lock()
			m.offers.Push(&fork.link)
			m.offered.Add(1)
			m.mu.Unlock()
			m.team.announceOffer()
		}
	}
}

// retract takes back the offer of h's fork, and reports false if it has been taken.
func (m *member) retract(h *Handle) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.offers.Has(&h.link) {
		return false
	}
	m.offers.Remove(&h.link)
	m.offered.Add(-1)
	return true
}

func (m *member) takeOffer() *Handle {
	if m.offered.Load() == 0 {
		return nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.offers.Empty() {
		return nil
	}
	m.offered.Add(-1)
	return m.offers.Pop()
}

// help makes one call that another member has offered, with h, if there is one.
func (m *member) help(h *Handle) bool {
	for _, other := range m.team.members {
		if fork := other.takeOffer(); fork != nil {
			m.callFor(fork, h)
			return true
		}
	}
	return false
}

func (m *member) callFor(fork, h *Handle) {
	defer m.team.announceDone(fork)
	fork.second.invoke(h)
}

// awaitFork returns once the member that took h's fork is done with it, and helps meanwhile.
func (m *member) awaitFork(h *Handle) {
	for !h.done.Load() {
		if !m.help(h.child) {
			m.team.sleep(h)
			if h.done.Load() && m.team.hasOffers() {
				m.team.announceOffer() // The wake-up may have been meant for one.
			}
		}
	}
	h.done.Store(false)
	h.state = settled
}

// A helper is a member as the receiver of its hop. It gives its worker back as soon as
// there is no offer. If the hop fails, the forks are left to those who offered them.
type helper member

func (h *helper) Env() env.Env   { return h.team.env }
func (h *helper) SetError(error) { h.team.leave() }
func (h *helper) SetStopped()    { h.team.leave() }

func (h *helper) SetValue(exec.Unit) {
	m := (*member)(h)
	defer m.team.leave()
	for working := true; working; {
		working = m.help(&m.base) || !m.team.tryRest(m)
	}
}
