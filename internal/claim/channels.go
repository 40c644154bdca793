package claim

import (
	"reflect"
	"slices"
)

// A Case is a send to a Go channel, or a receive, in a race.
//
// A goroutine that waits for a channel cannot ask before it takes. So the cases of a
// race wait in one select, which whoever locks the race first interrupts. Only cases
// that would be granted the win are in it.
type Case interface {
	Retrier
	// Try makes the call if that needs no wait, and keeps the result.
	Try() bool
	// SelectCase describes the call. It takes reflection, since the number and types
	// of a race's channels are not known until it runs.
	SelectCase() reflect.SelectCase
	// Selected keeps the result of the call.
	Selected(received reflect.Value, ok bool)
	// Deliver completes the operation with the result that it has kept.
	Deliver()
}

type waitingCase struct {
	Case
	ref   Ref
	flags uint32
}

// channels are the cases of a root and of the races in it, under the root's lock.
type channels struct {
	cases   []waitingCase
	waiting *selection
}

// A selection is one select, on a goroutine of its own.
type selection struct {
	cases     []waitingCase
	interrupt chan struct{}
	done      chan struct{} // closed once chosen is set
	chosen    waitingCase
}

// An Offer is what became of a [Case] that was offered to its race.
type Offer uint8

// The offers.
const (
	Made    Offer = iota // the call has been made, and has won
	Waiting              // Deliver or Retry will be called, unless Withdraw reports true
	Lost
)

// Offer tries c, and otherwise adds it to the race's select. takes says that it is
// a receive. r must be [Ref.Racing].
func (r Ref) Offer(c Case, takes bool) Offer {
	root := r.root()
	w := waitingCase{c, r, won}
	if takes {
		w.flags |= taken
	}
	root.lock()
	defer root.unlock(false)
	switch p := r.prospect(); {
	case p == lost:
		return Lost
	case p == open && c.Try():
		w.win()
		return Made
	}
	cs := &root.needWaits().channels
	cs.cases = append(cs.cases, w)
	return Waiting
}

func (w waitingCase) win() {
	w.ref.setReserved(true)
	w.ref.mark(w.flags)
}

// Withdraw takes a waiting case out, and reports whether it had made no call.
func (r Ref) Withdraw(c Case) bool {
	root := r.root()
	root.lock()
	defer root.unlock(false)
	return root.needWaits().channels.remove(c)
}

func (cs *channels) remove(c Case) bool {
	before := len(cs.cases)
	cs.cases = slices.DeleteFunc(cs.cases, func(w waitingCase) bool { return w.Case == c })
	return len(cs.cases) < before
}

// interrupt ends the select. It waits only for a goroutine that is already running.
func (cs *channels) interrupt() {
	s := cs.waiting
	cs.waiting = nil
	select {
	case s.interrupt <- struct{}{}:
	case <-s.done:
		cs.remove(s.chosen.Case)
		s.chosen.win()
	}
}

// resumeChannels begins a select of the cases that may still win. The rest stand by.
func (r *Race) resumeChannels() {
	cs := &r.waits.channels
	if cs.waiting != nil {
		return
	}
	cs.cases = slices.DeleteFunc(cs.cases, func(w waitingCase) bool {
		out := w.ref.prospect() != open
		if out {
			r.waits.standing = append(r.waits.standing, w.Case)
		}
		return out
	})
	if len(cs.cases) > 0 && !r.starting {
		cs.waiting = &selection{cases: slices.Clone(cs.cases), interrupt: make(chan struct{}), done: make(chan struct{})}
		go r.await(cs.waiting)
	}
}

func (r *Race) await(s *selection) {
	if !s.choose() {
		return
	}
	close(s.done)
	r.lock() // This records the win, unless another has.
	r.unlock(false)
	s.chosen.Deliver()
}

// choose reports false if it was interrupted.
func (s *selection) choose() (chosen bool) {
	defer func() {
		if recover() != nil { // A send found its channel closed, and only trying tells which.
			s.chosen = s.cases[slices.IndexFunc(s.cases, waitingCase.Try)]
			chosen = true
		}
	}()
	cases := make([]reflect.SelectCase, len(s.cases), len(s.cases)+1)
	for i, w := range s.cases {
		cases[i] = w.SelectCase()
	}
	i, received, ok := reflect.Select(append(cases, reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(s.interrupt)}))
	if i == len(s.cases) {
		return false
	}
	s.chosen = s.cases[i]
	s.chosen.Selected(received, ok)
	return true
}
