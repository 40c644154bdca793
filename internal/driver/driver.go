// Package driver is the contract between the loop core and an operating system.
//
// The core owns the ready queue, timers, the work count and stop requests. A
// driver only waits and wakes, and if it does I/O, submits and cancels. It
// never runs a user's code.
package driver

import "time"

// Forever is the timeout of a wait that only Wake or I/O ends.
const Forever time.Duration = -1

// A Driver puts a loop's consumer to sleep. Only Wake may be called
// concurrently with another method. The rest are called by the consumer, which
// may be another goroutine, on another thread, from one call to the next.
type Driver interface {
	// Wait sleeps until Wake is called, a request completes or timeout has
	// passed, and may return sooner. With a timeout of zero it only collects
	// what has already completed.
	Wait(timeout time.Duration) error
	// Wake ends the Wait that is sleeping, or else the next one that would.
	// The core never calls it during or after Close.
	Wake()
	// Yield lets other goroutines have the processor, those that wait in Go's
	// own poller included. The core calls it now and then while busy loops take
	// up every processor. It may use up a Wake.
	Yield()
	// Close releases the driver. No request is pending.
	Close() error
}

// A Clock is a driver whose Wait passes time of its own.
type Clock interface {
	// Now returns the time. Any goroutine may call it.
	Now() time.Time
}
