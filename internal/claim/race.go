package claim

import (
	_ "sync" // for inlining: see package lockfree/atomic

	"github.com/coio-go/senders/internal/lockfree/sync"
)

// A Race lets at most one of its branches take something.
//
// A branch reserves the race when it is about to deliver, and the race is decided
// when a branch has completed in a way that ends it. From then on no other may
// take. A reservation falls if its branch fails in a race that goes on, so a taker
// that is refused before the decision stands by.
//
// A win in a nested race is one in those around it too, so they all share the lock
// of the outermost, their root.
type Race struct {
	Group
	root *Race

	// Guarded by root.mu.
	reserved, first *Holder
	chosen          bool // the reservation will not fall

	// Used only in a root.
	starting bool
	mu       sync.Mutex
	waits    *waits // made on demand
}

// waits are what a root has of takers that must wait, in it or in the races within it.
type waits struct {
	standing []Retrier
	channels channels
}

func (r *Race) needWaits() *waits {
	if r.waits == nil {
		r.waits = new(waits)
	}
	return r.waits
}

// A Retrier is a taker that stands by.
type Retrier interface {
	// Retry has it start again, and so ask again.
	Retry()
}

// Open begins a run.
func (r *Race) Open(parent Ref) {
	r.parent, r.race, r.root = parent, r, parent.root()
	if r.root == nil {
		r.root = r
	}
}

// Starting follows Open if several branches are to start together. Their channels are not
// waited for until Started, or each would interrupt the wait for the last.
func (r *Race) Starting() { r.starting = r.root == r }

// Started is called by whoever opened r, before the last of those branches starts.
func (r *Race) Started() {
	if r.starting {
		r.mu.Lock()
		r.starting = false
		r.unlock(false)
	}
}

// Close ends a run whose children have all completed, and returns the branch that has the
// reservation, or nil.
func (r *Race) Close() (reserved *Holder) {
	reserved = r.reserved
	r.parent, r.root, r.reserved, r.first, r.chosen, r.waits = Ref{}, nil, nil, nil, false, nil
	return reserved
}

// root returns the root of the races that r must win, or nil if there are none.
func (r Ref) root() *Race {
	for at := r; !at.Free(); at = at.holder().above() {
		if race := at.holder().race(); race != nil {
			return race.root
		}
	}
	return nil
}

// Racing reports whether r has a race to win.
func (r Ref) Racing() bool { return r.tagged != nil && r.root() != nil }

// Rivals reports whether r and other are in one race, so that only one can win.
func (r Ref) Rivals(other Ref) bool {
	root := r.root()
	return root != nil && root == other.root()
}

// lock also makes sure that no channel is being taken from.
func (r *Race) lock() {
	r.mu.Lock()
	if r.waits != nil && r.waits.channels.waiting != nil {
		r.waits.channels.interrupt()
	}
}

// unlock takes up the wait for channels again. With retry set, those who stand by
// try again.
func (r *Race) unlock(retry bool) {
	var standing []Retrier
	if w := r.waits; w != nil {
		if len(w.channels.cases) > 0 {
			r.resumeChannels()
		}
		if retry {
			standing, w.standing = w.standing, nil
		}
	}
	r.mu.Unlock()
	for _, taker := range standing {
		taker.Retry()
	}
}

// A prospect is how the races that a Ref must win stand.
type prospect uint8

const (
	open prospect = iota
	reservedByOther
	lost
)

// prospect needs the root's lock, as does take.
func (r Ref) prospect() (p prospect) {
	for at := r; !at.Free(); at = at.holder().above() {
		switch race := at.holder().race(); {
		case race == nil || race.reserved == at.holder():
		case race.first != nil:
			return lost
		case race.reserved != nil:
			p = reservedByOther
		}
	}
	return p
}

func (r Ref) setReserved(reserved bool) {
	for at := r; !at.Free(); at = at.holder().above() {
		switch race := at.holder().race(); {
		case race == nil:
		case reserved:
			race.reserved = at.holder()
		case race.reserved == at.holder():
			race.reserved = nil
		}
	}
}

func (r *Race) reserve(by Ref) bool {
	r.lock()
	granted := by.prospect() == open
	if granted {
		by.setReserved(true)
	}
	r.unlock(false)
	return granted
}

func (r *Race) reopen(by Ref) {
	r.lock()
	by.setReserved(false)
	r.unlock(true)
}

// StandBy follows a refusal. It reports false if the race is lost for good, and
// otherwise calls taker's Retry once that may have changed, which may be at once.
func (r Ref) StandBy(taker Retrier) bool {
	root := r.root()
	if root == nil {
		return false
	}
	root.mu.Lock()
	p := r.prospect()
	if p == reservedByOther {
		w := root.needWaits()
		w.standing = append(w.standing, taker)
	}
	root.mu.Unlock()
	if p == open {
		taker.Retry()
	}
	return p != lost
}

// Decide records that h's child has completed in a way that ends the race, and
// reports whether it is the first to.
func (r *Race) Decide(h *Holder) (first bool) {
	r.root.lock()
	first = r.first == nil
	if first {
		r.first = h
	}
	r.root.unlock(first)
	return first
}

// Choose is [Ref.Win] for a branch that will not give the win up. r must be [Ref.Racing].
func (r Ref) Choose() bool {
	if !r.Win() {
		return false
	}
	race := r.holder().race()
	for at := r; race == nil; race = at.holder().race() {
		at = at.holder().parent()
	}
	race.root.mu.Lock()
	defer race.root.mu.Unlock()
	race.chosen = true
	return true
}

// Over reports whether a branch has been chosen or has decided the race.
func (r *Race) Over() bool {
	r.root.mu.Lock()
	defer r.root.mu.Unlock()
	return r.chosen || r.first != nil
}
