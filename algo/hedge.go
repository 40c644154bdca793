package algo

import (
	"fmt"
	"sync"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// Hedge runs s, and starts it again beside itself whenever delay has passed
// since the latest start, or at once when an attempt fails, up to attempts runs
// in all. It waits on the clock that [After] would use. s must be safe to run
// several times at once; [Defer] gives each attempt its own buffer or replica,
// and since attempts are started one at a time, its function needs no lock.
//
// The first value wins: Hedge stops the other attempts, waits for them,
// discards their values, forgets their errors, and sends it. With no value it
// sends the errors, joined in the order they came, or stopped if there are
// none. No further attempt starts after a stop request, or after one has
// stopped or panicked. If attempts is less than 1, it sends an error and s never
// starts.
//
// It completes where an attempt or the wait does. P2300 has no counterpart.
func Hedge[T any](s exec.Sender[T], delay time.Duration, attempts int) exec.Sender[T] {
	refuseNil(s == nil, "Hedge", "sender")
	if attempts < 1 {
		return JustError[T](fmt.Errorf("algo: Hedge: %d attempts are too few", attempts))
	}
	return &hedge[T]{child: s, delay: delay, attempts: attempts}
}

// A hedge is the receiver of all its attempts. Each completion records itself
// under mu and calls advance, where one goroutine at a time acts on the record.
// So the stack stays flat, and no link is closed during a request made on it.
type hedge[T any] struct {
	exec.Slot[T]
	child    exec.Sender[T]
	delay    time.Duration
	attempts int

	// Written only by the goroutine that is advancing.
	env, waitEnv   env.Env
	link, waitLink env.StopLink
	timer          envTimer

	mu sync.Mutex
	hedgeRecord[T]
}

type hedgeRecord[T any] struct {
	advancing bool
	left      int // attempts that may still start
	due       int // attempts that should start now
	running   int
	wait      waitState
	won       bool
	value     T
	errs      []error
}

type waitState uint8

const (
	waitIdle waitState = iota
	waitRunning
	waitCancelled
	waitEnded // its link is still open
)

func (op *hedge[T]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &hedge[T]{child: op.child, delay: op.delay, attempts: op.attempts}
	}
	return op
}

func (op *hedge[T]) Start() {
	op.Begin()
	outer := op.Slot.Env()
	op.env = outer.WithStopToken(op.link.Open(outer.StopToken()))
	op.mu.Lock()
	op.left, op.due = op.attempts, 1
	op.advance()
}

// advance does all that the record calls for. It takes over the caller's lock.
func (op *hedge[T]) advance() {
	if op.advancing {
		op.mu.Unlock()
		return
	}
	op.advancing = true
	for action := op.nextAction(); action != nil; action = op.nextAction() {
		op.mu.Unlock()
		action(op)
		op.mu.Lock()
	}
	op.advancing = false
	if op.running > 0 || op.wait != waitIdle {
		op.mu.Unlock()
		return
	}
	record := op.hedgeRecord
	op.hedgeRecord = hedgeRecord[T]{}
	op.mu.Unlock()

	op.link.Close()
	if record.won {
		op.Release().SetValue(record.value)
	} else {
		failure[T](joinErrors(record.errs...)).Send(op.Release())
	}
}

// hedgeActions are what advance does outside the lock. They are behind an
// interface because a method expression of a generic type allocates.
type hedgeActions interface {
	stopAttempts()
	startAttempt()
	startWait()
	stopWait()
}

// nextAction records the next action as taken and returns it, or returns nil.
func (op *hedge[T]) nextAction() func(hedgeActions) {
	stopping := op.env.StopToken().StopRequested()
	if op.won || stopping && op.left < op.attempts {
		op.left = 0
	}
	if op.wait == waitEnded {
		op.wait = waitIdle
		op.waitLink.Close()
	}
	switch {
	case op.won && !stopping && op.running > 0:
		return hedgeActions.stopAttempts
	case op.wait == waitRunning && (op.left == 0 || op.due > 0):
		op.wait = waitCancelled
		return hedgeActions.stopWait
	case op.left > 0 && op.due > 0:
		op.left--
		op.due--
		op.running++
		return hedgeActions.startAttempt
	case op.left > 0 && op.wait == waitIdle:
		op.wait = waitRunning
		return hedgeActions.startWait
	}
	return nil
}

func (op *hedge[T]) stopAttempts() { op.link.RequestStop() }
func (op *hedge[T]) startAttempt() { op.child.Connect(op).Start() }
func (op *hedge[T]) stopWait()     { op.waitLink.RequestStop() }

func (op *hedge[T]) startWait() {
	op.waitEnv = op.env.WithStopToken(op.waitLink.Open(op.env.StopToken()))
	op.timer.sender(op.env, op.delay).Connect((*hedgeWait[T])(op)).Start()
}

func (op *hedge[T]) Env() env.Env { return op.env }

func (op *hedge[T]) SetValue(v T) {
	op.mu.Lock()
	if op.won {
		op.mu.Unlock()
		drop(op.child, exec.Result[T]{Value: v})
		op.mu.Lock()
	} else {
		op.won, op.value = true, v
	}
	op.attemptEnded()
}

func (op *hedge[T]) SetError(err error) {
	last := final(err)
	op.mu.Lock()
	op.errs = append(op.errs, err)
	op.due++
	if last {
		op.left = 0
	}
	op.attemptEnded()
}

func (op *hedge[T]) SetStopped() {
	op.mu.Lock()
	op.left = 0
	op.attemptEnded()
}

func (op *hedge[T]) attemptEnded() {
	if op.running == 0 {
		op.mu.Unlock()
		panic("algo: broken rule: exactly one completion follows each Start")
	}
	op.running--
	op.advance()
}

// A hedgeWait is a hedge as the receiver of its wait.
type hedgeWait[T any] hedge[T]

func (w *hedgeWait[T]) Env() env.Env       { return w.waitEnv }
func (w *hedgeWait[T]) SetValue(exec.Unit) { w.end(exec.Result[exec.Unit]{}) }
func (w *hedgeWait[T]) SetError(err error) { w.end(failure[exec.Unit](err)) }
func (w *hedgeWait[T]) SetStopped()        { w.end(failure[exec.Unit](nil)) }

func (w *hedgeWait[T]) end(result exec.Result[exec.Unit]) {
	w.mu.Lock()
	switch {
	case w.wait == waitCancelled:
	case result.Channel == exec.Value:
		w.due++
	default: // The clock has stopped or failed.
		w.left = 0
		if result.Err != nil {
			w.errs = append(w.errs, result.Err)
		}
	}
	w.wait = waitEnded
	(*hedge[T])(w).advance()
}
