package algo

import (
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// Timeout requests that s stop d after each Start, on the clock that [After] would
// use, and completes where s does. The contexts made within s have that deadline. It
// always waits for s, so a value that s still delivers is sent, even a late one.
//
// If the deadline stops s, it sends [exec.ErrDeadline], which matches
// [context.DeadlineExceeded] and [os.ErrDeadlineExceeded]. An error that s sends after
// the deadline keeps all that it says, and matches those too. If the clock's context is
// stopped, so is s, and the result is stopped.
//
// Only with a backend context's clock does a run that ends in time allocate nothing.
func Timeout[T any](s exec.Sender[T], d time.Duration) exec.Sender[T] {
	refuseNil(s == nil, "Timeout", "sender")
	return &timeout[T]{child: s, duration: d}
}

type timeout[T any] struct {
	exec.Slot[T]
	child    exec.Sender[T]
	duration time.Duration

	env   env.Env
	alarm *alarm // first, until one could not be disarmed
	first alarm
}

func (op *timeout[T]) Attributes() exec.Attributes {
	a := exec.AttributesOf(op.child)
	a.OnError = common(a.OnError, common(a.OnStopped, a.OnValue))
	return a
}

func (op *timeout[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *timeout[T]) String() string {
	return describe.Sender(op.child) + ", for at most " + op.duration.String()
}

func (op *timeout[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &timeout[T]{child: op.child, duration: op.duration}
		op.Bind(r)
	}
	return op
}

func (op *timeout[T]) Start() {
	inline.Do(func() {
		op.Begin()
		if op.alarm == nil {
			op.alarm = &op.first
		} else if op.alarm.spent() {
			op.alarm = new(alarm)
		}
		outer := op.Slot.Env()
		op.env = outer.WithStopToken(op.alarm.arm(outer, op.duration))
		op.child.Connect(op).Start()
	})
}

func (op *timeout[T]) Env() env.Env { return op.env }

func (op *timeout[T]) SetValue(v T) {
	inline.Do(func() {
		_, panicked := op.alarm.disarm() // A value stands, however late.
		if panicked != nil {
			op.Release().SetError(fault.Join(panicked, &exec.UndeliveredError[T]{Values: []T{v}}))
		} else {
			op.Release().SetValue(v)
		}
	})
}

func (op *timeout[T]) SetError(err error) {
	cause, panicked := op.alarm.disarm()
	if cause != nil {
		err = fault.StopOf(op.env.StopToken()).Explain(err, cause)
	}
	failure[T](fault.Join(err, panicked)).Send(op.Release())
}

func (op *timeout[T]) SetStopped() { op.SetError(nil) }
