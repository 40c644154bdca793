package algo

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/trampoline"
	"github.com/coio-go/senders/internal/where"
)

// A RetryPolicy says how often and how soon [Retry] tries again. The zero value
// makes three attempts, with waits of up to 100 and 200 milliseconds between.
type RetryPolicy struct {
	// Attempts is the most runs, the first included. Zero means 3. To go on
	// until stopped, use [math.MaxInt].
	Attempts int
	// Delay is the first wait. Zero means 100 milliseconds, and [NoDelay] that
	// each attempt follows the last at once.
	Delay time.Duration
	// Multiplier, at least 1, makes each wait from the last. Zero means 2.
	Multiplier float64
	// MaxDelay caps every wait. Zero means 30 seconds, or Delay if that is more.
	MaxDelay time.Duration
	// Jitter, at most 1, is the largest part of each wait that is cut off at
	// random, so that clients that failed together do not return together. Zero
	// means a half, and [NoJitter] nothing.
	Jitter float64
	// If reports whether an error is worth another attempt. Nil means that all
	// are. It is asked only when another attempt could follow.
	If func(error) bool
	// RetryAfter, if set, returns the wait that an error asks for, as the HTTP header
	// does. The wait is then at least that long, whatever MaxDelay says.
	RetryAfter func(error) time.Duration
	// OnRetry, if set, is told of each failure that another attempt is to follow, and
	// of the wait between. Attempts are counted from 1.
	OnRetry func(attempt int, err error, wait time.Duration)
	// ResetAfter, if above zero, makes an attempt that ran for that long before it
	// failed count as the first, with the first wait. It suits a connection that is kept
	// up for days.
	ResetAfter time.Duration
}

// Settings that turn off a default of [RetryPolicy].
const (
	NoDelay  time.Duration = -1
	NoJitter float64       = -1
)

// withDefaults returns p with each zero replaced by what it means.
func (p RetryPolicy) withDefaults() RetryPolicy {
	p.Attempts = cmp.Or(p.Attempts, 3)
	p.Delay = cmp.Or(p.Delay, 100*time.Millisecond)
	p.Multiplier = cmp.Or(p.Multiplier, 2)
	p.MaxDelay = cmp.Or(p.MaxDelay, max(30*time.Second, p.Delay))
	p.Jitter = cmp.Or(p.Jitter, 0.5)
	return p
}

func (p RetryPolicy) check() error {
	outOfRange := func(field string, v any) error {
		return fmt.Errorf("algo: Retry: the policy's %s of %v is out of range", field, v)
	}
	// The tests of floats are so written that NaN fails them.
	switch {
	case p.Attempts < 0:
		return outOfRange("Attempts", p.Attempts)
	case p.Delay < NoDelay:
		return outOfRange("Delay", p.Delay)
	case !(p.Multiplier >= 1):
		return outOfRange("Multiplier", p.Multiplier)
	case p.MaxDelay < 0:
		return outOfRange("MaxDelay", p.MaxDelay)
	case p.ResetAfter < 0:
		return outOfRange("ResetAfter", p.ResetAfter)
	case !(p.Jitter >= 0 && p.Jitter <= 1) && p.Jitter != NoJitter:
		return outOfRange("Jitter", p.Jitter)
	}
	return nil
}

// grown returns the wait that follows one of d.
func (p RetryPolicy) grown(d time.Duration) time.Duration {
	if next := float64(d) * p.Multiplier; next < float64(p.MaxDelay) {
		return time.Duration(next)
	}
	return p.MaxDelay
}

func (p RetryPolicy) jittered(d time.Duration, e env.Env) time.Duration {
	if p.Jitter == NoJitter {
		return d
	}
	fraction := float64(e.Random()) / (1 << 64)
	return d - time.Duration(float64(d)*p.Jitter*fraction)
}

// Retry runs s again when it fails, as policy allows, and otherwise sends the
// last error unchanged. It waits on the clock that [After] would use, and starts
// the next attempt where that wait ends. It uses constant stack and memory however many
// attempts fail inside Start. A policy that is out of range is sent as an error, and s
// never starts.
//
// It never retries a stop, a panic, an error that carries undelivered values, or an
// attempt that made progress which cannot be taken back, such as half a write.
//
// A stop request ends the attempts, and does not lose the last failure. If it
// cuts short a wait or a later attempt, Retry sends an [exec.ProgressError] that
// matches both that failure and [exec.StopError]. Whoever stopped it counts that as
// stopped.
//
// P2300 has retry only as an example, without a policy.
func Retry[T any](s exec.Sender[T], policy RetryPolicy) exec.Sender[T] {
	refuseNil(s == nil, "Retry", "sender")
	policy = policy.withDefaults()
	if err := policy.check(); err != nil {
		return JustError[T](err)
	}
	return &retry[T]{child: s, policy: policy}
}

