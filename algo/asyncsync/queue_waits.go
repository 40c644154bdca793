package asyncsync

import (
	"cmp"
	"slices"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
)

func closed[T any]() exec.Result[T] { return exec.Result[T]{Channel: exec.Error, Err: ErrClosed} }

type push[T any] struct {
	queue *Queue[T]
	item  T
}

func (p *push[T]) site() site { return site{&p.queue.monitor, &p.queue.pushers, p.queue} }

func (p *push[T]) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	return connect(&unitWaiters, p, p.site(), r)
}

// TryAwait implements [ready.Awaitable].
func (p *push[T]) TryAwait(a ready.Attempt, result any) bool {
	return inline.Get(func() bool {
		q, to := p.queue, result.(*exec.Result[exec.Unit])
		q.monitor.lock()
		if !q.poppers.Empty() && q.giveToTask(p.item, a.Loop()) {
			q.monitor.release()
			return true
		}
		ok := q.pushNow(p.item, to) || park(&unitWaiters, p, p.site(), a, to)
		q.monitor.unlockOn(a.Loop())
		return ok
	})
}

// giveToTask passes item straight to the first pop that waits, if that is a task's which is parked
// on the caller's loop. Such a pop asks no claim, so q is open and empty, and no push waits.
func (q *Queue[T]) giveToTask(item T, l *loop.Loop) bool {
	popper := q.poppers.Front().Item.(*waiter[T])
	if !popper.parkedOn(l) {
		return false
	}
	popper.unlist()
	popper.result.Value = item
	l.PostOwn(&popper.parking.Node)
	return true
}

// pushNow needs the monitor. It reports false if the push would have to wait.
func (q *Queue[T]) pushNow(item T, result *exec.Result[exec.Unit]) bool {
	if !q.closed && q.len() < q.capacity { // The usual case, which needs no attempt.
		q.items.Push(item)
	} else if a := new(attempt[exec.Unit]); q.put(item, a) == done {
		*result = a.result
	} else {
		return false
	}
	if !q.poppers.Empty() {
		q.serveAll()
	}
	return true
}

func (p *push[T]) try(a *attempt[exec.Unit]) outcome { return p.queue.put(p.item, a) }

// put is the try of a push.
func (q *Queue[T]) put(item T, a *attempt[exec.Unit]) outcome {
	switch {
	case q.closed:
		a.result = closed[exec.Unit]()
		return done
	case q.len() < q.capacity:
		if !a.claim.Win() {
			return refused
		}
		q.items.Push(item)
		return done
	case q.len() > 0:
		return mustWait
	}
	popper, o := meet[T](&q.poppers, a.claim, claim.Ref.Win, claim.Ref.Take)
	if o == done {
		popper.result.Value, popper.number = item, q.nextNumber()
	}
	return o
}

func (q *Queue[T]) nextNumber() uint64 {
	q.taken++
	return q.taken
}

// meet finds the other half of a hand-over with no buffer, for a wait whose claim is c, and
// decides it. ask and askOther are how each asks its claim.
func meet[T any](others *waitList, c claim.Ref, ask, askOther func(claim.Ref) bool) (*waiter[T], outcome) {
	o := mustWait
	for link := others.Front(); link != nil; {
		other := link.Item.(*waiter[T])
		link = link.Next()
		switch {
		case c.Rivals(other.claim):
		case o == mustWait && !ask(c):
			return nil, refused
		case askOther(other.claim):
			other.decide(done)
			return other, done
		default:
			other.decide(refused)
			o = again
		}
	}
	return nil, o
}

type pop[T any] Queue[T]

func (p *pop[T]) site() site { return site{&p.monitor, &p.poppers, (*Queue[T])(p)} }

func (p *pop[T]) Connect(r exec.Receiver[T]) exec.Operation {
	return connect(&p.popWaiters, p, p.site(), r)
}

