// Package ready lets a consumer take a result that is there already, without
// connecting an operation.
package ready

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
)

// A Source is a sender of the library's that can be tried. Trying runs no user's code
// and asks no claim, so the caller must be sure to deliver the result.
type Source[T any] interface {
	// TryNow returns the result, and true, if Start would have completed with it at once.
	TryNow(Attempt) (exec.Result[T], bool)
}

// An Attempt has the environment that Start would have had. Only this module can name
// the type, and so be a Source.
type Attempt struct {
	Env     *env.Env
	Parking *Parking // set if the caller is a task, and its loop's consumer
}

// Loop returns the loop whose consumer the caller is, if that is known.
func (a Attempt) Loop() *loop.Loop {
	if a.Parking == nil {
		return nil
	}
	return a.Parking.Loop
}

// A Parking lets a task wait with no operation. A TryAwait that reports false may set Parked
// and Wait, and must then post Node to Loop once there is a result.
type Parking struct {
	Loop   *loop.Loop
	Node   loop.Node
	Parked bool
	// Wait is kept until the task waits for something else, so that the next can be the same one.
	Wait Wait
}

// A Wait is what a task is parked on.
type Wait interface {
	// Take moves the result out, as TryAwait would have.
	Take(result any)
	// Forget says that the task has no more use for the wait.
	Forget()
}

// Keep replaces p's wait with w, which may be nil.
func (p *Parking) Keep(w Wait) {
	if p.Wait != nil {
		p.Wait.Forget()
	}
	p.Wait = w
}

// An Awaitable is a sender that a task can try. Unlike a Source, it may run a user's
// function.
type Awaitable interface {
	// TryAwait is like TryNow. result is an *[exec.Result] of the sender's type: a task asks
	// this of every sender, and a test for a generic interface would cost several times more.
	TryAwait(a Attempt, result any) bool
}

// A Prompt receiver may say that completing it only posts to a loop.
type Prompt interface{ OnlyPosts(Attempt) bool }

// A Lender is a sender of the library's whose items can be taken at once, and put back.
type Lender[T any] interface {
	// Lend returns the item that Start would have sent at once, if any, and its number.
	Lend(Attempt) (item T, number uint64, ok bool)
	// PutBack returns an item to its place.
	PutBack(item T, number uint64)
}
