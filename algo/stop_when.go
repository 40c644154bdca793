package algo

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/where"
)

// StopWhen runs s so that it sees a stop request when either its own
// environment or token has one. s starts even if token is already stopped, and
// StopWhen completes as and where s does. It is coio's stop_when.
func StopWhen[T any](s exec.Sender[T], token env.StopToken) exec.Sender[T] {
	refuseNil(s == nil, "StopWhen", "sender")
	return &stopWhen[T]{child: s, token: token}
}

type stopWhen[T any] struct {
	exec.Slot[T]
	child exec.Sender[T]
	token env.StopToken

	env  env.Env
	link *env.StopLink // during a run, unless token adds nothing
}

// spareLinks keeps a stopWhen, which is usually built for one run, several times smaller.
var spareLinks = sync.Pool{New: func() any { return new(env.StopLink) }}

func (op *stopWhen[T]) Attributes() exec.Attributes { return exec.AttributesOf(op.child) }

func (op *stopWhen[T]) ValueScheduler(where.Query) exec.Scheduler { return where.Value(op.child) }

func (op *stopWhen[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &stopWhen[T]{child: op.child, token: op.token}
		op.Bind(r)
	}
	return op
}

func (op *stopWhen[T]) Start() {
	inline.Do(func() {
		op.Begin()
		op.env = op.Slot.Env()
		if outer := op.env.StopToken(); op.token.StopPossible() && op.token != outer {
			op.link = spareLinks.Get().(*env.StopLink)
			op.env = op.env.WithStopToken(op.link.Open(outer))
			op.link.Follow(op.token)
		}
		op.child.Connect(op).Start()
	})
}

func (op *stopWhen[T]) Env() env.Env       { return op.env }
func (op *stopWhen[T]) SetValue(v T)       { inline.Do(func() { op.finish().SetValue(v) }) }
func (op *stopWhen[T]) SetError(err error) { op.finish().SetError(err) }
func (op *stopWhen[T]) SetStopped()        { op.finish().SetStopped() }

func (op *stopWhen[T]) finish() exec.Receiver[T] {
	if op.link != nil {
		op.link.Close()
		spareLinks.Put(op.link)
		op.link = nil
	}
	return op.Release()
}
