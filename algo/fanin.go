package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/lockfree/sync"
)

// A channelSet has bit 1<<c set for each channel c in it.
type channelSet uint8

const (
	onValue    channelSet = 1 << exec.Value
	onError    channelSet = 1 << exec.Error
	onStopped  channelSet = 1 << exec.Stopped
	anyChannel            = onValue | onError | onStopped
)

// A fanIn runs children side by side, and tells its owner when the last has completed.
// It is the core of every When algorithm.
//
// Each child writes only its own branch, or errs under its lock, and then counts itself
// out of pending. Whichever brings that to zero has therefore seen everything.
type fanIn struct {
	owner   interface{ finish() }
	contest *contest // made by the first run that is contested, and used by each

	env    env.Env       // the children's, but for their claims
	link   *env.StopLink // theirs, and a field of the owner; unused in a contest
	claims claim.Group

	pending   atomic.Int32
	decider   atomic.Int32 // one more than the first branch to complete decisively, or zero
	taker     int32        // after an exclusive run, the branch that has taken something, or noBranch
	decisive  channelSet   // completions that stop the other children
	exclusive bool         // only one child may take anything, as the contest's race decides

	mu   sync.Mutex
	errs []branchError // in the order in which they came
}

const noBranch = -1

// A branchError with no branch is the panic of a stop callback.
type branchError struct {
	branch int
	err    error
}

func (f *fanIn) open(owner interface{ finish() }, outer env.Env, children int) {
	f.owner, f.env = owner, outer
	if f.contested() {
		f.openContest(children)
	} else {
		f.env = outer.WithStopToken(f.link.Open(outer.StopToken()))
	}
	f.pending.Store(int32(children))
	if f.decided() {
		f.decider.Store(0)
	}
	if f.exclusive {
		f.contest.race.Open(f.above())
	} else {
		f.claims.OpenGathering(f.above())
	}
}

// contested reports whether a value wins, so that its child must be spared the stop.
func (f *fanIn) contested() bool { return f.decisive&onValue != 0 }

func (f *fanIn) above() claim.Ref    { return claim.Ref(f.env.Claim()) }
func (f *fanIn) decided() bool       { return f.decider.Load() != 0 }
func (f *fanIn) decidingBranch() int { return int(f.decider.Load()) - 1 }

func (f *fanIn) claimGroup() *claim.Group {
	if f.exclusive {
		return &f.contest.race.Group
	}
	return &f.claims
}

func (f *fanIn) envOf(h *claim.Holder, entry int32) env.Env {
	e := f.env.WithClaim(env.Claim(h.Ref()))
	if f.contested() {
		e = e.WithStopToken(f.contest.links[entry].Source().Token())
	}
	return e
}

// arrive records a child's completion. The child is still counted during the stop
// request that it makes, so the run cannot end, and a link be reused, before that returns.
func (f *fanIn) arrive(h *claim.Holder, entry int32, c exec.Channel, err error) {
	if err != nil {
		f.fail(int(h.Index), err)
	}
	switch decisive := f.decisive&(1<<c) != 0; {
	case decisive && !f.decided() && f.decider.CompareAndSwap(0, h.Index+1):
		fault.Guard(func() { f.stopOthers(h, entry, err) }, f.leaveAfter)
	case !decisive && f.exclusive:
		fault.Guard(h.Ref().Begin, f.leaveAfter) // Another may now take.
	default:
		f.leave()
	}
}

func (f *fanIn) stopOthers(h *claim.Holder, entry int32, err error) {
	cause := f.causeOf(err)
	if !f.contested() {
		f.link.Source().RequestStopCause(cause)
		return
	}
	defer f.contest.stopFrom(0, entry, cause)
	if f.exclusive {
		f.contest.race.Decide(h)
	}
}

// causeOf returns what the others are stopped with, given the decider's error. Either may be nil.
func (f *fanIn) causeOf(err error) error {
	if err == nil || fault.StopOf(f.env.StopToken()).Reports(err) {
		return nil
	}
	return err
}

func (f *fanIn) fail(branch int, err error) {
	f.mu.Lock()
	f.errs = append(f.errs, branchError{branch, err})
	f.mu.Unlock()
}

func (f *fanIn) leaveAfter(panicked error) {
	if panicked != nil {
		f.fail(noBranch, panicked)
	}
	f.leave()
}

func (f *fanIn) leave() {
	if f.pending.Add(-1) == 0 {
		f.close()
	}
}

func (f *fanIn) close() {
	if f.contested() {
		f.taker = f.contest.close()
	} else {
		f.link.Close()
	}
	f.owner.finish()
}

// forgetRun keeps an owner that is recycled from keeping its last receiver alive.
func (f *fanIn) forgetRun() {
	f.env = env.Env{}
	f.claims.OpenGathering(claim.Ref{})
}

// forgetErrors ends the owner's use of errs.
func (f *fanIn) forgetErrors() {
	if len(f.errs) > 0 {
		clear(f.errs)
		f.errs = f.errs[:0]
	}
}

// A branch is one child of a fanIn, and that child's receiver.
type branch[T any] struct {
	child   exec.Sender[T]
	group   *fanIn
	holder  claim.Holder
	value   T
	entry   int32 // in the contest
	channel uint8 // an exec.Channel
	running bool
}

// connect leaves the start to its caller, so that its own frame is not among those that stay open.
// After starting the last branch, the caller must not touch its operation: the run may be over.
func (b *branch[T]) connect(group *fanIn, index int) exec.Operation {
	b.group, b.running = group, true
	b.holder.Index = int32(index) // No memory holds 2^31 branches.
	b.holder.Open(group.claimGroup())
	if group.contested() {
		b.entry = group.enter()
	}
	return b.child.Connect(b)
}

// isLast reports whether the child's completion will be its owner's too.
func (b *branch[T]) isLast() bool { return b.group.pending.Load() == 1 }

func (b *branch[T]) ended(c exec.Channel) bool { return b.channel == uint8(c) }

// take returns the child's value with its receipt, and forgets them.
func (b *branch[T]) take() (claim.Receipt, T) {
	var value T
	value, b.value = b.value, value
	return b.holder.Close(), value
}

func (b *branch[T]) Env() env.Env       { return b.group.envOf(&b.holder, b.entry) }
func (b *branch[T]) SetError(err error) { b.end(exec.Error, err) }
func (b *branch[T]) SetStopped()        { b.end(exec.Stopped, nil) }

func (b *branch[T]) SetValue(v T) {
	inline.Do(func() {
		b.record(exec.Value)
		b.value = v
		if !b.group.contested() {
			b.group.leave()
		} else {
			b.group.arrive(&b.holder, b.entry, exec.Value, nil)
		}
	})
}

func (b *branch[T]) end(c exec.Channel, err error) {
	b.record(c)
	b.group.arrive(&b.holder, b.entry, c, err)
}

func (b *branch[T]) record(c exec.Channel) {
	if !b.running {
		panic(completedTwice)
	}
	b.running, b.channel = false, uint8(c)
}

// dropValues drops the values of every branch but one, and returns what must not be lost.
func dropValues[T any](branches []branch[T], except int) error {
	var pile drop.Pile[T]
	for i := range branches {
		if b := &branches[i]; i != except && b.ended(exec.Value) {
			if receipt, v := b.take(); receipt != (claim.Receipt{}) || exec.NeedsDiscard(v) { // Most are spared the calls.
				pile.Add(receipt, v)
			}
		}
	}
	return pile.Err()
}
