package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/root"
	"github.com/coio-go/senders/internal/where"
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
	route
}

// A route is what a startsOn derives from its scheduler and its environment. It is derived
// again only if the next run's environment differs by more than its stop token and claim.
type route struct {
	hop       exec.Sender[exec.Unit]
	base, env env.Env // the receiver's properties, and the child's environment
	// foreignRoot is set if the scheduler is that of a SyncWait or Run which did not start
	// this work. It must be able to stop it all the same, or it could never return.
	foreignRoot *root.Root
}

func routeTo(sch exec.Scheduler, base env.Env) route {
	r := route{hop: sch.Schedule(), base: base, env: exec.WithScheduler(base, sch)}
	if l := loop.Of(sch); l != nil && l.Root() != root.Of(base) {
		r.foreignRoot = l.Root()
	}
	return r
}

func (op *startsOn[T]) Attributes() exec.Attributes {
	a, hop := exec.AttributesOf(op.child), exec.AttributesOf(op.scheduler.Schedule())
	a.OnError, a.OnStopped = common(a.OnError, hop.OnError), common(a.OnStopped, hop.OnStopped)
	return a
}

func (op *startsOn[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *startsOn[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &startsOn[T]{scheduler: op.scheduler, child: op.child}
		op.Bind(r)
	}
	return op
}

func (op *startsOn[T]) Start() {
	inline.Do(func() {
		op.Begin()
		outer := op.Slot.Env()
		if base := outer.Properties(); op.hop == nil || base != op.base {
			op.route = routeTo(op.scheduler, base)
		}
		op.env = op.env.WithStopToken(outer.StopToken()).WithClaim(outer.Claim())
		op.hop.Connect((*arrival[T])(op)).Start()
	})
}

func (op *startsOn[T]) Env() env.Env { return op.env }

// An arrival is a startsOn as the receiver of its hop.
type arrival[T any] startsOn[T]

// Env has the scheduler that the hop comes from, by which a pool knows its own work.
func (a *arrival[T]) Env() env.Env {
	return a.base.WithStopToken(a.env.StopToken()).WithClaim(a.env.Claim()).EarlierStep()
}

func (a *arrival[T]) SetValue(exec.Unit) {
	inline.Do(func() {
		child := a.child
		if a.foreignRoot != nil {
			child = underRoot(a.foreignRoot, child)
		}
		child.Connect((*startsOn[T])(a)).Start()
	})
}

// underRoot returns one run of s, as a member of r.
func underRoot[T any](r *root.Root, s exec.Sender[T]) exec.Sender[T] {
	return Associate(WriteEnv(s, func(e env.Env) env.Env { return root.With(e, r) }), NewScope(root.With(env.Env{}, r)))
}

// On runs s on sch and then comes back: it is [StartsOn] followed by
// [ContinuesOn] to the start scheduler of its environment. Both hops are
// cancellation points, as far as those two say. With no scheduler to return to, it
// completes where s does. It is P2300's on.
func On[T any](sch exec.Scheduler, s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "On", "sender")
	refuseNil(sch == nil, "On", "scheduler")
	return &continuesOn[T]{child: StartsOn(sch, s)}
}
