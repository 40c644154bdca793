package algo

import (
	"slices"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
)

// A race is the operation of an algorithm that sends one child's result.
type race[T any] struct {
	exec.Slot[T]
	branches []branch[T]
	group    fanIn
	contest  contest
}

func newRace[T any](children []exec.Sender[T], decisive channelSet) *race[T] {
	op := makeRace[T](len(children), decisive)
	setChildren(op.branches, children)
	return op
}

func makeRace[T any](children int, decisive channelSet) *race[T] {
	op, branches := withBranches[race[T], T](children)
	op.branches, op.group.decisive, op.group.contest = branches, decisive, &op.contest
	op.group.exclusive = true
	op.contest.init(children)
	return op
}

func (op *race[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		others := op.branches
		op = makeRace[T](len(others), op.group.decisive)
		for i := range others {
			op.branches[i].child = others[i].child
		}
		op.Bind(r)
	}
	return op
}

func (op *race[T]) Start() { op.start(nil) }

// start starts every child from left to right, or else those that order lists, until one
// has won.
func (op *race[T]) start(order []int) {
	op.Begin()
	branches, f := op.branches, &op.group
	if len(branches) == 0 {
		op.SetError(ErrNoChildren)
		return
	}
	f.open(op, op.Env(), len(branches))
	fault.Each(0, len(branches), func(n int) {
		if n == len(branches)-1 {
			f.contest.race.Started()
		}
		switch {
		case order == nil:
			branches[n].connect(f, n).Start()
		case n > 0 && f.contest.race.Over():
			branches[order[n]].channel = uint8(exec.Stopped)
			f.leave()
		default:
			branches[order[n]].connect(f, order[n]).Start()
		}
	})
}

// winner returns the branch whose result is the race's, or noBranch. One that has taken
// something comes before one that only completed sooner.
func (op *race[T]) winner() int {
	f := &op.group
	if taker, _ := f.contest.race.Leaders(); taker != nil {
		if c := op.branches[taker.Index].channel; f.decisive&^onStopped&(1<<c) != 0 {
			return int(taker.Index)
		}
	}
	return int(f.decider.Load())
}

func (op *race[T]) finish() {
	f, winner := &op.group, op.winner()
	if winner == noBranch {
		slices.SortStableFunc(f.errs, func(a, b branchError) int { return a.branch - b.branch })
	}
	var result exec.Result[T]
	var others []error
	for _, e := range f.errs {
		if e.branch == winner && winner != noBranch {
			result = failure[T](e.err)
		} else if winner == noBranch || fault.IsCritical(e.err) {
			others = append(others, e.err)
		}
	}
	f.forgetErrors()
	lost := fault.Join(fault.Join(others...), dropValues(op.branches, winner))

	var receipt claim.Receipt
	if winner == noBranch || op.branches[winner].ended(exec.Stopped) {
		result.Channel = exec.Stopped
	} else {
		receipt, result.Value = op.branches[winner].take()
	}
	raceResult(f.contest.race.Parent(), receipt, result, lost).Send(op.Release())
}

// raceResult returns the winner's result, unless the losers gave an error that must not
// be lost.
func raceResult[T any](above claim.Ref, receipt claim.Receipt, result exec.Result[T], lost error) exec.Result[T] {
	if lost != nil {
		return failure[T](fault.Join(result.Err, lost, drop.Result(receipt, result)))
	}
	if result.Channel == exec.Value {
		drop.PassOn(above, receipt, result.Value)
	}
	return result
}
