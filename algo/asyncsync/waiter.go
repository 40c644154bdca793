package asyncsync

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/ready"
)

// A request is what one kind of wait asks of its primitive. The caller of its methods
// holds the monitor.
type request[T any] interface {
	// try fills in a's result if there is no need to wait for it. It must not overtake
	// the request's list.
	try(a *attempt[T]) outcome
}

// An attempt is one wait's part in a try.
type attempt[T any] struct {
	claim  claim.Ref
	result exec.Result[T]
	number uint64 // of the item, in its queue's order
}

type outcome uint8

const (
	mustWait outcome = iota
	done
	refused // by its claim: it stands by, or has lost its race
	again   // it has won its race for nothing, and must give that up and start again
)

// A waiter is the operation of every wait in this package.
//
//	starting ──▶ in its list ── try ──▶ in monitor.decided ──▶ completed
//	  ▲ │             └── HandleStop ──▶ completed stopped     │ refused
//	  │ └── try succeeds, or HandleStop has been ──▶ completed │
//	  └───────────────────── Retry ◀── standing by ◀───────────┘
//
// Each step is taken under the monitor, so a grant and a stop request cannot
// both find the waiter in its list. The one that does not changes nothing.
type waiter[T any] struct {
	exec.Slot[T]
	spares *sync.Pool // where it returns to
	wait[T]

	link     list.Link[anyWaiter]
	callback env.StopCallback
}

// A wait is the part of a waiter that lasts for one operation.
type wait[T any] struct {
	request request[T]
	site    site
	token   env.StopToken
	parking *ready.Parking // in place of a receiver, or nil
	attempt[T]

	outcome    outcome
	prompt     bool // its receiver only posts
	registered bool // HandleStop may yet be called, or be running

	// Guarded by the monitor.
	listed, stopSeen bool
}

// A site is where a request waits.
type site struct {
	monitor *monitor
	list    *waitList
	// others, if set, is told when the request has been granted without waiting.
	others interface{ serveAll() }
}

// unitWaiters holds the spare waiters of every wait that has no value.
var unitWaiters sync.Pool

// connect returns an operation for req, which waits at that site if it must.
func connect[T any](spares *sync.Pool, req request[T], at site, r exec.Receiver[T]) exec.Operation {
	w := spareWaiter[T](spares)
	w.Bind(r)
	w.request, w.site = req, at
	if r, ok := r.(ready.Prompt); ok {
		w.prompt = r.OnlyPosts(ready.Attempt{})
	}
	return w
}

func spareWaiter[T any](spares *sync.Pool) *waiter[T] {
	w, ok := spares.Get().(*waiter[T])
	if !ok {
		w = &waiter[T]{spares: spares}
		w.link.Item = w
	}
	return w
}

func (w *waiter[T]) recycle() {
	w.wait = wait[T]{}
	w.spares.Put(w)
}

func (w *waiter[T]) Start() {
	inline.Do(func() {
		w.Begin()
		e := w.Env()
		w.token, w.claim = e.StopToken(), claim.Ref(e.Claim()).BeginTaker()
		if w.tryOrWait() {
			w.complete()
		}
	})
}

// Retry implements [claim.Retrier].
func (w *waiter[T]) Retry() {
	if w.tryOrWait() {
		w.complete()
	}
}

// tryOrWait reports whether the caller is to complete w.
func (w *waiter[T]) tryOrWait() bool {
	m := w.site.monitor
	m.lock()
	w.outcome = w.request.try(&w.attempt)
	if w.outcome == mustWait && !w.registered {
		w.registered = true
		w.stopSeen = !w.callback.TryRegister(w.token, w)
	}
	switch {
	case w.outcome == mustWait && !w.stopSeen:
		w.listed = true
		w.site.list.Push(&w.link)
		m.unlock()
		return false
	case w.outcome == mustWait:
		w.stopped()
	case w.outcome == done && w.site.others != nil:
		w.site.others.serveAll()
	}
	if m.decided.Empty() {
		m.release()
		return true
	}
	defer w.complete() // Another wait's completion may panic.
	m.unlock()
	return false
}

// stopped is for when HandleStop is done with w.
func (w *waiter[T]) stopped() { w.outcome, w.result.Channel, w.registered = done, exec.Stopped, false }

// HandleStop implements [env.StopHandler].
func (w *waiter[T]) HandleStop() {
	m := w.site.monitor
	m.lock()
	w.stopSeen = true
	listed := w.listed
	if listed {
		w.unlist()
		w.stopped()
	}
	m.release()
	if listed {
		w.complete()
	}
}

func (w *waiter[T]) isPrompt() bool { return w.prompt && w.outcome == done }

func (w *waiter[T]) unlist() {
	w.listed = false
	w.site.list.Remove(&w.link)
}

func (w *waiter[T]) try() bool {
	return inline.Get(func() bool {
		o := w.request.try(&w.attempt)
		if o != mustWait {
			w.decide(o)
		}
		return o != mustWait
	})
}

// decide takes w off its list. The caller holds the monitor, whose unlock completes w.
func (w *waiter[T]) decide(o outcome) {
	w.outcome = o
	w.unlist()
	w.site.monitor.decided.Push(&w.link)
}

func (w *waiter[T]) complete() {
	if w.outcome != done && !w.giveUp() {
		return
	}
	if p := w.parking; p != nil {
		p.Loop.Post(&p.Node) // The task is work, so the loop is open.
		return
	}
	channel, value, err := w.result.Channel, w.result.Value, w.result.Err
	if channel == exec.Value && w.claim.Reversible() {
		w.offerPutBack()
	}
	var r exec.Receiver[T]
	if w.registered && !w.callback.Unregister() {
		r = w.Retire() // A call of HandleStop that cannot be prevented must not find w reused.
	} else {
		r = w.Release()
		w.recycle()
	}
	if channel == exec.Value {
		r.SetValue(value)
	} else {
		exec.Result[T]{Channel: channel, Err: err}.Send(r)
	}
}

// giveUp follows a try that came to nothing. It reports false if there will be another.
func (w *waiter[T]) giveUp() bool {
	if w.outcome == again {
		defer w.Retry()
		w.claim.Begin()
		return false
	}
	if w.claim.StandBy(w) {
		return false
	}
	w.result = exec.Result[T]{Channel: exec.Stopped}
	return true
}

func (w *waiter[T]) offerPutBack() {
	if source, ok := w.request.(interface {
		disposal(T, uint64) *claim.Disposal
	}); ok {
		w.claim.Dispose(source.disposal(w.result.Value, w.number), nil)
	}
}
