package claim

import (
	"sync/atomic"
	"unsafe"
)

// A Lone is the holder of an algorithm that has one child at a time. It needs no group
// of its own, which makes the commonest adaptors much smaller.
type Lone struct {
	Holder
	above unsafe.Pointer // a Ref
}

// These stand in for the groups of all Lones.
var (
	passing = Group{lone: true}
	owning  = Group{lone: true, gathers: true, owns: true}
)

// OpenPassing readies l for a child whose value may be passed on, and returns the child's Ref.
func (l *Lone) OpenPassing(above Ref) Ref {
	l.above = above.tagged
	return l.Open(&passing)
}

// OpenOwning readies l for a child whose value is kept, and may be put back.
func (l *Lone) OpenOwning(above Ref) Ref {
	l.above = above.tagged
	return l.Open(&owning)
}

// OpenEarly is OpenPassing for an algorithm that learns what is above it only if its child
// asks for an environment, and then calls Under.
func (l *Lone) OpenEarly() { l.Open(&passing) }

// Under returns the child's Ref. Calls may overlap, and all of one run have the same argument.
func (l *Lone) Under(above Ref) Ref {
	if atomic.LoadPointer(&l.above) != above.tagged {
		atomic.StorePointer(&l.above, above.tagged)
	}
	return l.Ref()
}

// Above returns the claim that l was opened under.
func (l *Lone) Above() Ref { return Ref{atomic.LoadPointer(&l.above)} }
