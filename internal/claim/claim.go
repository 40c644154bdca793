// Package claim is how a sender that takes something and the algorithms above it
// agree that it is delivered or left where it was.
//
// Each algorithm that might drop a child's result gives that child a [Holder], in
// its environment. Holders form a chain up to the root. A taker walks it before it
// delivers: every race on the way must grant it the win, and every holder notes that
// its result is now one to take care of.
package claim

import (
	_ "sync/atomic" // for inlining: see package lockfree/atomic
	"unsafe"

	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A Group is what the holders of one algorithm share.
type Group struct {
	parent  Ref
	race    *Race // if the group is one
	gathers bool  // it waits for several values, and so is itself the taker for those above
}

// OpenGathering begins a run of a group that makes one value of its children's.
func (g *Group) OpenGathering(parent Ref) { g.parent, g.gathers = parent, true }

// A Holder learns what one child's result is worth. It is meant to be a field of
// that child's receiver.
type Holder struct {
	up       unsafe.Pointer // a *Group, or in a [Lone] the Ref above; either keeps its target alive
	flags    atomic.Uint32  // kept is set from any goroutine below, and the rest by one at a time
	Index    int32          // for the holder's owner; only a Lone's is negative
	disposal *Disposal
}

// The flags of a holder.
const (
	kept        = 1 << iota // no hop may drop the result
	won                     // the races up to the next gathering group are reserved for it
	taken                   // the value must be delivered, put back or carried in an error
	transformed             // with taken: the value is what a function made of the thing
)

// A Disposal says how to get rid of one value.
type Disposal struct {
	// PutBack, if set, returns the value to its source. If it reports true, that is
	// done, except for what lost carries.
	PutBack func() (done bool, lost error)
	// Discard, if set, stands in for exec.Discard.
	Discard func() error
	// GiveUp, if set, stands in for Discard when the value is unwanted and cannot be put
	// back. It is for a value of several parts, of which some must go in the error.
	GiveUp func() error
	// Indirect says that these two apply only if the value still is Of.
	Indirect bool
	Of       any
}

// Open readies h for a child of g, and returns the child's Ref.
func (h *Holder) Open(g *Group) Ref {
	h.up = unsafe.Pointer(g)
	return h.reset()
}

func (h *Holder) reset() Ref {
	h.disposal = nil
	if h.flags.Load() != 0 {
		h.flags.Store(0)
	}
	return h.Ref()
}

// Ref returns the child's Ref.
func (h *Holder) Ref() Ref { return Ref{unsafe.Pointer(h)} }

// group returns nil for a [Lone].
func (h *Holder) group() *Group {
	if h.Index < 0 {
		return nil
	}
	return (*Group)(h.up)
}

func (h *Holder) gathers() bool {
	return h.Index == owning || h.Index >= 0 && (*Group)(h.up).gathers
}

// race returns the race that h is a branch of, or nil.
func (h *Holder) race() *Race {
	if g := h.group(); g != nil {
		return g.race
	}
	return nil
}

// parent returns the claim that h was opened under.
func (h *Holder) parent() Ref {
	if g := h.group(); g != nil {
		return g.parent
	}
	return h.loneParent()
}

// above returns where a claim goes after h.
func (h *Holder) above() Ref {
	if h.gathers() {
		return Ref{}
	}
	return h.parent()
}

// A Receipt is what a holder has learned by the time its child completes.
type Receipt struct {
	flags    uint32
	Disposal *Disposal // or nil
}

// Receipt returns the receipt for the child's result.
func (h *Holder) Receipt() Receipt { return Receipt{h.flags.Load(), h.disposal} }

// Close is like Receipt, and lets go of the disposal.
func (h *Holder) Close() Receipt {
	r := h.Receipt()
	if r.Disposal != nil {
		h.disposal = nil
	}
	return r
}

// Kept reports whether a hop must deliver the result even after a stop request.
func (r Receipt) Kept() bool { return r.flags&kept != 0 }

// Won reports whether the value is one that has to win its races.
func (r Receipt) Won() bool { return r.flags&won != 0 }

// Taken reports whether the value is, or was made of, something that is now gone
// from its source.
func (r Receipt) Taken() bool { return r.flags&taken != 0 }

// Transformed reports whether a function has had the thing that was taken.
func (r Receipt) Transformed() bool { return r.flags&transformed != 0 }

// HasOwnDiscard reports whether something stands in for exec.Discard.
func (r Receipt) HasOwnDiscard() bool { return r.Disposal != nil && r.Disposal.Discard != nil }

// With returns the receipt for a value that is made of both.
func (r Receipt) With(other Receipt) Receipt {
	r.flags |= other.flags
	if r.Disposal == nil || other.HasOwnDiscard() && !r.HasOwnDiscard() {
		r.Disposal = other.Disposal
	}
	return r
}

// Begin says that an operation is starting. If an earlier one under the same holder
// has won a race, that was only a step after all, and the race is open again.
func (r Ref) Begin() {
	if !r.Free() {
		r.releaseIfWon()
	}
}

// BeginTaker is Begin for a taker whose only disposal is to put back. It returns a Ref that
// answers the taker as r would, and sooner.
func (r Ref) BeginTaker() Ref {
	r.Begin()
	return r.flagged()
}

func (r Ref) releaseIfWon() {
	switch h := r.holder(); {
	case h.Index == discarding:
		if h.flags.Load() != 0 {
			h.reset()
		}
		h.loneParent().Begin()
	case h.flags.Load()&won != 0:
		h.disposal = nil
		r.release()
	}
}

func (r Ref) release() {
	for at := r; !at.Free(); at = at.holder().above() {
		at.holder().flags.And(kept)
	}
	if root := r.root(); root != nil {
		root.reopen(r)
	}
}

// Keep is Begin for an operation whose result no hop may drop.
func (r Ref) Keep() {
	if r.tagged != nil {
		r.beginAndKeep()
	}
}

// beginAndKeep is apart so that Keep is inlined.
func (r Ref) beginAndKeep() {
	r.Begin()
	r.keep()
}

func (r Ref) keep() {
	for h := r.holder(); h != nil && h.flags.Load()&kept == 0; h = h.parent().holder() {
		if h.Index != discarding {
			h.flags.Or(kept)
		}
	}
}

// Take asks to deliver something that will then be gone from its source.
func (r Ref) Take() bool { return r.tagged == nil || r.ask(won|taken) }

// Win is like Take for something that can simply be discarded, such as a lock.
func (r Ref) Win() bool { return r.tagged == nil || r.ask(won) }

// Ask is Take or Win, for a value that someone below has won and the caller has held.
func (r Ref) Ask(held Receipt) bool { return r.tagged == nil || !held.Won() || r.ask(held.flags&^kept) }

func (r Ref) ask(flags uint32) bool {
	r = r.flagged()
	if r.Free() {
		r.keep()
		return true
	}
	if root := r.root(); root != nil && !root.reserve(r) {
		return false
	}
	r.mark(flags)
	return true
}

// mark also does what keep does, with one atomic write for each holder.
func (r Ref) mark(flags uint32) {
	at := r
	for ; !at.Free(); at = at.holder().parent() {
		if at.path()&throughFunction != 0 && flags&taken != 0 {
			flags |= transformed
		}
		if at.holder().Index != discarding {
			at.holder().flags.Or(flags | kept)
		}
		if at.holder().gathers() {
			at = at.holder().parent()
			break
		}
	}
	at.keep()
}

// Reversible reports whether an algorithm above might ask for the value to be put
// back. A race refuses beforehand instead, and a hop delivers.
func (r Ref) Reversible() bool {
	for at := r; at.tagged != nil && at.path() == 0; at = at.holder().parent() {
		if at.holder().gathers() {
			return true
		}
	}
	return false
}

// Dispose adds to what the holder knows of the value that is about to be sent.
// value is asked for only if a function will have it first.
func (r Ref) Dispose(d *Disposal, value func() any) {
	if r.tagged == nil || d == nil {
		return
	}
	if r.holder().Index == discarding && !r.Free() {
		r.holder().flags.Store(won) // If another operation begins, this value was not the last.
	}
	if r.path() == 0 && r.holder().disposal == nil {
		r.holder().disposal = d
		return
	}
	merged := *d
	if r.path() != 0 {
		if d.Discard == nil {
			return
		}
		merged.PutBack = nil
		if !d.Indirect {
			merged.Indirect, merged.Of = true, value()
		}
	}
	if before := r.holder().disposal; before != nil && merged.PutBack == nil {
		merged.PutBack = before.PutBack
	}
	r.holder().disposal = &merged
}

// Heard reports whether there is a holder to hear of a disposal.
func (r Ref) Heard() bool { return r.tagged != nil }
