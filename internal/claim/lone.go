package claim

import "sync/atomic"

// A Lone is the holder of an algorithm that has one child at a time. It needs no group,
// which makes the commonest adaptors much smaller.
type Lone struct{ Holder }

// The Index of a Lone says what its algorithm does with a value.
const (
	passing    = -1 - iota
	owning     // it is itself the taker for those above, and may keep a value while it runs its child again
	discarding // it needs only the disposal, and so is spared the flags; its parent is never another such
)

// OpenPassing readies l for a child whose value may be passed on, and returns the child's Ref.
func (l *Lone) OpenPassing(above Ref) Ref {
	l.up, l.Index = above.tagged, passing
	return l.reset()
}

// OpenOwning readies l for a child whose value is kept, and may be put back.
func (l *Lone) OpenOwning(above Ref) Ref {
	l.up, l.Index = above.tagged, owning
	return l.reset()
}

// OpenDiscarding readies l for a child whose value has served its purpose once it is sent.
func (l *Lone) OpenDiscarding(above Ref) Ref {
	l.up, l.Index = above.flagged().tagged, discarding
	return l.reset()
}

// OpenEarly is OpenPassing for an algorithm that learns what is above it only if its child
// asks for an environment, and then calls Under.
func (l *Lone) OpenEarly() {
	l.Index = passing
	l.reset()
}

// OpenDiscardingEarly is to OpenDiscarding what OpenEarly is to OpenPassing.
func (l *Lone) OpenDiscardingEarly() {
	l.Index = discarding
	l.reset()
}

// Under returns the child's Ref. Calls may overlap, and all of one run have the same argument.
func (l *Lone) Under(above Ref) Ref {
	if l.Index == discarding {
		above = above.flagged()
	}
	if l.Above() != above {
		atomic.StorePointer(&l.up, above.tagged)
	}
	return l.Ref()
}

// Above returns the claim that l was opened under.
func (l *Lone) Above() Ref { return l.loneParent() }

// OnlyDiscards reports whether the value will be discarded as soon as r's holder has it.
func (r Ref) OnlyDiscards() bool { return r.tagged != nil && r.holder().Index == discarding }

// flagged returns r as it reaches the nearest holder that needs the flags.
func (r Ref) flagged() Ref {
	if r.OnlyDiscards() {
		return r.holder().loneParent().through(r.path())
	}
	return r
}

func (h *Holder) loneParent() Ref { return Ref{atomic.LoadPointer(&h.up)} }
