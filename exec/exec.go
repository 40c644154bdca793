// Package exec defines the protocol of senders and receivers: C++26's
// std::execution (P2300), in Go.
//
// A [Sender] describes work and does none. Connecting it to a [Receiver] gives
// an [Operation], and starting that runs the work, which ends by calling the
// receiver on exactly one of three channels: a value, an error, or stopped.
// The receiver's environment says where the work should run and when it should
// stop.
//
// Programs compose the senders of packages algo, task and coio and run them
// with package syncwait. To write a sender of your own, embed a [Slot], and
// check the result with package exectest.
package exec

import "github.com/coio-go/senders/env"

// Unit is the value of a sender that has nothing to say but that it succeeded.
type Unit = struct{}

// A Sender is an immutable description of work that gives a T. It may be
// connected any number of times, also concurrently, and each operation runs
// the work anew.
type Sender[T any] interface {
	// Connect returns an operation that, once started, completes the receiver.
	Connect(Receiver[T]) Operation
}

// A Receiver takes the outcome of one operation. Exactly one of its three Set
// methods is called, on any goroutine, and possibly before Start has returned.
type Receiver[T any] interface {
	// SetValue delivers a value, which the receiver now owns.
	SetValue(T)
	// SetError delivers a failure, which is not nil.
	SetError(error)
	// SetStopped says that the work was cancelled and has no result.
	SetStopped()
	// Env returns the operation's environment. It may be called until the
	// receiver is completed.
	Env() env.Env
}

// An Operation is a sender connected to a receiver. One that is never started
// does nothing and needs no cleanup.
type Operation interface {
	// Start begins the work. Call it once, and then let go of the operation:
	// its memory may serve another as soon as it has completed.
	Start()
}
