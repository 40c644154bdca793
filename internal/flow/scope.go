package flow

import (
	"context"
	"slices"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/stackmark"
	"github.com/coio-go/senders/internal/trampoline"
)

// A Holder is a stage that may have something in hand when its scope closes.
type Holder interface {
	// Drop gets rid of it. No operation of the scope is running.
	Drop(*Scope)
}

// A Worker is a stage that has things to do even when it is not pumped.
type Worker interface {
	// Advance does them. It is called in every pass, also once the scope has stopped,
	// and pushes nothing.
	Advance()
}

// A Scope is a part of a chain that ends as one. A stage that may end before its input
// does opens that in a scope of its own. Only the driver may use it, but for Poke.
type Scope struct {
	run      *run
	parent   *Scope
	link     list.Link[*Scope]
	children list.List[*Scope]
	running  list.List[*operation]
	shared   *env.StopLink // or nil
	holders  []Holder      // upstream first
	workers  []Worker      // likewise

	halted    bool
	signalled bool       // every operation below has been asked to stop
	satisfied bool       // it was halted because no more items were wanted
	stop      fault.Stop // what its operations are told

	errs *scopeErrors // made on demand
}

type scopeErrors struct {
	report fault.Report
	lost   []error
}

func (s *Scope) errors() *scopeErrors {
	if s.errs == nil {
		s.errs = new(scopeErrors)
	}
	return s.errs
}

// Child returns a new scope inside s.
func (s *Scope) Child() *Scope {
	c := new(Scope)
	c.openIn(s)
	return c
}

func (s *Scope) openIn(parent *Scope) {
	s.run, s.parent, s.halted, s.stop, s.link.Item = parent.run, parent, parent.halted, parent.stop, s
	parent.children.Push(&s.link)
}

// openFor is openIn for senders of T. If they can, they share a stop source, and so a context,
// which costs microseconds to make for each. They cannot if a value may depend on that context,
// since a halt would cancel it for those that have been delivered too.
func (s *Scope) openFor[T any](parent *Scope) {
	s.openIn(parent)
	if inert[T]() {
		s.shared = new(env.StopLink)
		s.shared.Open(s.run.token)
	}
}

// Env returns the environment of the run.
func (s *Scope) Env() env.Env { return s.run.env }

// mark returns what a goroutine that runs while the driver waits should leave on its stack.
func (s *Scope) mark() (m stackmark.Mark) {
	if r := s.run; r.affine && r.loop != nil {
		m = r.loop.Mark()
	}
	return m
}

// Hold has h dropped when s closes. A stage calls it after opening its input.
func (s *Scope) Hold(h Holder) { s.holders = append(s.holders, h) }

// Employ has w advanced until s closes. A stage calls it after opening its input.
func (s *Scope) Employ(w Worker) { s.workers = append(s.workers, w) }

// Ready reports whether an item may be sent on its way now. If it is only the driver's
// budget that has run out, another pass will follow.
func (s *Scope) Ready() bool { return s.run.budget > 0 && !s.Stopped() }

// renewBudget spares a source that would have to switch goroutines to give way. It does so
// only if no one would gain: the chain is a plain one, and its loop has nothing else to do.
func (s *Scope) renewBudget() bool {
	r := s.run
	plain := s == &r.scope && s.children.Empty() && s.running.Empty() && len(s.workers) == 0
	if !plain || s.Stopped() || !r.affine || r.loop == nil || !r.loop.Uncontended() {
		return false
	}
	r.budget = trampoline.Budget
	return true
}

// Spend counts an item against the budget. Whoever pushes one that was not just pushed
// to it must, since that is also how the driver sees that a pass has changed something.
func (s *Scope) Spend() { s.run.budget-- }

// Stopped reports whether s has been halted, or its run asked to stop.
func (s *Scope) Stopped() bool { return s.halted || s.run.token.StopRequested() }

// endOfSource returns how a source that has no more items ends. Its producer may have left
// because of the run's own stop, or of a context whose end has yet to reach the token.
func (s *Scope) endOfSource() error {
	if s.Stopped() {
		return exec.ErrStopped
	}
	if s.run.token.StopPossible() {
		ctx, release := s.run.env.Context()
		defer release()
		if ctx.Err() != nil {
			return exec.ErrStopped
		}
	}
	return nil
}

