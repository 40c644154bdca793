package algo

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/typecache"
)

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
	defer exec.Discard(t.B)
	exec.Discard(t.A)
}

// Discard discards each field.
func (t Tuple3[A, B, C]) Discard() {
	defer exec.Discard(t.C)
	Tuple2[A, B]{t.A, t.B}.Discard()
}

// Discard discards each field.
func (t Tuple4[A, B, C, D]) Discard() {
	defer exec.Discard(t.D)
	Tuple3[A, B, C]{t.A, t.B, t.C}.Discard()
}

// NeedsDiscard reports whether Discard has anything to do.
func (t Tuple2[A, B]) NeedsDiscard() bool { return exec.NeedsDiscard(t.A) || exec.NeedsDiscard(t.B) }

// NeedsDiscard reports whether Discard has anything to do.
func (t Tuple3[A, B, C]) NeedsDiscard() bool {
	return Tuple2[A, B]{t.A, t.B}.NeedsDiscard() || exec.NeedsDiscard(t.C)
}

// NeedsDiscard reports whether Discard has anything to do.
func (t Tuple4[A, B, C, D]) NeedsDiscard() bool {
	return Tuple3[A, B, C]{t.A, t.B, t.C}.NeedsDiscard() || exec.NeedsDiscard(t.D)
}

// WhenAll2 is [WhenAll] for two children of different types.
func WhenAll2[A, B any](a exec.Sender[A], b exec.Sender[B]) exec.Sender[Tuple2[A, B]] {
	refuseNil(a == nil || b == nil, "WhenAll2", "sender")
	return &all2[A, B]{a, b}
}

// WhenAll3 is [WhenAll] for three children of different types.
func WhenAll3[A, B, C any](a exec.Sender[A], b exec.Sender[B], c exec.Sender[C]) exec.Sender[Tuple3[A, B, C]] {
	refuseNil(a == nil || b == nil || c == nil, "WhenAll3", "sender")
	return &all3[A, B, C]{a, b, c}
}

// WhenAll4 is [WhenAll] for four children of different types.
func WhenAll4[A, B, C, D any](
	a exec.Sender[A], b exec.Sender[B], c exec.Sender[C], d exec.Sender[D],
) exec.Sender[Tuple4[A, B, C, D]] {
	refuseNil(a == nil || b == nil || c == nil || d == nil, "WhenAll4", "sender")
	return &all4[A, B, C, D]{a, b, c, d}
}

// These senders are apart from their operations, which are recycled: one is several times
// the size of all else that a fork allocates.
type (
	all2[A, B any] struct {
		a exec.Sender[A]
		b exec.Sender[B]
	}
	all3[A, B, C any] struct {
		a exec.Sender[A]
		b exec.Sender[B]
		c exec.Sender[C]
	}
	all4[A, B, C, D any] struct {
		a exec.Sender[A]
		b exec.Sender[B]
		c exec.Sender[C]
		d exec.Sender[D]
	}
)

func (s *all2[A, B]) Connect(r exec.Receiver[Tuple2[A, B]]) exec.Operation {
	return connectTuple[A, B, exec.Unit, exec.Unit](s.a, s.b, nil, nil, s, r)
}

func (s *all3[A, B, C]) Connect(r exec.Receiver[Tuple3[A, B, C]]) exec.Operation {
	return connectTuple[A, B, C, exec.Unit](s.a, s.b, s.c, nil, s, r)
}

func (s *all4[A, B, C, D]) Connect(r exec.Receiver[Tuple4[A, B, C, D]]) exec.Operation {
	return connectTuple(s.a, s.b, s.c, s.d, s, r)
}

// A tuplePacker makes the value of one arity.
type tuplePacker[A, B, C, D, R any] interface{ pack(A, B, C, D) R }

func (*all2[A, B]) pack(a A, b B, _, _ exec.Unit) Tuple2[A, B] { return Tuple2[A, B]{a, b} }

func (*all3[A, B, C]) pack(a A, b B, c C, _ exec.Unit) Tuple3[A, B, C] {
	return Tuple3[A, B, C]{a, b, c}
}

func (*all4[A, B, C, D]) pack(a A, b B, c C, d D) Tuple4[A, B, C, D] {
	return Tuple4[A, B, C, D]{a, b, c, d}
}

