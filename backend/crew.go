package backend

import (
	"bytes"
	"runtime"
	"sync"
)

// A crew is the goroutines that a pool or a group owns.
type crew struct {
	running sync.WaitGroup
	members sync.Map // of goroutine names
}

// hire runs work on a new goroutine. If a completion ends that goroutine with
// [runtime.Goexit], as t.Fatal does, another takes over and calls work again.
func (c *crew) hire(work func()) {
	c.running.Go(func() {
		name, returned := goroutineName(), false
		c.members.Store(name, nil)
		defer func() {
			c.members.Delete(name)
			if !returned {
				c.hire(work)
			}
		}()
		work()
		returned = true
	})
}

// includesCaller reports whether waiting for c would be waiting for oneself.
func (c *crew) includesCaller() bool {
	_, ok := c.members.Load(goroutineName())
	return ok
}

// goroutineName returns "goroutine N", with which every stack trace begins. It
// takes microseconds, and serves only to turn a deadlock into an error.
func goroutineName() string {
	var trace [64]byte
	name, _, _ := bytes.Cut(trace[:runtime.Stack(trace[:], false)], []byte(" ["))
	return string(name)
}

// orProcessors returns n, or GOMAXPROCS if n is not positive.
func orProcessors(n int) int {
	if n > 0 {
		return n
	}
	return runtime.GOMAXPROCS(0)
}
