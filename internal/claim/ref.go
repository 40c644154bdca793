package claim

import "unsafe"

// A Ref is a holder as an operation below it sees it. The zero value has none, and
// grants everything.
//
// Every environment has one, so it is a single word: the holder's address plus a path. That
// points into the holder, and so keeps it alive.
type Ref struct{ tagged unsafe.Pointer }

// A path says what lies between an operation and its holder.
type path uintptr

const (
	throughFunction path = 1 << iota // the value will have been another's, and cannot be put back
	earlierStep                      // more work follows, so this decides no race

	pathBits = uintptr(throughFunction | earlierStep) // zero in a holder's address
)

func (r Ref) holder() *Holder { return (*Holder)(unsafe.Pointer(uintptr(r.tagged) &^ pathBits)) }
func (r Ref) path() path      { return path(uintptr(r.tagged) & pathBits) }

func (r Ref) through(p path) Ref {
	if r.tagged == nil {
		return r
	}
	return Ref{unsafe.Add(r.tagged, uintptr(p)&^uintptr(r.tagged))}
}

// Transformed returns r for an operation whose value goes through a function.
func (r Ref) Transformed() Ref { return r.through(throughFunction) }

// EarlierStep returns r for an operation that more work will follow.
func (r Ref) EarlierStep() Ref { return r.through(throughFunction | earlierStep) }

// Free reports whether an operation may take what it likes without asking. It must
// still call Keep.
func (r Ref) Free() bool { return r.tagged == nil || r.path()&earlierStep != 0 }
