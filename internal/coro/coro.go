// Package coro makes [iter.Pull] safe to use for tasks.
//
// The runtime aborts the program if a coroutine is resumed under another thread
// lock than it was made under. So every coroutine here is made and resumed
// unlocked: by the caller if that is known to be unlocked, and otherwise by a
// goroutine of its own, for which the caller waits.
package coro

import (
	"bytes"
	"iter"
	"runtime"
)

// A Coroutine is a goroutine that runs only while its resumer waits.
type Coroutine struct {
	body  func()
	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool

	exiting bool // body called runtime.Goexit, and is parked on its way out
}

// Init gives c its body, which begins at the first Resume and must not panic.
func (c *Coroutine) Init(body func()) { c.body = body }

// Resume runs c until it yields or exits. unlocked says that the caller is
// known not to be locked to its thread.
func (c *Coroutine) Resume(unlocked bool) {
	if unlocked {
		c.resume()
	} else {
		byProxy(c.resume)
	}
}

// Resumer returns what Resume would call for a caller that is unlocked, or nil
// before the first Resume. Calling it directly leaves two frames fewer open
// across the switch.
func (c *Coroutine) Resumer() func() (struct{}, bool) { return c.next }

func (c *Coroutine) resume() {
	if c.next == nil {
		c.next, c.stop = iter.Pull(c.run)
	}
	c.next()
}

func (c *Coroutine) run(yield func(struct{}) bool) {
	c.yield = yield
	returned := false
	defer func() {
		// Pull would pass a Goexit on to the resumer. Stop lets it end a proxy.
		if !returned {
			c.exiting = true
			c.Yield()
		}
	}()
	c.body()
	returned = true
}

// Yield returns control from the body to the resumer. It reports false
// if c has been stopped, and the body must then return.
func (c *Coroutine) Yield() bool { return c.yield(struct{}{}) }

// Exited reports whether the body called [runtime.Goexit]. Its deferred calls
// have run, and all that is left to do with c is to stop it.
func (c *Coroutine) Exited() bool { return c.exiting }

// Stop ends c, which must have yielded. unlocked is as for Resume.
func (c *Coroutine) Stop(unlocked bool) {
	if unlocked && !c.exiting {
		c.stop()
	} else {
		byProxy(c.stop)
	}
}

func byProxy(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

// ThreadLocked reports whether the caller is locked to its thread. Only a stack
// trace's header tells. It is taken in a new coroutine, which shares the
// caller's lock and has almost no stack to format.
func ThreadLocked() bool {
	next, stop := iter.Pull(func(yield func(bool) bool) {
		var trace [256]byte
		header, _, _ := bytes.Cut(trace[:runtime.Stack(trace[:], false)], []byte("]")) // Profiler labels follow.
		yield(bytes.Contains(header, []byte("locked to thread")))
	})
	defer stop()
	locked, _ := next()
	return locked
}
