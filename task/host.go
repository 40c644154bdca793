package task

import (
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/coro"
	"github.com/coio-go/senders/internal/loop"
)

// maxIdleFibers bounds the stacks that a context keeps after a burst of tasks.
const maxIdleFibers = 1024

// A host keeps the fibers of one context, and only its consumer touches it.
// Fibers are not shared between contexts, or kept while one is at rest, because
// a parked goroutine looks like a leak and belongs to its synctest bubble.
type host struct {
	loop *loop.Loop
	idle []*fiber

	// What is known of the consumer's thread lock, in this driving call.
	probed, unlocked bool
}

// loopOf returns the loop behind sch, or nil if sch is not a context's.
func loopOf(sch exec.Scheduler) *loop.Loop {
	if s, ok := sch.(backend.Scheduler); ok {
		return (*loop.Loop)(s.Context())
	}
	return nil
}

func hostOf(l *loop.Loop) *host {
	h, ok := l.Guest().(*host)
	if !ok {
		h = &host{loop: l}
		l.SetGuest(h)
	}
	return h
}

func (h *host) consumerUnlocked() bool {
	if !h.probed {
		h.probed, h.unlocked = true, !coro.ThreadLocked()
	}
	return h.unlocked
}

// take returns a fiber, which counts as work until it is put back.
func (h *host) take(sch exec.Scheduler) *fiber {
	h.loop.Hold()
	last := len(h.idle) - 1
	if last < 0 {
		return newFiber(h, sch)
	}
	f := h.idle[last]
	h.idle[last] = nil
	h.idle = h.idle[:last]
	return f
}

func (h *host) put(f *fiber) {
	h.loop.Unhold()
	if f.reusable() && len(h.idle) < maxIdleFibers {
		h.idle = append(h.idle, f)
	} else {
		f.co.Stop(h.consumerUnlocked())
	}
}

// ConsumerLeft implements [loop.Guest].
func (h *host) ConsumerLeft(rest bool) {
	if rest {
		for _, f := range h.idle {
			f.co.Stop(h.consumerUnlocked())
		}
		clear(h.idle)
		h.idle = h.idle[:0]
	}
	h.probed = false
}
