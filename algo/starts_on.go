package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// StartsOn hops to sch and starts s there, with sch as the scheduler of its
// environment. It completes as and where s does. If the hop is stopped or
// fails, so is StartsOn, and s never starts. It is P2300's starts_on.
func StartsOn[T any](sch exec.Scheduler, s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "StartsOn", "sender")
	refuseNil(sch == nil, "StartsOn", "scheduler")
	return &startsOn[T]{scheduler: sch, child: s}
}

type startsOn[T any] struct {
	exec.Slot[T]
	scheduler exec.Scheduler
	child     exec.Sender[T]

	hop exec.Sender[exec.Unit]
	// The child's environment is derived from base, and is derived again only
	// if the next run's differs by more than its stop token.
	base, env env.Env
}

func (op *startsOn[T]) Attributes() exec.Attributes {
	a, hop := exec.AttributesOf(op.child), exec.AttributesOf(op.scheduler.Schedule())
	a.OnError, a.OnStopped = common(a.OnError, hop.OnError), common(a.OnStopped, hop.OnStopped)
	return a
}

func (op *startsOn[T]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &startsOn[T]{scheduler: op.scheduler, child: op.child}
	}
	return op
}

func (op *startsOn[T]) Start() {
	op.Begin()
	outer := op.Slot.Env()
	if base := outer.WithStopToken(env.StopToken{}); op.hop == nil || base != op.base {
		op.hop, op.base, op.env = op.scheduler.Schedule(), base, exec.WithScheduler(base, op.scheduler)
	}
	op.env = op.env.WithStopToken(outer.StopToken())
	op.hop.Connect((*arrival[T])(op)).Start()
}

func (op *startsOn[T]) Env() env.Env { return op.env }

// An arrival is a startsOn as the receiver of its hop.
type arrival[T any] startsOn[T]

func (a *arrival[T]) Env() env.Env { return a.env }

func (a *arrival[T]) SetValue(exec.Unit) { a.child.Connect((*startsOn[T])(a)).Start() }

// On runs s on sch and then comes back: it is [StartsOn] followed by
// [ContinuesOn] to the start scheduler of its environment. Both hops are
// cancellation points. With no scheduler to return to, it completes where s
// does. It is P2300's on.
func On[T any](sch exec.Scheduler, s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "On", "sender")
	refuseNil(sch == nil, "On", "scheduler")
	return &continuesOn[T]{child: StartsOn(sch, s)}
}
