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
	entries []entry
	late    borrowedLink // theirs; opened for the first
	race    claim.Race   // if the fanIn is exclusive

	fewEntries [2]entry
}

// The starter sets open and then reads the fanIn's decider, and the decider does the
// reverse, so one of them stops the link.
type entry struct {
	link borrowedLink
	open atomic.Bool
}

func (c *contest) init(children int) {
	if children <= len(c.fewEntries) {
		c.entries = c.fewEntries[:children]
	} else {
		c.entries = make([]entry, children)
	}
}

// enter comes before a child's Start.
func (f *fanIn) enter(index int) {
	c, outer := f.contest, f.env.StopToken()
	if f.decider.Load() == noBranch {
		e := &c.entries[index]
		e.link.open(&spareLinks, outer)
		e.open.Store(true)
		if f.decider.Load() != noBranch {
			f.stopLate(e.link)
		}
	} else if c.late.StopLink == nil {
		c.late.open(&spareLinks, outer)
		f.stopLate(c.late)
	}
}

// stopLate stops a link that the decider may have missed, and that has no callback yet.
func (f *fanIn) stopLate(link borrowedLink) {
	var err error
	f.mu.Lock()
	for _, e := range f.errs {
		if e.branch == int(f.decider.Load()) {
			err = e.err
		}
	}
	f.mu.Unlock()
	link.Source().RequestStopCause(f.causeOf(err))
}

func (c *contest) tokenOf(index int) env.StopToken {
	if e := &c.entries[index]; e.open.Load() {
		return e.link.Source().Token()
	}
	return c.late.Source().Token()
}

// stopEntries goes on to the rest if a callback panics.
func stopEntries(entries []entry, except int, cause error) {
	i := 0
	defer func() {
		if i < len(entries) {
			stopEntries(entries[i+1:], except-i-1, cause)
		}
	}()
	for ; i < len(entries); i++ {
		if e := &entries[i]; i != except && e.open.Load() {
			e.link.Source().RequestStopCause(cause)
		}
	}
}

func (c *contest) close() {
	if c.late.StopLink != nil {
		c.late.close(&spareLinks)
	}
	for i := range c.entries {
		if e := &c.entries[i]; e.open.Load() {
			e.open.Store(false)
			e.link.close(&spareLinks)
		}
	}
}
