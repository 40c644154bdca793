package claim

// InRace reports whether a race above may drop the operation's error. Unlike
// [Ref.Racing], it looks past the groups that gather.
func (r Ref) InRace() bool {
	for at := r; !at.Free(); at = at.holder().parent() {
		if at.holder().race() != nil {
			return true
		}
	}
	return false
}

// ReversibleOnce is [Ref.Reversible], where only the nearest algorithm that gathers might
// ask. That is done with a [Disposal] before it runs the same child again, so the child
// may then give the same one.
func (r Ref) ReversibleOnce() bool {
	for at := r; at.tagged != nil && at.path() == 0; at = at.holder().parent() {
		if h := at.holder(); h.gathers() {
			return h.Index != owning && !h.parent().Reversible()
		}
	}
	return false
}

// InRaceBeyondGathering reports whether a race may drop the operation's error though it has
// won all that it can, since an algorithm that gathers asks only for values.
func (r Ref) InRaceBeyondGathering() bool {
	for at := r; !at.Free(); at = at.holder().parent() {
		if h := at.holder(); h.gathers() {
			return h.parent().InRace()
		}
	}
	return false
}

// Beneath reports whether r is that of a child of a WhenAll that was started with above. It is
// false if there is no telling.
func (r Ref) Beneath(above Ref) bool {
	if r.tagged == nil || above.tagged == nil {
		return false
	}
	g := r.holder().group()
	return g != nil && g.gathers && g.parent.holder() == above.holder()
}
