package algo

import (
	"slices"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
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
	switch above := f.claims.Parent(); {
	case f.decisive&onValue == 0 && f.decider.Load() != noBranch,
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

// A disposer gets rid of some of the values in a gathered one, if that is dropped later.
type disposer struct {
	dispose  func(fate) error
	discards bool // one of them needs discarding
}

// A fate is which function of a [claim.Disposal] has been called.
type fate uint8

const (
	putBack fate = iota
	givenUp
	discarded
)

// needsDisposers reports whether discarding the gathered value would not do for its parts.
func (f *fanIn) needsDisposers(worth claim.Receipt) bool {
	return f.claims.Parent().Heard() && (worth.Taken() || worth.Disposal != nil || len(f.errs) > 0)
}

func disposerOf[T any](branches []branch[T]) (d disposer) {
	var receipts []claim.Receipt
	var values []T
	for i := range branches {
		if b := &branches[i]; b.ended(exec.Value) {
			receipts, values = append(receipts, b.holder.Receipt()), append(values, b.value)
			d.discards = d.discards || drop.Needed(b.holder.Receipt(), b.value)
		}
	}
	d.dispose = func(f fate) error {
		var pile drop.Pile[T]
		for i, v := range values {
			switch f {
			case putBack:
				pile.Add(receipts[i], v)
			case givenUp:
				pile.GiveUp(receipts[i], v)
			case discarded:
				pile.Fail(drop.Discard(receipts[i], v))
			}
		}
		return pile.Err()
	}
	return d
}

// disposal joins the disposers of a gathered value. A panic among its results is not
// dropped with it.
func (f *fanIn) disposal(disposers ...disposer) *claim.Disposal {
	var critical []error
	for _, e := range f.errs {
		if fault.IsCritical(e.err) {
			critical = append(critical, e.err)
		}
	}
	dispose := func(how fate) error {
		errs := critical
		for _, d := range disposers {
			errs = append(errs, d.dispose(how))
		}
		return fault.Join(errs...)
	}
	whole := &claim.Disposal{PutBack: func() (bool, error) { return true, dispose(putBack) }}
	if critical != nil || slices.ContainsFunc(disposers, func(d disposer) bool { return d.discards }) {
		whole.Discard = func() error { return dispose(discarded) }
		whole.GiveUp = func() error { return dispose(givenUp) }
	}
	return whole
}

// gather is the operation of such an algorithm whose children have one type.
type gather[T, R any] struct {
	exec.Slot[R]
	branches []branch[T]
	packer   packer[T, R]
	group    fanIn
	link     env.StopLink
}

// A packer makes the value, and takes every branch's. It is an empty struct, since a
// generic function as a value would allocate.
type packer[T, R any] interface{ pack([]branch[T], *fanIn) R }

func newGather[T, R any](children []exec.Sender[T], decisive channelSet, p packer[T, R]) *gather[T, R] {
	op := makeGather(len(children), decisive, p)
	setChildren(op.branches, children)
	return op
}

func makeGather[T, R any](children int, decisive channelSet, p packer[T, R]) *gather[T, R] {
	op, branches := withBranches[gather[T, R], T](children)
	op.branches, op.packer, op.group.decisive = branches, p, decisive
	if decisive&onValue != 0 {
		op.group.contest = new(contest)
		op.group.contest.init(children)
	} else {
		op.group.link = &op.link
	}
	return op
}

func (op *gather[T, R]) Connect(r exec.Receiver[R]) exec.Operation {
	if !op.Claim(r) {
		others := op.branches
		op = makeGather(len(others), op.group.decisive, op.packer)
		for i := range others {
			op.branches[i].child = others[i].child
		}
		op.Bind(r)
	}
	return op
}

func (op *gather[T, R]) Start() {
	op.Begin()
	branches := op.branches
	if len(branches) == 0 {
		op.SetValue(op.packer.pack(nil, &op.group))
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

func (op *gather[T, R]) finish() {
	f, worth := &op.group, addWorth(claim.Receipt{}, op.branches)
	switch f.admit(worth) {
	case abandon:
		op.abandon()
	case deliver:
		var receipt claim.Receipt
		if f.needsDisposers(worth) {
			receipt.Disposal = op.disposal()
		}
		value := op.packer.pack(op.branches, f)
		f.forgetErrors()
		drop.PassOn(f.claims.Parent(), receipt, value)
		op.Release().SetValue(value)
	}
}

// These two are apart to keep finish's frame small, since it often runs on a new stack.

//go:noinline
func (op *gather[T, R]) abandon() {
	abandoned[R](&op.group, dropValues(op.branches, noBranch)).Send(op.Release())
}

//go:noinline
func (op *gather[T, R]) disposal() *claim.Disposal { return op.group.disposal(disposerOf(op.branches)) }
