package asyncsync

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A request is what one kind of wait asks of its primitive.
type request[T any] interface {
	// try returns the result, if there is no need to wait for it. The caller
	// holds the monitor. It must fail while the request's line is not empty.
	try() (exec.Result[T], bool)
}

// A waiter is the operation of every wait in this package.
//
//	starting ──▶ in its line ── serve ──▶ in monitor.decided ──▶ completed
//	    │             └── HandleStop ──▶ completed stopped
//	    └── try succeeds, or HandleStop has been ──▶ completed
//
// Each step is taken under the monitor, so a grant and a stop request cannot
// both find the waiter in its line. The one that does not changes nothing.
type waiter[T any] struct {
	exec.Slot[T]
	spares *sync.Pool // where it returns to
	wait[T]

	place    place
	callback env.StopCallback
}

// A wait is the part of a waiter that lasts for one operation.
type wait[T any] struct {
	request request[T]
	monitor *monitor
	line    *line

	registered bool // callback is in use
	stopSeen   bool // guarded by monitor
	result     exec.Result[T]
}

// unitWaiters holds the spare waiters of every wait that has no value.
var unitWaiters sync.Pool

// connect returns an operation for req, which waits in l under m if it must.
func connect[T any](spares *sync.Pool, req request[T], m *monitor, l *line, r exec.Receiver[T]) exec.Operation {
	w, ok := spares.Get().(*waiter[T])
	if !ok {
		w = &waiter[T]{spares: spares}
		w.place.waiter = w
	}
	w.Claim(r)
	w.request, w.monitor, w.line = req, m, l
	return w
}

func (w *waiter[T]) Start() {
	w.Begin()
	token, m := w.Env().StopToken(), w.monitor
	m.lock()
	result, ready := w.request.try()
	if !ready && token.StopPossible() {
		// Register may call HandleStop, so it cannot be under the monitor. Nor can
		// it follow joining the line, from where w may complete at any moment.
		m.mu.Unlock()
		w.registered = true
		w.callback.Register(token, w)
		m.lock()
		if result, ready = w.request.try(); !ready && w.stopSeen {
			result.Channel, ready = exec.Stopped, true
		}
	}
	if !ready {
		w.line.add(&w.place)
		m.mu.Unlock()
		return
	}
	w.result = result
	m.unlock()
	w.complete()
}

// HandleStop implements [env.StopHandler].
func (w *waiter[T]) HandleStop() {
	m := w.monitor
	m.lock()
	w.stopSeen = true
	waiting := w.place.line == w.line
	if waiting {
		w.line.remove(&w.place)
	}
	m.mu.Unlock()
	if waiting {
		w.result.Channel = exec.Stopped
		w.complete()
	}
}

func (w *waiter[T]) complete() {
	result := w.result
	// A stopped result means that HandleStop is done with w. Otherwise a call
	// that cannot be prevented is still to come, and must not find w reused.
	if w.registered && result.Channel != exec.Stopped && !w.callback.Unregister() {
		result.Send(w.Retire())
		return
	}
	r := w.Release()
	w.wait = wait[T]{}
	w.spares.Put(w)
	result.Send(r)
}

// serve gives result to the first waiter in l, and returns what it had asked
// for. The caller holds m, whose unlock delivers the result.
func serve[T any](m *monitor, l *line, result exec.Result[T]) request[T] {
	w := l.first.waiter.(*waiter[T])
	l.remove(&w.place)
	w.result = result
	m.decided.add(&w.place)
	return w.request
}

// serveAll is like [serve], for every waiter in l.
func serveAll[T any](m *monitor, l *line, result exec.Result[T]) {
	for !l.empty() {
		serve(m, l, result)
	}
}
