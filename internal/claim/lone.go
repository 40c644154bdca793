package claim

import "sync/atomic"

// A Lone is the holder of an algorithm that has one child at a time. It needs no group,
// which makes the commonest adaptors much smaller.
type Lone struct{ Holder }

// The Index of a Lone says what its algorithm does with a value.
const (
	passing = -1 - iota
	owning  // it is itself the taker for those above, and may keep a value while it runs its child again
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

// OpenEarly is OpenPassing for an algorithm that learns what is above it only if its child
// asks for an environment, and then calls Under.
func (l *Lone) OpenEarly() {
	l.Index = passing
	l.reset()
}

// Under returns the child's Ref. Calls may overlap, and all of one run have the same argument.
func (l *Lone) Under(above Ref) Ref {
	if l.Above() != above {
		atomic.StorePointer(&l.up, above.tagged)
	}
	return l.Ref()
}

// Above returns the claim that l was opened under.
func (l *Lone) Above() Ref { return l.loneParent() }

func (h *Holder) loneParent() Ref { return Ref{atomic.LoadPointer(&h.up)} }