// Halted reports whether s has been halted, and so is waiting to be closed.
func (s *Scope) Halted() bool { return s.halted }

// Again has another pass follow this one.
func (s *Scope) Again() { s.run.again = true }

// Poke has the driver make another pass. Any goroutine may call it, at any time.
func (s *Scope) Poke() { s.run.post(nil) }

// Why returns the reason that s has stopped, if it has.
func (s *Scope) Why() fault.Stop {
	if s.run.token.StopRequested() {
		return fault.StopOf(s.run.token)
	}
	return s.stop
}

// Note records a failure that no stage has passed on. If s was halted because it had
// given enough, that was only met by reading ahead, and counts only if it is critical.
func (s *Scope) Note(err error) {
	if err != nil && (!s.satisfied || fault.IsCritical(err)) {
		s.errors().report.Add(s.Why(), err)
	}
}

// Lose records an error that must be reported however s ends. It ignores nil.
func (s *Scope) Lose(err error) {
	if err != nil {
		s.errors().lost = append(s.errors().lost, err)
	}
}

// Halt stops the work of s because of err, or because no more items are wanted if that
// is nil.
func (s *Scope) Halt(err error) {
	if err == nil && !s.halted {
		s.satisfied = true
	}
	s.Note(err)
	cause := err
	if err == nil || fault.IsStopped(err) {
		cause = context.Canceled
	}
	s.halt(fault.Stop{Err: context.Canceled, Cause: cause})
}

// Expire is Halt for a deadline that has passed.
func (s *Scope) Expire() {
	s.Note(exec.ErrDeadline)
	s.halt(fault.Stop{Err: context.DeadlineExceeded, Cause: context.DeadlineExceeded})
}

// halt can be called again if a stop callback has cut it short.
func (s *Scope) halt(stop fault.Stop) {
	if s.signalled {
		return
	}
	if !s.halted {
		s.halted, s.stop = true, stop
		s.Spend()
	}
	for link := s.running.Front(); link != nil; link = link.Next() {
		link.Item.requestStop(s.stop)
	}
	for link := s.children.Front(); link != nil; link = link.Next() {
		link.Item.halt(s.stop)
	}
	s.signalled = true
}

func (s *Scope) idle() bool {
	for link := s.children.Front(); link != nil; link = link.Next() {
		if !link.Item.idle() {
			return false
		}
	}
	return s.running.Empty()
}

// advance goes upstream, since each stage makes room for the one before.
func (s *Scope) advance() {
	for _, w := range slices.Backward(s.workers) {
		w.Advance()
	}
	for link := s.children.Front(); link != nil; link = link.Next() {
		link.Item.advance()
	}
}

// Close halts s, and once its work has ended drops what its stages hold. It returns
// what Pump should: false until then, and then all that went wrong in s.
func (s *Scope) Close() (closed bool, err error) {
	s.Halt(nil)
	if !s.idle() || s.parent != nil && s.parent.halted { // A parent that is closing does it all.
		return false, nil
	}
	s.drop()
	if s.errs == nil {
		return true, nil
	}
	lost, err := s.errs.lost, s.errs.report.Err()
	if len(lost) == 0 {
		return true, err
	}
	if err == exec.ErrStopped { //nolint:errorlint // Only a bare one says nothing of its own.
		err = exec.StopError(s.run.token)
	}
	slices.Reverse(lost) // The oldest items were dropped last.
	return true, fault.Join(append([]error{err}, lost...)...)
}

// drop goes downstream, so that the newest items are put back first.
func (s *Scope) drop() {
	for !s.children.Empty() {
		c := s.children.Front().Item
		c.drop()
		if c.errs != nil {
			s.Note(c.errs.report.Err())
			s.errors().lost = append(s.errors().lost, c.errs.lost...)
		}
	}
	for len(s.holders) > 0 {
		h := s.holders[0]
		s.holders = s.holders[1:]
		h.Drop(s)
	}
	s.workers = nil
	if s.shared != nil {
		s.shared.Close()
	}
	if s.parent != nil {
		s.parent.children.Remove(&s.link)
	}
}
