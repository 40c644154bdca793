package backend

import (
	"runtime"
	"sync"

	"github.com/coio-go/senders/internal/stall"
)

// A crew is the goroutines that a pool or a group owns.
type crew struct {
	running sync.WaitGroup
	members sync.Map // of goroutine IDs
}

// hire runs work on a new goroutine. If a completion ends that goroutine with
// [runtime.Goexit], as t.Fatal does, another takes over and calls work again.
func (c *crew) hire(work func()) {
	c.running.Go(func() {
		id, returned := stall.GoroutineID(), false
		c.members.Store(id, nil)
		defer func() {
			c.members.Delete(id)
			if !returned {
				c.hire(work)
			}
		}()
		work()
		returned = true
	})
}

// includesCaller reports whether waiting for c would be waiting for oneself. It
// takes microseconds, and serves only to turn a deadlock into an error.
func (c *crew) includesCaller() bool {
	_, ok := c.members.Load(stall.GoroutineID())
	return ok
}

// orProcessors returns n, or GOMAXPROCS if n is not positive.
func orProcessors(n int) int {
	if n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}
