package algo

import (
	"sync"

	"github.com/coio-go/senders/exec"
)

// A SingleFlight lets those who ask for the same key at the same time share one run of
// the work. The zero value is ready. It is safe for concurrent use, and must not be copied.
type SingleFlight[K comparable, T any] struct {
	mu      sync.Mutex
	running map[K]*shared[T]
}

// Do returns a sender that joins the run for key, or starts s as that run if there is none,
// and completes as and where the run does. The run and its value are shared as by [Split].
// Once it has ended it is forgotten, with its value or error.
//
// A stop request ends one caller's wait alone. The last to leave stops the run, and waits
// for it.
func (g *SingleFlight[K, T]) Do(key K, s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "SingleFlight.Do", "sender")
	return Defer(func() exec.Sender[T] { return (*split[T])(g.find(key, s)) })
}

func (g *SingleFlight[K, T]) find(key K, s exec.Sender[T]) *shared[T] {
	g.mu.Lock()
	defer g.mu.Unlock()
	work := g.running[key]
	if work == nil {
		work = &shared[T]{child: s}
		work.extras().forget = func() { g.forget(key, work) }
		if g.running == nil {
			g.running = map[K]*shared[T]{}
		}
		g.running[key] = work
	}
	return work
}

func (g *SingleFlight[K, T]) forget(key K, work *shared[T]) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running[key] == work {
		delete(g.running, key)
	}
}
