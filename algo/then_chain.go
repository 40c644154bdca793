package algo

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/typecache"
	"github.com/coio-go/senders/internal/where"
)

// A chain of Thens runs as one operation, that of its last stage. The first
// stage runs its child and holds the value, and the last has every function
// applied to it under one recover. The stages between are only read, and each
// costs two calls rather than a connect, a start and a completion.

// A stage is a Then as the next one sees it.
type stage[T any] interface {
	anyStage
	// apply runs the chain's functions, up to and including this stage's.
	apply(held) T
}

// An anyStage is a stage, whatever its type. It is several times quicker to test for.
type anyStage interface{ first() firstStage }

// A firstStage is a [then], whatever its types.
type firstStage interface {
	exec.Advertiser
	where.Shortcut
	// feed runs the child for the chain that ends in last.
	feed(last lastStage)
}

// A lastStage is a [laterThen], whatever its types.
type lastStage interface {
	Env() env.Env
	SetError(error)
	SetStopped()
	evaluate(held)
}

// held is an *[input] with a value in it, whose type only the first stage knows.
type held interface{ release() lastStage }

// An input is the receiver of a chain's child. It comes from a pool, which keeps a lone Then
// half the size.
type input[T any] struct {
	pool  *sync.Pool
	last  lastStage
	value T
}

func (in *input[T]) Env() env.Env       { return in.last.Env().Transformed() }
func (in *input[T]) SetError(err error) { in.release().SetError(err) }
func (in *input[T]) SetStopped()        { in.release().SetStopped() }

func (in *input[T]) SetValue(v T) {
	inline.Do(func() {
		in.value = v
		in.running().evaluate(in)
	})
}

func (in *input[T]) running() lastStage {
	if in.last == nil {
		panic(completedTwice)
	}
	return in.last
}

func (in *input[T]) release() lastStage {
	last := in.running()
	var zero T
	in.last, in.value = nil, zero
	in.pool.Put(in)
	return last
}

func (op *then[T, U]) first() firstStage { return op }

func (op *then[T, U]) feed(last lastStage) {
	inline.Do(func() {
		pool := typecache.PoolOf[input[T]]()
		in := pool.Get().(*input[T])
		in.pool, in.last = pool, last
		op.child.Connect(in).Start()
	})
}

func (op *then[T, U]) apply(h held) U {
	in := h.(*input[T])
	v := in.value
	in.release()
	return op.f(v)
}

// A laterThen is a Then of a Then.
type laterThen[T, U any] struct {
	exec.Slot[U]
	head     firstStage
	previous stage[T]
	f        func(T) U
}

func (op *laterThen[T, U]) Attributes() exec.Attributes { return op.head.Attributes() }
func (op *laterThen[T, U]) first() firstStage           { return op.head }
func (op *laterThen[T, U]) apply(h held) U {
	return inline.Get(func() U { return op.f(op.previous.apply(h)) })
}

func (op *laterThen[T, U]) ValueScheduler(q where.Query) exec.Scheduler {
	return op.head.ValueScheduler(q)
}

func (op *laterThen[T, U]) Connect(r exec.Receiver[U]) exec.Operation {
	if !op.Claim(r) {
		op = &laterThen[T, U]{head: op.head, previous: op.previous, f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *laterThen[T, U]) Start() {
	inline.Do(func() {
		op.Begin()
		op.head.feed(op)
	})
}

func (op *laterThen[T, U]) evaluate(h held) {
	inline.Do(func() {
		r := op.Release()
		if u, err := op.applyAll(h, r); err != nil {
			r.SetError(err)
		} else {
			r.SetValue(u)
		}
	})
}

// applyAll is [fault.Call] of apply, less the frames that would push a chain of
// ten past what the processor's return stack predicts.
func (op *laterThen[T, U]) applyAll(h held, r exec.Receiver[U]) (u U, err error) {
	returned := false
	defer func() {
		if !returned {
			err = fault.Caught(recover(), r)
		}
	}()
	u = op.f(op.previous.apply(h))
	returned = true
	return u, nil
}
