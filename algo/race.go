package algo

import (
	"slices"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/typecache"
)

// A race is the sender of an algorithm that sends one child's result.
type race[T any] struct {
	children []exec.Sender[T]
	decisive channelSet
}

func newRace[T any](children []exec.Sender[T], decisive channelSet) *race[T] {
	s, own := withChildren[race[T]](children)
	s.children, s.decisive = own, decisive
	return s
}

func (s *race[T]) Connect(r exec.Receiver[T]) exec.Operation {
	return connectRace(s.children, s.decisive, r)
}

func connectRace[T any](children []exec.Sender[T], decisive channelSet, r exec.Receiver[T]) *raceOp[T] {
	op := typecache.PoolOf[raceOp[T]]().Get().(*raceOp[T])
	op.Bind(r)
	op.assign(children, decisive)
	op.group.exclusive = true
	return op
}

type raceOp[T any] struct {
	exec.Slot[T]
	siblings[T]
}

func (op *raceOp[T]) recycle() exec.Receiver[T] {
	r := op.Release()
	op.forget()
	typecache.PoolOf[raceOp[T]]().Put(op)
	return r
}

func (op *raceOp[T]) Start() { inline.Do(func() { op.start(nil) }) }

// start starts every child from left to right, or else those that order lists, until one
// has won.
func (op *raceOp[T]) start(order []int) {
	op.Begin()
	branches, f := op.branches, &op.group
	if len(branches) == 0 {
		op.recycle().SetError(ErrNoChildren)
		return
	}
	f.open(op, op.Env(), len(branches))
	if len(branches) > 1 {
		f.contest.race.Starting()
	}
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
func (op *raceOp[T]) winner() int {
	f := &op.group
	if f.taker != noBranch && f.decisive&^onStopped&(1<<op.branches[f.taker].channel) != 0 {
		return int(f.taker)
	}
	return f.decidingBranch()
}

func (op *raceOp[T]) finish() {
	winner := op.winner()
	var result exec.Result[T]
	var lost error
	if len(op.group.errs) > 0 {
		result, lost = op.sortOutErrors(winner)
	}
	if dropped := dropValues(op.branches, winner); dropped != nil {
		lost = fault.Join(lost, dropped)
	}
	var receipt claim.Receipt
	if winner == noBranch || op.branches[winner].ended(exec.Stopped) {
		result.Channel = exec.Stopped
	} else {
		receipt, result.Value = op.branches[winner].take()
	}
	if lost != nil || receipt.Disposal != nil { // Most races are spared the call.
		result = raceResult(op.group.above(), receipt, result, lost)
	}
	result.Send(op.recycle())
}

// sortOutErrors returns the winner's failure, if any, and the others that must not be lost.
func (op *raceOp[T]) sortOutErrors(winner int) (result exec.Result[T], lost error) {
	f := &op.group
	if winner == noBranch {
		slices.SortStableFunc(f.errs, func(a, b branchError) int { return a.branch - b.branch })
	}
	var others []error
	for _, e := range f.errs {
		if e.branch == winner && winner != noBranch {
			result = failure[T](e.err)
		} else if winner == noBranch || fault.IsCritical(e.err) {
			others = append(others, e.err)
		}
	}
	f.forgetErrors()
	return result, fault.Join(others...)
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