// A tuple is the operation of every arity. The branches that a smaller one
// lacks have no child, and so always hold a zero value.
type tuple[A, B, C, D, R any] struct {
	exec.Slot[R]
	a      [1]branch[A]
	b      [1]branch[B]
	c      [1]branch[C]
	d      [1]branch[D]
	packer tuplePacker[A, B, C, D, R]
	group  fanIn
	link   env.StopLink
	pool   *sync.Pool
}

func connectTuple[A, B, C, D, R any](
	a exec.Sender[A], b exec.Sender[B], c exec.Sender[C], d exec.Sender[D], packer tuplePacker[A, B, C, D, R], r exec.Receiver[R],
) exec.Operation {
	pool := typecache.PoolOf[tuple[A, B, C, D, R]]()
	op := pool.Get().(*tuple[A, B, C, D, R])
	op.Bind(r)
	op.a[0].child, op.b[0].child, op.c[0].child, op.d[0].child = a, b, c, d
	op.pool, op.packer, op.group.link, op.group.decisive = pool, packer, &op.link, onError|onStopped
	return op
}

func (op *tuple[A, B, C, D, R]) recycle() exec.Receiver[R] {
	r := op.Release()
	op.a[0].child, op.b[0].child, op.c[0].child, op.d[0].child = nil, nil, nil, nil
	op.packer = nil
	op.group.forgetRun()
	op.pool.Put(op)
	return r
}

func (op *tuple[A, B, C, D, R]) Start() {
	inline.Do(func() {
		op.Begin()
		arity := 2
		if op.d[0].child != nil {
			arity = 4
		} else if op.c[0].child != nil {
			arity = 3
		}
		op.group.open(op, op.Env(), arity)
		op.startFrom(0, arity)
	})
}

// startFrom is [fault.Each], less a frame.
func (op *tuple[A, B, C, D, R]) startFrom(i, arity int) {
	defer func() {
		if i < arity && fault.Exiting() {
			op.startFrom(i+1, arity)
		}
	}()
	for ; i < arity; i++ {
		switch i {
		case 0:
			op.a[0].connect(&op.group, i).Start()
		case 1:
			op.b[0].connect(&op.group, i).Start()
		case 2:
			op.c[0].connect(&op.group, i).Start()
		default:
			op.d[0].connect(&op.group, i).Start()
		}
	}
}

func (op *tuple[A, B, C, D, R]) finish() {
	inline.Do(func() {
		worth := addWorth(addWorth(claim.Receipt{}, op.a[:]), op.b[:])
		if op.c[0].child != nil {
			worth = addWorth(addWorth(worth, op.c[:]), op.d[:])
		}
		switch op.group.admit(worth) {
		case abandon:
			op.abandon()
		case deliver:
			value := op.pack(worth)
			op.recycle().SetValue(value)
		}
	})
}

func (op *tuple[A, B, C, D, R]) abandon() {
	lost := fault.Join(dropValues(op.a[:], noBranch), dropValues(op.b[:], noBranch), dropValues(op.c[:], noBranch), dropValues(op.d[:], noBranch))
	abandoned[R](&op.group, lost).Send(op.recycle())
}

func (op *tuple[A, B, C, D, R]) pack(worth claim.Receipt) R {
	f, a, b, c, d := &op.group, op.a[:], op.b[:], op.c[:], op.d[:]
	var receipt claim.Receipt
	if f.needsDisposal(worth) {
		receipt.Disposal = op.disposal()
	}
	value := op.packer.pack(valueOf(&a[0]), valueOf(&b[0]), valueOf(&c[0]), valueOf(&d[0]))
	drop.PassOn(f.above(), receipt, value)
	return value
}

func (op *tuple[A, B, C, D, R]) disposal() *claim.Disposal {
	whole := &struct {
		claim.Disposal
		values heldTuple[A, B, C, D]
	}{values: heldTuple[A, B, C, D]{heldOf(&op.a[0]), heldOf(&op.b[0]), heldOf(&op.c[0]), heldOf(&op.d[0])}}
	op.group.fillDisposal(&whole.Disposal, &whole.values)
	return &whole.Disposal
}

func valueOf[T any](b *branch[T]) T {
	_, v := b.take()
	return v
}
