package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// Finally runs s, then runs cleanup whichever way s completed, and then sends
// s's completion from where cleanup ends. A stop request reaches s but not
// cleanup, which is as if [Unstoppable].
//
// If cleanup fails, s's value is dropped and cleanup's error is sent, joined
// after s's if both failed. If cleanup stops all the same, s's error is sent if
// there is one; otherwise its value is discarded and the result is stopped. It
// is stdexec's finally, which neither shields the cleanup nor keeps both errors.
func Finally[T any](s exec.Sender[T], cleanup exec.Sender[exec.Unit]) exec.Sender[T] {
	refuseNil(s == nil || cleanup == nil, "Finally", "sender")
	return &finally[T]{child: s, cleanup: cleanup}
}

type finally[T any] struct {
	cleaner[T]
	child   exec.Sender[T]
	cleanup exec.Sender[exec.Unit]
}

func (op *finally[T]) Attributes() exec.Attributes {
	a := exec.AttributesOf(op.cleanup)
	a.OnStopped = common(a.OnStopped, a.OnValue)
	a.OnError = common(a.OnError, a.OnStopped)
	child := exec.AttributesOf(op.child)
	a.Allocator, a.Cleanup = child.Allocator, child.Cleanup
	return a
}

func (op *finally[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.cleanup) }

func (op *finally[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &finally[T]{child: op.child, cleanup: op.cleanup}
		op.Bind(r)
	}
	return op
}

func (op *finally[T]) Start() {
	inline.Do(func() {
		op.begin()
		op.child.Connect(op).Start()
	})
}

func (op *finally[T]) SetValue(v T) {
	inline.Do(func() { op.clean(exec.Result[T]{Value: v}, op.cleanup, nil) })
}
func (op *finally[T]) SetError(err error) { op.clean(failure[T](err), op.cleanup, nil) }
func (op *finally[T]) SetStopped()        { op.clean(failure[T](nil), op.cleanup, nil) }

// Using runs acquire, then the sender that use makes of the resource, and then,
// as the cleanup of a [Finally], the one that release makes of it. Once acquire
// has sent its value, release always runs, also if use panics or stop has been
// requested; if acquire fails or stops, neither function is called.
//
// The resource belongs to release, and is never discarded. If acquire
// advertises where it sends its value, that is the scheduler of the other two
// senders. P2300 has no counterpart: C++ would use a destructor, which cannot
// wait.
func Using[R, T any](
	acquire exec.Sender[R], use func(R) exec.Sender[T], release func(R) exec.Sender[exec.Unit],
) exec.Sender[T] {
	refuseNilStage(acquire == nil, use == nil || release == nil, "Using")
	return &using[R, T]{acquire: acquire, use: use, release: release}
}

type using[R, T any] struct {
	cleaner[T]
	acquire exec.Sender[R]
	use     func(R) exec.Sender[T]
	release func(R) exec.Sender[exec.Unit]

	resource R
}

func (op *using[R, T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &using[R, T]{acquire: op.acquire, use: op.use, release: op.release}
		op.Bind(r)
	}
	return op
}

func (op *using[R, T]) Start() {
	op.begin()
	op.acquire.Connect((*acquisition[R, T])(op)).Start()
}

func (op *using[R, T]) SetValue(v T)       { op.used(exec.Result[T]{Value: v}) }
func (op *using[R, T]) SetError(err error) { op.used(failure[T](err)) }
func (op *using[R, T]) SetStopped()        { op.used(failure[T](nil)) }

func (op *using[R, T]) used(result exec.Result[T]) {
	var cleanup exec.Sender[exec.Unit]
	fault.Guard(func() { cleanup = op.release(op.resource) }, func(panicked error) {
		op.resource = *new(R)
		op.clean(result, cleanup, panicked)
	})
}

// An acquisition is a using as the receiver of its resource.
type acquisition[R, T any] using[R, T]

func (a *acquisition[R, T]) Env() env.Env {
	return a.env.WithClaim(env.Claim(a.watch.Above())).EarlierStep()
}

func (a *acquisition[R, T]) SetError(err error) { a.Release().SetError(err) }
func (a *acquisition[R, T]) SetStopped()        { a.Release().SetStopped() }

func (a *acquisition[R, T]) SetValue(resource R) {
	op := (*using[R, T])(a)
	op.resource = resource
	if sch := where.Value(op.acquire); sch != nil {
		op.env = exec.WithScheduler(op.env, sch)
	}
	work, err := fault.Call(op.use, resource, op)
	err = unusable(work, err)
	if err != nil {
		op.SetError(err)
		return
	}
	work.Connect(op).Start()
}

// A cleaner is the slot of an operation that holds a result back during a
// cleanup, and the receiver of that cleanup.
type cleaner[T any] struct {
	watched[T]
	held exec.Result[T]
}

// clean holds result back while cleanup runs, unless making that has panicked.
func (c *cleaner[T]) clean(result exec.Result[T], cleanup exec.Sender[exec.Unit], panicked error) {
	c.held = result
	if err := unusable(cleanup, panicked); err != nil {
		c.SetError(err)
		return
	}
	c.env = c.env.Properties()
	cleanup.Connect(c).Start()
}

func (c *cleaner[T]) SetValue(exec.Unit) { inline.Do(func() { c.passOn(c.watch.Close(), c.take()) }) }
func (c *cleaner[T]) SetStopped()        { c.SetError(nil) }

func (c *cleaner[T]) SetError(err error) {
	held := c.take()
	if err != nil {
		c.watch.Above().EarlierStep().Keep() // The cleanup has no claim to say so itself.
	}
	c.failInstead(c.watch.Close(), held, fault.Join(held.Err, err))
}

func (c *cleaner[T]) take() exec.Result[T] {
	held := c.held
	c.held = exec.Result[T]{}
	return held
}
