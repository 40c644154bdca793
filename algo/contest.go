package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A contest gives each child of a fanIn a stop source of its own, so that the winner can be
// spared the stop and its contexts stay live. A child that starts after the decision cannot
// win, and all such share one.
type contest struct {
	// links has one for each child, in the order in which they start. The starter adds to
	// entered and then reads the fanIn's decider, and the decider does the reverse, so one of
	// them stops the new link.
	links   []env.StopLink
	entered atomic.Int32
	hasLate bool       // the link after those is the late children's
	race    claim.Race // if the fanIn is exclusive
}

func (f *fanIn) openContest(children int) {
	if f.contest == nil {
		f.contest = new(contest)
	}
	if !suits(len(f.contest.links), children) {
		f.contest.links = make([]env.StopLink, children)
	}
}

// enter comes before a child's Start, and returns the index of its link.
func (f *fanIn) enter() int32 {
	c, outer := f.contest, f.env.StopToken()
	entry := c.entered.Load()
	if f.decided() {
		if !c.hasLate {
			c.hasLate = true
			c.links[entry].OpenStopped(outer, f.decidersCause())
		}
		return entry
	}
	c.links[entry].Open(outer)
	c.entered.Store(entry + 1)
	if f.decided() {
		c.links[entry].Source().RequestStopCause(f.decidersCause())
	}
	return entry
}

// decidersCause returns what the decider stops the others with.
func (f *fanIn) decidersCause() error {
	var err error
	f.mu.Lock()
	for _, e := range f.errs {
		if e.branch == f.decidingBranch() {
			err = e.err
		}
	}
	f.mu.Unlock()
	return f.causeOf(err)
}

// stopFrom stops the entries from i on, but for one. It goes on to the rest if a callback panics.
func (c *contest) stopFrom(i, except int32, cause error) {
	entered := c.entered.Load()
	defer func() {
		if i < entered {
			c.stopFrom(i+1, except, cause)
		}
	}()
	for ; i < entered; i++ {
		if i != except {
			c.links[i].Source().RequestStopCause(cause)
		}
	}
}

// close returns the branch that has taken something, or noBranch.
func (c *contest) close() (taker int32) {
	open := c.entered.Swap(0)
	if c.hasLate {
		c.hasLate = false
		open++
	}
	for i := range open {
		c.links[i].Close()
	}
	taker = noBranch
	if h := c.race.Close(); h != nil {
		taker = h.Index
	}
	return taker
}
