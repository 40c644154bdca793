package asyncsync

import (
	"sync"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/ready"
)

// permits are what a [Semaphore] lends, and a [Mutex] has one of. The zero value has one.
type permits struct {
	monitor monitor
	waiters waitList
	extra   int // how many there are, less one
	made    int // the rest have never been needed
	vacant  *permit
	first   permit
}

// A permit is one of them, across all of its holders.
type permit struct {
	owner    *permits
	releases uint64 // which names its one holder
	next     *permit
}

// A loan is one hold on a permit.
type loan struct {
	permit   *permit
	releases uint64
}

// acquisition is permits as the sender of a loan, in the guise of a T.
type acquisition[T Guard | Permit] permits

var guardWaiters, permitWaiters sync.Pool

func init() {
	drop.Trust[Guard]()
	drop.Trust[Permit]()
}

func (a *acquisition[T]) spares() *sync.Pool {
	if _, ok := any(a).(*acquisition[Guard]); ok {
		return &guardWaiters
	}
	return &permitWaiters
}

func (a *acquisition[T]) site() site { return site{monitor: &a.monitor, list: &a.waiters} }

func (a *acquisition[T]) Connect(r exec.Receiver[T]) exec.Operation {
	return connect(a.spares(), a, a.site(), r)
}

func (a *acquisition[T]) try(at *attempt[T]) outcome {
	if a.vacant == nil && a.made > a.extra {
		return mustWait
	} else if !at.claim.Win() {
		return refused
	}
	p := a.vacant
	if p != nil {
		a.vacant, p.next = p.next, nil
	} else {
		p = &a.first
		if a.made > 0 {
			p = new(permit)
		}
		p.owner = (*permits)(a)
		a.made++
	}
	at.result.Value = T(loan{p, p.releases})
	return done
}

func (a *acquisition[T]) tryNow() (T, bool) {
	var at attempt[T]
	a.monitor.lock()
	ok := a.try(&at) == done
	a.monitor.release()
	return at.result.Value, ok
}

// TryAwait implements [ready.Awaitable].
func (a *acquisition[T]) TryAwait(by ready.Attempt, result any) bool {
	var at attempt[T]
	to := result.(*exec.Result[T])
	a.monitor.lock()
	ok := a.try(&at) == done || park(a.spares(), a, a.site(), by, to)
	a.monitor.release()
	to.Value = at.result.Value
	return ok
}

func (l loan) end() {
	p := l.permit
	if p == nil {
		return
	}
	owner := p.owner
	owner.monitor.lock()
	if p.releases == l.releases {
		p.releases++
		owner.vacant, p.next = p, owner.vacant
		serve(&owner.waiters)
	}
	owner.monitor.unlock()
}
