package syncwait

import (
	"sync"

	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/typecache"
)

// A station is all that one SyncWait needs. Stations are pooled, so that
// waiting for a built pipeline allocates nothing. One whose scheduler has been
// kept is closed instead, so that a late use fails rather than joins a
// stranger's call.
//
// Whoever holds the station is its loop's consumer, from the moment it is made.
type station struct {
	loop    *loop.Loop
	lease   env.Lease
	env     env.Env
	waiters typecache.Cache
}

var stations = sync.Pool{New: func() any {
	st := &station{loop: (*loop.Loop)(backend.NewTimeLoop())}
	st.env = st.loop.Env().WithLease(&st.lease)
	_ = st.loop.Enter() // A new loop has no consumer.
	return st
}}

func takeStation() *station { return stations.Get().(*station) }

// runAt runs s at st, and gives st up.
func runAt[T any](st *station, s exec.Sender[T], e env.Env) exec.Result[T] {
	w := typecache.Get[waiter[T]](&st.waiters)
	ran := !w.start(st.loop, s, e)
	if ran {
		_ = st.loop.RunUntil(&w.done) // A time loop's driver cannot fail.
	}
	result := w.result
	w.result, w.env = exec.Result[T]{}, env.Env{}
	if st.lease.Retained() || !st.loop.Idle() {
		st.close()
		return result
	}
	if ran {
		st.loop.Recycle()
	}
	stations.Put(st)
	return result
}

func (st *station) close() {
	st.loop.RequestStop()
	st.loop.Leave(true)
	// Close fails for as long as others keep starting work here.
	for st.loop.Close() != nil {
		_, _ = st.loop.Run()
	}
}
