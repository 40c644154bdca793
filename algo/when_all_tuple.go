package algo

import "github.com/coio-go/senders/exec"

// A Tuple2 holds the values of [WhenAll2].
type Tuple2[A, B any] struct {
	A A
	B B
}

// A Tuple3 holds the values of [WhenAll3].
type Tuple3[A, B, C any] struct {
	A A
	B B
	C C
}

// A Tuple4 holds the values of [WhenAll4].
type Tuple4[A, B, C, D any] struct {
	A A
	B B
	C C
	D D
}

// Discard discards each field.
func (t Tuple2[A, B]) Discard() {
	exec.Discard(t.A)
	exec.Discard(t.B)
}

// Discard discards each field.
func (t Tuple3[A, B, C]) Discard() {
	Tuple2[A, B]{t.A, t.B}.Discard()
	exec.Discard(t.C)
}

// Discard discards each field.
func (t Tuple4[A, B, C, D]) Discard() {
	Tuple3[A, B, C]{t.A, t.B, t.C}.Discard()
	exec.Discard(t.D)
}

// WhenAll2 is [WhenAll] for two children of different types.
func WhenAll2[A, B any](a exec.Sender[A], b exec.Sender[B]) exec.Sender[Tuple2[A, B]] {
	refuseNil(a == nil || b == nil, "WhenAll2", "sender")
	return newTuple(a, b, nil, nil, func(a A, b B, _, _ exec.Unit) Tuple2[A, B] {
		return Tuple2[A, B]{a, b}
	})
}

// WhenAll3 is [WhenAll] for three children of different types.
func WhenAll3[A, B, C any](a exec.Sender[A], b exec.Sender[B], c exec.Sender[C]) exec.Sender[Tuple3[A, B, C]] {
	refuseNil(a == nil || b == nil || c == nil, "WhenAll3", "sender")
	return newTuple(a, b, c, nil, func(a A, b B, c C, _ exec.Unit) Tuple3[A, B, C] {
		return Tuple3[A, B, C]{a, b, c}
	})
}

// WhenAll4 is [WhenAll] for four children of different types.
func WhenAll4[A, B, C, D any](
	a exec.Sender[A], b exec.Sender[B], c exec.Sender[C], d exec.Sender[D],
) exec.Sender[Tuple4[A, B, C, D]] {
	refuseNil(a == nil || b == nil || c == nil || d == nil, "WhenAll4", "sender")
	return newTuple(a, b, c, d, func(a A, b B, c C, d D) Tuple4[A, B, C, D] {
		return Tuple4[A, B, C, D]{a, b, c, d}
	})
}

// A tuple is the operation of every arity. The branches that a smaller one
// lacks have no child, and so always hold a zero value.
type tuple[A, B, C, D, R any] struct {
	exec.Slot[R]
	a     branch[A]
	b     branch[B]
	c     branch[C]
	d     branch[D]
	pack  func(A, B, C, D) R
	group fanIn
}

func newTuple[A, B, C, D, R any](
	a exec.Sender[A], b exec.Sender[B], c exec.Sender[C], d exec.Sender[D], pack func(A, B, C, D) R,
) *tuple[A, B, C, D, R] {
	op := &tuple[A, B, C, D, R]{pack: pack}
	op.a.child, op.b.child, op.c.child, op.d.child = a, b, c, d
	return op
}

func (op *tuple[A, B, C, D, R]) Connect(r exec.Receiver[R]) exec.Operation {
	for !op.Claim(r) {
		op = newTuple(op.a.child, op.b.child, op.c.child, op.d.child, op.pack)
	}
	return op
}

func (op *tuple[A, B, C, D, R]) Start() {
	op.Begin()
	arity := 2
	if op.d.child != nil {
		arity = 4
	} else if op.c.child != nil {
		arity = 3
	}
	op.group.open(op, op.Env(), arity, onError|onStopped)
	op.a.start(&op.group, 0)
	op.b.start(&op.group, 1)
	if arity > 2 {
		op.c.start(&op.group, 2)
	}
	if arity > 3 {
		op.d.start(&op.group, 3)
	}
}

func (op *tuple[A, B, C, D, R]) finish() {
	err := op.group.takeError()
	a, b, c, d := op.a.take(), op.b.take(), op.c.take(), op.d.take()
	if op.group.decider.Load() == noBranch {
		op.SetValue(op.pack(a.Value, b.Value, c.Value, d.Value))
		return
	}
	drop(op.a.child, a)
	drop(op.b.child, b)
	drop(op.c.child, c)
	drop(op.d.child, d)
	failure[R](err).Send(op.Release())
}
