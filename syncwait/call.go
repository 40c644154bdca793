package syncwait

import (
	"sync"

	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/typecache"
)

// A call is all that one SyncWait needs. Calls are pooled, so that waiting for a built
// pipeline allocates nothing. One whose scheduler has been kept is closed instead, so
// that a late use fails rather than joins a stranger's.
//
// Whoever holds the call is its loop's consumer, from the moment it is made.
type call struct {
	loop    *loop.Loop
	lease   env.Lease
	env     env.Env
	context env.ContextLink
	waiters typecache.Cache
}

var calls = sync.Pool{New: func() any {
	c := &call{loop: (*loop.Loop)(backend.NewTimeLoop())}
	c.loop.Own(env.Env{}.WithLease(&c.lease))
	c.env = c.loop.Env()
	_ = c.loop.EnterUnexposed() // A new loop has no consumer.
	return c
}}

func takeCall() *call { return calls.Get().(*call) }

// run runs s, and gives c up.
func run[T any](c *call, s exec.Sender[T], e env.Env) exec.Result[T] {
	w := c.waiters.Get[waiter[T]]()
	returned := false
	defer func() {
		if !returned && fault.Exiting() {
			w.awaitAfterExit()
			c.close()
		}
	}()
	ran := !w.start(c.loop, s, e)
	if ran {
		c.loop.CheckForDeadlock()
		_ = c.loop.RunUntil(&w.done) // A time loop's driver cannot fail.
	}
	returned = true
	result := w.result
	w.result, w.env = exec.Result[T]{}, env.Env{}
	if c.lease.Retained() || c.loop.Root().Kept() || !c.loop.Idle() {
		c.close()
		return result
	}
	if ran {
		c.loop.Recycle()
	}
	c.context.Close()
	calls.Put(c)
	return result
}

func (c *call) close() {
	defer c.context.Close()
	_ = c.loop.EndRoot()
	c.loop.RequestStop()
	c.loop.Leave(true)
	// Close fails for as long as others keep starting work here.
	for c.loop.Close() != nil {
		_, _ = c.loop.Run()
	}
}
