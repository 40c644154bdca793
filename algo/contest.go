package algo

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// A contest gives each child of a fanIn a stop source of its own, so that the winner can be
// spared the stop and its contexts stay live. A child that starts after the decision cannot
// win, and all such share one.
//
// It lasts for one run and is then recycled, since it is as large as all the rest of a race.
type contest struct {
	// links has room for each child, in the order in which they start. The starter adds to
	// entered and then reads the fanIn's decider, and the decider does the reverse, so one of
	// them stops the new link.
	links   []*env.StopLink // made on demand
	entered atomic.Int32

	hasLate bool
	late    env.StopLink
	race    claim.Race // if the fanIn is exclusive
}

// lateEntry stands for an index in links.
const lateEntry = -1

var contests = sync.Pool{New: func() any { return new(contest) }}

func newContest(children int) *contest {
	c := contests.Get().(*contest)
	if len(c.links) < children {
		c.links = append(c.links, make([]*env.StopLink, children-len(c.links))...)
	}
	return c
}

// enter comes before a child's Start, and returns that child's entry.
func (f *fanIn) enter() int32 {
	c, outer := f.contest, f.env.StopToken()
	if f.decided() {
		if !c.hasLate {
			c.hasLate = true
			c.late.OpenStopped(outer, f.decidersCause())
		}
		return lateEntry
	}
	entry := c.entered.Load()
	if c.links[entry] == nil {
		c.links[entry] = new(env.StopLink)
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

func (c *contest) tokenOf(entry int32) env.StopToken {
	if entry == lateEntry {
		return c.late.Source().Token()
	}
	return c.links[entry].Source().Token()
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

// recycle returns the branch that has taken something, or noBranch.
func (c *contest) recycle() (taker int32) {
	if c.hasLate {
		c.hasLate = false
		c.late.Close()
	}
	for _, link := range c.links[:c.entered.Swap(0)] {
		link.Close()
	}
	taker = noBranch
	if h := c.race.Close(); h != nil {
		taker = h.Index
	}
	contests.Put(c)
	return taker
}
