package algo

import (
	"fmt"
	"sync"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
)

// Hedge runs s, and starts it again beside itself whenever delay has passed
// since the latest start, or at once when an attempt fails, up to attempts runs
// in all. It waits on the clock that [After] would use. s must be safe to run
// several times at once; [Defer] gives each attempt its own buffer or replica,
// and since attempts are started one at a time, its function needs no lock.
//
// The first value wins, as in [FirstValue]. With no value it sends the errors, joined in
// the order they came, or stopped if there are none. No further attempt starts after a stop
// request, or after one that [Retry] would not repeat. If attempts is less than 1, it sends
// an error and s never starts.
//
// It completes where an attempt or the wait does. P2300 has no counterpart.
func Hedge[T any](s exec.Sender[T], delay time.Duration, attempts int) exec.Sender[T] {
	refuseNil(s == nil, "Hedge", "sender")
	return HedgeIf(s, delay, attempts, anyError)
}

func anyError(error) bool { return true }

// HedgeIf is like [Hedge], but only an error for which passing reports true leaves the
// other attempts running. Any other, such as "not found", is the answer: it wins as a value
// would. Calls of passing may overlap.
func HedgeIf[T any](s exec.Sender[T], delay time.Duration, attempts int, passing func(error) bool) exec.Sender[T] {
	refuseNilStage(s == nil, passing == nil, "HedgeIf")
	if attempts < 1 {
		return JustError[T](fmt.Errorf("algo: Hedge: %d attempts are too few", attempts))
	}
	return &hedge[T]{child: s, delay: delay, attempts: attempts, passing: passing}
}

// Each completion in a hedge records itself under mu and calls advance, where one goroutine
// at a time acts on the record. So the stack stays flat, and no link is closed during a
// request made on it.
type hedge[T any] struct {
	exec.Slot[T]
	child    exec.Sender[T]
	delay    time.Duration
	attempts int
	passing  func(error) bool

	// Written only by the goroutine that is advancing.
	env   env.Env
	race  claim.Race
	made  []*attempt[T] // kept for reuse
	clock *hedgeWait[T] // made on demand

	// Most runs need one attempt, so made begins with these.
	room         [1]*attempt[T]
	firstAttempt attempt[T]

	mu sync.Mutex
	hedgeRecord[T]
}

type hedgeRecord[T any] struct {
	advancing bool
	left      int // attempts that may still start
	due       int // attempts that should start now
	running   int
	wait      waitState
	started   int
	first     *attempt[T] // to win
	stopped   bool        // the others
	errs      []error     // of those that did not win
}

type waitState uint8

const (
	waitIdle waitState = iota
	waitRunning
	waitCancelled
	waitEnded // its link is still open
)

func (op *hedge[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &hedge[T]{child: op.child, delay: op.delay, attempts: op.attempts, passing: op.passing}
		op.Bind(r)
	}
	return op
}

func (op *hedge[T]) Start() {
	op.Begin()
	op.env = op.Env()
	op.race.Open(claim.Ref(op.env.Claim()))
	op.race.Started()
	op.mu.Lock()
	op.left, op.due = op.attempts, 1
	op.advance()
}

// advance does all that the record calls for. It takes over the caller's lock.
func (op *hedge[T]) advance() {
	if op.advancing {
		op.mu.Unlock()
		return
	}
	op.advancing = true
	op.act()
}

// act needs the lock, and releases it.
func (op *hedge[T]) act() {
	returned := false
	defer func() {
		if !returned && fault.Exiting() {
			op.mu.Lock()
			op.act()
		}
	}()
	for action := op.nextAction(); action != nil; action = op.nextAction() {
		op.mu.Unlock()
		action(op)
		op.mu.Lock()
	}
	returned, op.advancing = true, false
	if op.running > 0 || op.wait != waitIdle {
		op.mu.Unlock()
		return
	}
	record := op.hedgeRecord
	op.hedgeRecord = hedgeRecord[T]{}
	op.mu.Unlock()
	op.outcome(&record).Send(op.Release())
}

func (op *hedge[T]) outcome(record *hedgeRecord[T]) exec.Result[T] {
	winner := record.first
	if taker, _ := op.race.Leaders(); taker != nil && op.made[taker.Index].result.Channel == exec.Value {
		winner = op.made[taker.Index]
	}
	var pile drop.Pile[T]
	for _, err := range record.errs {
		if winner == nil || fault.IsCritical(err) {
			pile.Fail(err)
		}
	}
	receipt, result := claim.Receipt{}, failure[T](nil)
	for _, a := range op.made[:record.started] {
		a.link.close(&spareLinks)
		if a == winner {
			receipt, result = a.holder.Close(), a.result
		} else {
			pile.AddResult(a.holder.Close(), a.result)
		}
		a.result = exec.Result[T]{}
	}
	return raceResult(op.race.Parent(), receipt, result, pile.Err())
}

// hedgeActions are what advance does outside the lock. They are behind an
// interface because a method expression of a generic type allocates.
type hedgeActions interface {
	stopAttempts()
	startAttempt()
	startWait()
	stopWait()
}

