package task

import (
	"github.com/coio-go/senders/internal/coro"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/stall"
)

// maxIdleFibers bounds the stacks that a context keeps after a burst of tasks.
const maxIdleFibers = 1024

// A fiberPool keeps the fibers of one context, and only its consumer touches it.
// Fibers are not shared between contexts, or kept while one is at rest, because
// a parked goroutine looks like a leak and belongs to its synctest bubble.
type fiberPool struct {
	loop   *loop.Loop
	watch  *stall.Watch // the loop's
	fibers []*fiber     // those that have a job, then the idle ones
	live   int          // how many have a job

	standingIn bool // a fiber is resuming others, in the consumer's place

	// What is known of the consumer's thread lock, in this driving call.
	probed, unlocked bool
}

func poolOf(l *loop.Loop) *fiberPool {
	p, ok := l.Guest().(*fiberPool)
	if !ok {
		p = &fiberPool{loop: l, watch: l.Watch()}
		l.SetGuest(p)
	}
	return p
}

func (p *fiberPool) consumerUnlocked() bool {
	if !p.probed {
		p.probed, p.unlocked = true, !coro.ThreadLocked()
	}
	return p.unlocked
}

// take returns a fiber that runs j when Run is called. It counts as work until it is put back.
func (p *fiberPool) take(j job) *fiber {
	p.loop.Hold()
	if p.live == len(p.fibers) {
		p.fibers = append(p.fibers, newFiber(p, p.loop.Scheduler()))
	}
	f := p.fibers[p.live]
	f.index = p.live
	p.live++
	f.assign(j)
	return f
}

func (p *fiberPool) put(f *fiber) {
	p.loop.Unhold()
	if p.watch != nil {
		p.watch.Step() // What the task completes runs on the consumer.
	}
	p.live--
	p.swap(f.index, p.live)
	if !f.reusable() || len(p.fibers)-p.live > maxIdleFibers {
		p.swap(p.live, len(p.fibers)-1)
		p.stopLast()
	}
}

// takeNext is [fiber.takeNext] on a context. Completions stay on a consumer that is locked
// to its thread, is watched for stalls, or has other profiler labels.
func (p *fiberPool) takeNext(f *fiber) bool {
	if !p.unlocked || p.watch != nil || f.relabelled || !f.reusable() {
		return false
	}
	f.completeHere()
	next, ok := p.loop.Next().(job)
	if !ok || f.escaped != nil {
		return false
	}
	p.loop.TakeNext()
	f.assign(next)
	return true
}

// standIn has f, which is suspended, run the loop for as long as what comes next is a
// task. It reports true if that brings f's own turn, and otherwise f must yield. So two
// tasks that wait for each other switch half as often, and the order is the loop's own.
func (p *fiberPool) standIn(f *fiber) (resumed bool) {
	for !p.standingIn {
		next := p.nextFiber()
		if next == nil {
			break
		} else if next == f {
			return true
		}
		p.standingIn = true
		over := next.resume(true)
		p.standingIn = false
		if over && next.job == nil && next.reusable() {
			p.put(next)
		} else if over {
			next.over = true
			p.loop.HandOff(&next.parking.Node)
		}
	}
	f.marked = true
	return false
}

// nextFiber takes the loop's next node, if all that it would do is resume a fiber.
func (p *fiberPool) nextFiber() *fiber {
	switch next := p.loop.Next().(type) {
	case *fiber:
		if !next.over {
			p.loop.TakeNext()
			return next
		}
	case job:
		if p.live < len(p.fibers) { // A new coroutine would inherit the caller's profiler labels.
			p.loop.TakeNext()
			return p.take(next)
		}
	}
	return nil
}

func (p *fiberPool) swap(i, j int) {
	if i != j {
		a, b := p.fibers[i], p.fibers[j]
		p.fibers[i], p.fibers[j], a.index, b.index = b, a, j, i
	}
}

func (p *fiberPool) stopLast() {
	last := len(p.fibers) - 1
	p.fibers[last].co.Stop(p.consumerUnlocked())
	p.fibers[last] = nil
	p.fibers = p.fibers[:last]
}

// ConsumerLeft implements [loop.Guest].
func (p *fiberPool) ConsumerLeft(rest bool) {
	for rest && len(p.fibers) > p.live {
		p.stopLast()
	}
	p.probed = false
}