// TryNow implements [ready.Source].
func (p *pop[T]) TryNow(a ready.Attempt) (result exec.Result[T], ok bool) {
	p.monitor.lock()
	number, ok := p.popNow(&result)
	p.unlockAfterPop(a.Loop(), &result, number)
	return result, ok
}

// TryAwait implements [ready.Awaitable].
func (p *pop[T]) TryAwait(a ready.Attempt, result any) bool {
	return inline.Get(func() bool {
		to := result.(*exec.Result[T])
		p.monitor.lock()
		number, ok := p.popNow(to)
		ok = ok || park(&p.popWaiters, p, p.site(), a, to)
		p.unlockAfterPop(a.Loop(), to, number)
		return ok
	})
}

// Lend implements [ready.Lender].
func (p *pop[T]) Lend(ready.Attempt) (T, uint64, bool) {
	var result exec.Result[T]
	p.monitor.lock()
	number, ok := p.popNow(&result)
	p.unlockAfterPop(nil, &result, number)
	return result.Value, number, ok && result.Channel == exec.Value
}

// unlockAfterPop is [monitor.unlockOn] after popNow.
func (p *pop[T]) unlockAfterPop(l *loop.Loop, result *exec.Result[T], number uint64) {
	if p.monitor.decided.Empty() {
		p.monitor.release()
	} else {
		p.deliverAfterPop(l, result, number)
	}
}

// deliverAfterPop puts the item back if a push's completion keeps the caller from returning.
func (p *pop[T]) deliverAfterPop(l *loop.Loop, result *exec.Result[T], number uint64) {
	defer func() {
		if number != 0 {
			item := result.Value
			*result = exec.Result[T]{}
			p.PutBack(item, number)
		}
	}()
	p.monitor.unlockOn(l)
	number = 0
}

// popNow needs the monitor. It reports false if the pop would have to wait. An item's number is
// above zero.
func (p *pop[T]) popNow(result *exec.Result[T]) (number uint64, ok bool) {
	q := (*Queue[T])(p)
	if q.len() > 0 { // As in pushNow.
		result.Value, number = q.takeOldest()
	} else if !q.closed && q.pushers.Empty() {
		return 0, false
	} else if a := new(attempt[T]); p.try(a) == done {
		*result, number = a.result, a.number
	} else {
		return 0, false
	}
	if !q.pushers.Empty() {
		q.serveAll()
	}
	return number, true
}

func (p *pop[T]) try(a *attempt[T]) outcome {
	switch q := (*Queue[T])(p); {
	case q.len() > 0:
		if !a.claim.Take() {
			return refused
		}
		a.result.Value, a.number = q.takeOldest()
		return done
	case q.closed:
		a.result = closed[T]()
		return done
	case q.capacity > 0:
		return mustWait
	default:
		pusher, o := meet[exec.Unit](&q.pushers, a.claim, claim.Ref.Take, claim.Ref.Win)
		if o == done {
			a.result.Value, a.number = pusher.request.(*push[T]).item, q.nextNumber()
		}
		return o
	}
}

func (q *Queue[T]) takeOldest() (T, uint64) {
	last := len(q.returned) - 1
	if last < 0 {
		return q.items.Pop(), q.nextNumber()
	}
	oldest := q.returned[last]
	q.returned = slices.Delete(q.returned, last, last+1)
	return oldest.item, oldest.number
}

// disposal returns how to put back the item that had that number.
func (p *pop[T]) disposal(item T, number uint64) *claim.Disposal {
	return &claim.Disposal{PutBack: func() (bool, error) {
		p.PutBack(item, number)
		return true, nil
	}}
}

// PutBack implements [ready.Lender].
func (p *pop[T]) PutBack(item T, number uint64) {
	p.monitor.lock()
	defer p.monitor.unlock()
	at, _ := slices.BinarySearchFunc(p.returned, number, func(n numbered[T], number uint64) int { return cmp.Compare(number, n.number) })
	p.returned = slices.Insert(p.returned, at, numbered[T]{item, number})
	(*Queue[T])(p).serveAll()
}