// nextAction records the next action as taken and returns it, or returns nil.
func (op *hedge[T]) nextAction() func(hedgeActions) {
	if op.first != nil || op.started > 0 && op.env.StopToken().StopRequested() {
		op.left = 0
	}
	if op.wait == waitEnded {
		op.wait = waitIdle
		op.clock.link.Close()
	}
	switch {
	case op.first != nil && !op.stopped && op.started > 1:
		op.stopped = true
		return hedgeActions.stopAttempts
	case op.wait == waitRunning && (op.left == 0 || op.due > 0):
		op.wait = waitCancelled
		return hedgeActions.stopWait
	case op.left > 0 && op.due > 0:
		op.left--
		op.due--
		op.running++
		op.started++
		return hedgeActions.startAttempt
	case op.left > 0 && op.wait == waitIdle:
		op.wait = waitRunning
		return hedgeActions.startWait
	}
	return nil
}

func (op *hedge[T]) stopWait() { op.clock.link.RequestStop() }

func (op *hedge[T]) stopAttempts() {
	fault.Each(0, op.started, func(i int) {
		if a := op.made[i]; a != op.first {
			fault.Guard(func() { a.link.RequestStop() }, op.record)
		}
	})
}

// record ignores nil.
func (op *hedge[T]) record(err error) {
	if err != nil {
		op.mu.Lock()
		defer op.mu.Unlock()
		op.errs = append(op.errs, err)
	}
}

func (op *hedge[T]) startAttempt() {
	if op.made == nil {
		op.firstAttempt.hedge = op
		op.made = append(op.room[:0], &op.firstAttempt)
	} else if op.started > len(op.made) {
		op.made = append(op.made, &attempt[T]{hedge: op})
	}
	a := op.made[op.started-1]
	a.holder.Index, a.running = int32(op.started-1), true
	a.env = op.env.WithStopToken(a.link.open(&spareLinks, op.env.StopToken())).WithClaim(env.Claim(a.holder.Open(&op.race.Group)))
	op.child.Connect(a).Start()
}

func (op *hedge[T]) startWait() {
	if op.clock == nil {
		op.clock = &hedgeWait[T]{hedge: op}
	}
	w := op.clock
	w.env = op.env.WithStopToken(w.link.Open(op.env.StopToken()))
	w.timer.sender(op.env, op.delay).Connect(w).Start()
}

// An attempt is the receiver of one run of a hedge's child.
type attempt[T any] struct {
	hedge   *hedge[T]
	env     env.Env
	link    borrowedLink
	holder  claim.Holder
	running bool
	result  exec.Result[T]
}

func (a *attempt[T]) Env() env.Env { return a.env }
func (a *attempt[T]) SetValue(v T) { a.end(exec.Result[T]{Value: v}, true) }
func (a *attempt[T]) SetStopped()  { a.end(failure[T](nil), false) }

func (a *attempt[T]) SetError(err error) {
	passes := true
	fault.Guard(func() { passes = final(err) || a.hedge.passing(err) }, func(panicked error) {
		a.end(failure[T](fault.Join(panicked, err)), !passes)
	})
}

func (a *attempt[T]) end(result exec.Result[T], wins bool) {
	if !a.running {
		panic(completedTwice)
	}
	op, first := a.hedge, false
	a.running, a.result = false, result
	if wins {
		op.mu.Lock()
		if op.first == nil {
			op.first, first = a, true
		}
		op.mu.Unlock()
	}
	defer a.leave(first)
	if first {
		op.race.Decide(&a.holder)
	} else if !wins {
		a.holder.Ref().Begin() // Another may now take.
	}
}

func (a *attempt[T]) leave(first bool) {
	op, result := a.hedge, &a.result
	last := result.Channel == exec.Stopped || result.Err != nil && final(result.Err)
	op.mu.Lock()
	if !first && result.Err != nil {
		op.errs = append(op.errs, result.Err)
		op.due++
	}
	if last {
		op.left = 0
	}
	op.running--
	op.advance()
}

// A hedgeWait is the receiver of a hedge's wait.
type hedgeWait[T any] struct {
	hedge *hedge[T]
	env   env.Env
	link  env.StopLink
	timer envTimer
}

func (w *hedgeWait[T]) Env() env.Env       { return w.env }
func (w *hedgeWait[T]) SetValue(exec.Unit) { w.end(exec.Result[exec.Unit]{}) }
func (w *hedgeWait[T]) SetError(err error) { w.end(failure[exec.Unit](err)) }
func (w *hedgeWait[T]) SetStopped()        { w.end(failure[exec.Unit](nil)) }

func (w *hedgeWait[T]) end(result exec.Result[exec.Unit]) {
	op := w.hedge
	op.mu.Lock()
	switch {
	case op.wait == waitCancelled:
	case result.Channel == exec.Value:
		op.due++
	default: // The clock has stopped or failed.
		op.left = 0
		if result.Err != nil {
			op.errs = append(op.errs, result.Err)
		}
	}
	op.wait = waitEnded
	op.advance()
}
