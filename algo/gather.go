package algo

import (
	"slices"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/typecache"
)

// To whatever is above it, an algorithm that makes one value of its children's is the
// one who takes. Its children take freely, and it asks once it has all of their values.
// If it is refused, or a child fails, it puts back what it can.

// An admission is what becomes of the gathered values.
type admission uint8

const (
	deliver admission = iota
	abandon
	undecided // the owner's finish will be called again
)

// admit decides on values whose receipts add up to worth.
func (f *fanIn) admit(worth claim.Receipt) admission {
	switch above := f.above(); {
	case !f.contested() && f.decided(),
		slices.ContainsFunc(f.errs, func(e branchError) bool { return e.branch == noBranch }):
		return abandon
	case above.Ask(worth):
		return deliver
	case above.StandBy((*standingFanIn)(f)):
		return undecided
	}
	return abandon
}

type standingFanIn fanIn

func (f *standingFanIn) Retry() { f.owner.finish() }

func addWorth[T any](worth claim.Receipt, branches []branch[T]) claim.Receipt {
	for i := range branches {
		if branches[i].ended(exec.Value) {
			worth = worth.With(branches[i].holder.Receipt())
		}
	}
	return worth
}

// abandoned returns the completion of a run whose values were dropped, which gave lost.
func abandoned[R any](f *fanIn, lost error) exec.Result[R] {
	var report fault.Report
	stop := fault.StopOf(f.env.StopToken())
	for _, e := range f.errs {
		report.Add(stop, e.err)
	}
	f.forgetErrors()
	return drop.Instead[R](report.Err(), lost, f.env.StopToken())
}

// gather is the sender of such an algorithm whose children have one type.
type gather[T, R any] struct {
	children []exec.Sender[T]
	packer   packer[T, R]
	decisive channelSet
}

// A packer makes the value, and takes every branch's. It is an empty struct, since a
// generic function as a value would allocate.
type packer[T, R any] interface{ pack([]branch[T], *fanIn) R }

func newGather[T, R any](children []exec.Sender[T], decisive channelSet, p packer[T, R]) *gather[T, R] {
	s, own := withChildren[gather[T, R]](children)
	s.children, s.packer, s.decisive = own, p, decisive
	return s
}

func (s *gather[T, R]) Connect(r exec.Receiver[R]) exec.Operation {
	op := typecache.PoolOf[gatherOp[T, R]]().Get().(*gatherOp[T, R])
	op.Bind(r)
	op.assign(s.children, s.decisive)
	op.packer, op.group.link = s.packer, &op.link
	return op
}

type gatherOp[T, R any] struct {
	exec.Slot[R]
	siblings[T]
	packer packer[T, R]
	link   env.StopLink
}

func (op *gatherOp[T, R]) recycle() exec.Receiver[R] {
	r := op.Release()
	op.forget()
	typecache.PoolOf[gatherOp[T, R]]().Put(op)
	return r
}

func (op *gatherOp[T, R]) Start() {
	op.Begin()
	branches := op.branches
	if len(branches) == 0 {
		value := op.packer.pack(nil, &op.group)
		op.recycle().SetValue(value)
		return
	}
	op.group.open(op, op.Env(), len(branches))
	startFrom(0, branches, &op.group)
}

// startFrom is [fault.Each], less a call for each child.
func startFrom[T any](i int, branches []branch[T], f *fanIn) {
	defer func() {
		if i < len(branches) && fault.Exiting() {
			startFrom(i+1, branches, f)
		}
	}()
	for ; i < len(branches); i++ {
		branches[i].connect(f, i).Start()
	}
}

func (op *gatherOp[T, R]) finish() {
	f, worth := &op.group, addWorth(claim.Receipt{}, op.branches)
	switch f.admit(worth) {
	case abandon:
		op.abandon()
	case deliver:
		var receipt claim.Receipt
		if f.needsDisposal(worth) {
			receipt.Disposal = op.disposal()
		}
		value := op.packer.pack(op.branches, f)
		f.forgetErrors()
		drop.PassOn(f.above(), receipt, value)
		op.recycle().SetValue(value)
	}
}

// These two are apart to keep finish's frame small, since it often runs on a new stack.

//go:noinline
func (op *gatherOp[T, R]) abandon() {
	abandoned[R](&op.group, dropValues(op.branches, noBranch)).Send(op.recycle())
}

//go:noinline
func (op *gatherOp[T, R]) disposal() *claim.Disposal {
	whole := &struct {
		claim.Disposal
		values heldValues[T]
	}{values: make(heldValues[T], len(op.branches))}
	for i := range op.branches {
		whole.values[i] = heldOf(&op.branches[i])
	}
	op.group.fillDisposal(&whole.Disposal, &whole.values)
	return &whole.Disposal
}
