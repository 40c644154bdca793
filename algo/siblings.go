package algo

import (
	"slices"
	"strconv"

	"github.com/coio-go/senders/exec"
)

// withChildren returns a new sender and a copy of its children, in one allocation if those are few.
func withChildren[S, T any](children []exec.Sender[T]) (*S, []exec.Sender[T]) {
	for i, child := range children {
		refuseNilAt(child == nil, i)
	}
	switch n := len(children); {
	case n <= 2:
		both := new(struct {
			sender   S
			children [2]exec.Sender[T]
		})
		return &both.sender, append(both.children[:0], children...)
	case n <= 4:
		both := new(struct {
			sender   S
			children [4]exec.Sender[T]
		})
		return &both.sender, append(both.children[:0], children...)
	}
	return new(S), slices.Clone(children)
}

func refuseNilAt(isNil bool, index int) {
	if isNil {
		panic("algo: a nil sender at index " + strconv.Itoa(index) + " of those to run side by side")
	}
}

// siblings are the part of an operation that runs children of one type side by side. Such an
// operation is several times the size of its sender, so it is apart from that, and recycled.
type siblings[T any] struct {
	branches []branch[T]
	group    fanIn
}

func (s *siblings[T]) assign(children []exec.Sender[T], decisive channelSet) {
	if !suits(cap(s.branches), len(children)) {
		s.branches = make([]branch[T], len(children))
	}
	s.branches, s.group.decisive = s.branches[:len(children)], decisive
	for i, child := range children {
		s.branches[i].child = child
	}
}

// suits reports whether room that an earlier run has left will do for that many children. Small
// runs must not keep a huge one's alive.
func suits(room, children int) bool { return children <= room && room <= max(4*children, 1024) }

// forget lets go of all that belongs to the run. Every value must have been taken.
func (s *siblings[T]) forget() {
	for i := range s.branches {
		b := &s.branches[i]
		b.child = nil
		b.holder.Close()
	}
	s.group.forgetRun()
}
