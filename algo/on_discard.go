package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/where"
)

// OnDiscard makes s's value discardable, for a type that has no Discard method or the
// wrong one. If an algorithm drops the value, as a race does its losers', it calls
// discard with it:
//
//	algo.OnDiscard(get, func(r *http.Response) { r.Body.Close() })
//
// That holds for as long as the value is passed on unchanged, also by a function or a
// task that returns it. discard must not block, and its panic is sent as an error by
// the algorithm that called it.
func OnDiscard[T any](s exec.Sender[T], discard func(T)) exec.Sender[T] {
	refuseNilStage(s == nil, discard == nil, "OnDiscard")
	return &onDiscard[T]{child: s, discard: discard}
}

type onDiscard[T any] struct {
	exec.Slot[T]
	child   exec.Sender[T]
	discard func(T)
	env     env.Env
}

func (op *onDiscard[T]) Attributes() exec.Attributes { return exec.AttributesOf(op.child) }

func (op *onDiscard[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *onDiscard[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &onDiscard[T]{child: op.child, discard: op.discard}
		op.Bind(r)
	}
	return op
}

func (op *onDiscard[T]) Start() {
	op.Begin()
	op.env = op.Slot.Env()
	op.child.Connect(op).Start()
}

func (op *onDiscard[T]) Env() env.Env { return op.env }

func (op *onDiscard[T]) SetValue(v T) {
	discardBy(op.env, v, func() error { return fault.Contain(func() { op.discard(v) }) })
	op.Release().SetValue(v)
}

// discardBy tells whoever may drop v, which is about to be sent, how to.
func discardBy[T any](e env.Env, v T, discard func() error) {
	claim.Ref(e.Claim()).Dispose(&claim.Disposal{Discard: discard}, func() any { return v })
}
