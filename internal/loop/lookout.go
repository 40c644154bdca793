package loop

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A lookout tells the goroutines that have lately blocked for a loop if that gets stuck, since
// one of them may be the cause. One timer serves them all, and none need take a stack trace
// while the loop is well.
type lookout struct {
	period atomic.Uint64 // of Patience; written under mu

	mu           sync.Mutex
	older, newer []Nudger // of the last period and of this one
	running      bool
	completions  int64 // as of this period's beginning
}

// A Nudger is a goroutine that waits, and may be holding up a loop.
type Nudger interface {
	// Nudge has it find out, by [Beneath]. It must not block.
	Nudge()
}

// A Listing spares a [Nudger] that waits often the lookout's lock.
type Listing struct{ period uint64 } // plus one

// A Blocker is a goroutine's way to block for a loop. It is for one at a time.
type Blocker struct {
	wake    chan struct{}
	done    atomic.Bool
	listing Listing
}

// Init comes before any other use.
func (b *Blocker) Init() { b.wake = make(chan struct{}, 1) }

// Unblock ends the present or the next Wait.
func (b *Blocker) Unblock() {
	b.done.Store(true)
	b.Nudge()
}

// Nudge implements [Nudger].
func (b *Blocker) Nudge() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// Wait returns true after Unblock, or false if the caller turns out to be holding up l.
func (b *Blocker) Wait(l *Loop) bool {
	l.NudgeIfStuck(&b.listing, b)
	for {
		<-b.wake
		if b.done.Swap(false) {
			return true
		}
		if slices.Contains(Beneath(), l) {
			return false
		}
	}
}

// NudgeIfStuck has n nudged if l is stuck in this period or the next.
func (l *Loop) NudgeIfStuck(listing *Listing, n Nudger) {
	k := &l.lookout
	if listing.period == k.period.Load()+1 {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.newer, listing.period = append(k.newer, n), k.period.Load()+1
	if !k.running {
		l.beginPeriod()
	}
}

// beginPeriod needs the lookout's lock.
func (l *Loop) beginPeriod() {
	l.lookout.running, l.lookout.completions = true, l.published.completions.Load()
	time.AfterFunc(Patience, l.endPeriod)
}

func (l *Loop) endPeriod() {
	k := &l.lookout
	k.mu.Lock()
	defer k.mu.Unlock()
	k.period.Add(1)
	if l.published.completions.Load() == k.completions && !l.inbox.isAsleep() {
		for _, n := range slices.Concat(k.older, k.newer) {
			n.Nudge()
		}
	}
	clear(k.older)
	k.older, k.newer, k.running = k.newer, k.older[:0], false
	if len(k.older) > 0 {
		l.beginPeriod()
	}
}