type retry[T any] struct {
	exec.Slot[T]
	child  exec.Sender[T]
	policy RetryPolicy

	env      env.Env
	failures int
	last     error
	delay    time.Duration // of the next wait, before jitter
	wait     time.Duration // the next step, if above zero
	began    time.Time     // the attempt, if the policy needs to know
	timer    envTimer
	steps    trampoline.Trampoline
}

func (op *retry[T]) Attributes() exec.Attributes {
	a := exec.AttributesOf(op.child)
	a.OnError = nil // A wait may end in one.
	return a
}

func (op *retry[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *retry[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &retry[T]{child: op.child, policy: op.policy}
		op.Bind(r)
	}
	return op
}

func (op *retry[T]) Start() {
	op.Begin()
	op.env = op.Slot.Env()
	op.wait = 0
	op.reset()
	op.steps.Run(op)
}

func (op *retry[T]) reset() { op.failures, op.delay = 0, min(op.policy.Delay, op.policy.MaxDelay) }

func (op *retry[T]) Step() {
	if wait := op.wait; wait > 0 {
		op.wait = 0
		op.timer.sender(op.env, wait).Connect((*backoff[T])(op)).Start()
		return
	}
	if op.policy.ResetAfter > 0 {
		op.began = now(op.env)
	}
	op.child.Connect(op).Start()
}

func (op *retry[T]) Env() env.Env { return op.env }

func (op *retry[T]) SetValue(v T) { op.finish().SetValue(v) }

func (op *retry[T]) SetError(err error) {
	if op.policy.ResetAfter > 0 && now(op.env).Sub(op.began) >= op.policy.ResetAfter {
		op.reset()
	}
	op.failures++
	if op.failures >= op.policy.Attempts || op.env.StopToken().StopRequested() || final(err) {
		op.finish().SetError(err)
		return
	}
	again := false
	fault.Guard(func() { again = op.consult(err) }, func(panicked error) {
		if !again {
			op.finish().SetError(fault.Join(panicked, err))
			return
		}
		op.last = err
		op.env.Claim().Begin()
		op.steps.Next(op)
	})
}

// consult asks the policy whether to try again after err, and sets the wait.
func (op *retry[T]) consult(err error) (again bool) {
	p := &op.policy
	if p.If != nil && !p.If(err) {
		return false
	}
	if p.Delay != NoDelay {
		op.wait, op.delay = max(p.jittered(op.delay, op.env), 1), p.grown(op.delay)
	}
	if p.RetryAfter != nil {
		op.wait = max(op.wait, p.RetryAfter(err))
	}
	if p.OnRetry != nil {
		p.OnRetry(op.failures, err, op.wait)
	}
	return true
}

func (op *retry[T]) SetStopped() {
	if op.last != nil && op.env.StopToken().StopRequested() {
		op.interrupt(exec.StopError(op.env.StopToken()))
	} else {
		op.finish().SetStopped()
	}
}

func (op *retry[T]) interrupt(cause error) {
	err := interruptedRetryError{cause, op.last, op.failures}
	op.finish().SetError(&err)
}

func (op *retry[T]) finish() exec.Receiver[T] {
	op.last = nil
	return op.Release()
}

// final reports whether err forbids another attempt, whatever the policy.
func final(err error) bool {
	n := fault.Stop{}.Inspect(err)
	return n&fault.Failed == 0 || n&fault.Unrepeatable != 0
}

// A backoff is a retry as the receiver of its wait.
type backoff[T any] retry[T]

func (b *backoff[T]) Env() env.Env       { return b.env.EarlierStep() }
func (b *backoff[T]) SetError(err error) { (*retry[T])(b).interrupt(err) }
func (b *backoff[T]) SetStopped()        { (*retry[T])(b).interrupt(exec.StopError(b.env.StopToken())) }

func (b *backoff[T]) SetValue(exec.Unit) {
	if b.env.StopToken().StopRequested() {
		b.SetStopped()
	} else {
		b.steps.Next((*retry[T])(b))
	}
}

// An interruptedRetryError unwraps to its cause alone, which decides whether it
// counts as a stop. The last failure is reached through Is and As.
type interruptedRetryError struct {
	cause, last error
	failures    int
}

func (e *interruptedRetryError) Error() string {
	return fmt.Sprintf("%v after attempt %d failed: %v", e.cause, e.failures, e.last)
}

func (*interruptedRetryError) Repeatable() bool       { return true }
func (e *interruptedRetryError) Unwrap() error        { return e.cause }
func (e *interruptedRetryError) Is(target error) bool { return errors.Is(e.last, target) }
func (e *interruptedRetryError) As(target any) bool   { return errors.As(e.last, target) }

func (e *interruptedRetryError) WithCause(cause error) error {
	return &interruptedRetryError{cause, e.last, e.failures}
}
