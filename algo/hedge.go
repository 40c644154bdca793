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
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/typecache"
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

type hedge[T any] struct {
	child    exec.Sender[T]
	delay    time.Duration
	attempts int
	passing  func(error) bool
}

func (s *hedge[T]) Connect(r exec.Receiver[T]) exec.Operation {
	pool := typecache.PoolOf[hedgeOp[T]]()
	op := pool.Get().(*hedgeOp[T])
	op.Bind(r)
	op.hedge, op.pool = s, pool
	return op
}

// A hedgeOp is recycled. Each completion records itself under mu and calls advance, where one
// goroutine at a time acts on the record. So the stack stays flat, and no link is closed during
// a request made on it.
type hedgeOp[T any] struct {
	exec.Slot[T]
	hedge *hedge[T]
	pool  *sync.Pool

	// Written only by the goroutine that is advancing.
	env   env.Env
	race  claim.Race
	made  []*attempt[T] // kept for reuse
	clock *hedgeWait[T] // made on demand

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

func (op *hedgeOp[T]) recycle() exec.Receiver[T] {
	r := op.Release()
	op.hedge, op.env, op.hedgeRecord = nil, env.Env{}, hedgeRecord[T]{}
	if op.clock != nil {
		op.clock.env, op.clock.timer.env = env.Env{}, env.Env{}
	}
	op.pool.Put(op)
	return r
}

func (op *hedgeOp[T]) Start() {
	inline.Do(func() {
		op.Begin()
		op.env = op.Env()
		op.race.Open(claim.Ref(op.env.Claim()))
		op.mu.Lock()
		op.left, op.due, op.advancing = op.hedge.attempts, 1, true
		op.act()
	})
}

// advance does all that the record calls for. It takes over the caller's lock.
func (op *hedgeOp[T]) advance() {
	if op.advancing {
		op.mu.Unlock()
		return
	}
	op.advancing = true
	op.act()
}

// act needs the lock, and releases it.
func (op *hedgeOp[T]) act() {
	returned := false
	defer func() {
		if !returned && fault.Exiting() {
			op.mu.Lock()
			op.act()
		}
	}()
	for action := op.nextAction(); action != noAction; action = op.nextAction() {
		op.mu.Unlock()
		switch action {
		case startAttempt:
			op.connectAttempt().Start()
		case stopAttempts:
			op.stopAttempts()
		case startWait:
			op.startWait()
		default:
			op.clock.link.RequestStop()
		}
		op.mu.Lock()
	}
	returned, op.advancing = true, false
	over := op.running == 0 && op.wait == waitIdle
	op.mu.Unlock()
	if over { // No one else is left to touch the record.
		op.outcome().Send(op.recycle())
	}
}

func (op *hedgeOp[T]) outcome() exec.Result[T] {
	winner := op.first
	if taker := op.race.Close(); taker != nil && op.made[taker.Index].result.Channel == exec.Value {
		winner = op.made[taker.Index]
	}
	var pile drop.Pile[T]
	for _, err := range op.errs {
		if winner == nil || fault.IsCritical(err) {
			pile.Fail(err)
		}
	}
	receipt, result := claim.Receipt{}, failure[T](nil)
	for _, a := range op.made[:op.started] {
		a.link.Close()
		if a == winner {
			receipt, result = a.holder.Close(), a.result
		} else {
			pile.AddResult(a.holder.Close(), a.result)
		}
		a.result = exec.Result[T]{}
	}
	return raceResult(claim.Ref(op.env.Claim()), receipt, result, pile.Err())
}

// A hedgeAction is what advance does outside the lock.
type hedgeAction uint8

const (
	noAction hedgeAction = iota
	startAttempt
	stopAttempts
	startWait
	stopWait
)

// nextAction records the next action as taken and returns it.
func (op *hedgeOp[T]) nextAction() hedgeAction {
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
		return stopAttempts
	case op.wait == waitRunning && (op.left == 0 || op.due > 0):
		op.wait = waitCancelled
		return stopWait
	case op.left > 0 && op.due > 0:
		op.left--
		op.due--
		op.running++
		op.started++
		return startAttempt
	case op.left > 0 && op.wait == waitIdle:
		op.wait = waitRunning
		return startWait
	}
	return noAction
}

func (op *hedgeOp[T]) stopAttempts() {
	fault.Each(0, op.started, func(i int) {
		if a := op.made[i]; a != op.first {
			fault.Guard(func() { a.link.RequestStop() }, op.record)
		}
	})
}

// record ignores nil.
func (op *hedgeOp[T]) record(err error) {
	if err != nil {
		op.mu.Lock()
		defer op.mu.Unlock()
		op.errs = append(op.errs, err)
	}
}

func (op *hedgeOp[T]) connectAttempt() exec.Operation {
	if op.started > len(op.made) {
		op.made = append(op.made, &attempt[T]{op: op})
	}
	a := op.made[op.started-1]
	a.holder.Index, a.running = int32(op.started-1), true
	a.link.Open(op.env.StopToken())
	a.holder.Open(&op.race.Group)
	return op.hedge.child.Connect(a)
}

func (op *hedgeOp[T]) startWait() {
	if op.clock == nil {
		op.clock = &hedgeWait[T]{op: op}
	}
	w := op.clock
	w.env = op.env.WithStopToken(w.link.Open(op.env.StopToken()))
	w.timer.sender(op.env, op.hedge.delay).Connect(w).Start()
}

// An attempt is the receiver of one run of a hedge's child.
type attempt[T any] struct {
	op      *hedgeOp[T]
	link    env.StopLink
	holder  claim.Holder
	running bool
	result  exec.Result[T]
}

func (a *attempt[T]) Env() env.Env {
	return a.op.env.WithStopToken(a.link.Source().Token()).WithClaim(env.Claim(a.holder.Ref()))
}

func (a *attempt[T]) SetValue(v T) { a.end(exec.Result[T]{Value: v}, true) }
func (a *attempt[T]) SetStopped()  { a.end(failure[T](nil), false) }

func (a *attempt[T]) SetError(err error) {
	passes := true
	fault.Guard(func() { passes = final(err) || a.op.hedge.passing(err) }, func(panicked error) {
		a.end(failure[T](fault.Join(panicked, err)), !passes)
	})
}

func (a *attempt[T]) end(result exec.Result[T], wins bool) {
	if !a.running {
		panic(completedTwice)
	}
	op := a.op
	a.running, a.result = false, result
	last := result.Channel == exec.Stopped || result.Err != nil && final(result.Err)
	op.mu.Lock()
	first := wins && op.first == nil
	if first {
		op.first = a
	}
	if first && op.running == 1 { // There is no one to tell, and no one else will start.
		a.leave(first, last)
		return
	}
	op.mu.Unlock()
	defer func() {
		op.mu.Lock()
		a.leave(first, last)
	}()
	if first {
		op.race.Decide(&a.holder)
	} else if !wins {
		a.holder.Ref().Begin() // Another may now take.
	}
}

// leave takes over the caller's lock. last says that no attempt may follow.
func (a *attempt[T]) leave(first, last bool) {
	op := a.op
	if err := a.result.Err; !first && err != nil {
		op.errs = append(op.errs, err)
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
	op    *hedgeOp[T]
	env   env.Env
	link  env.StopLink
	timer envTimer
}

func (w *hedgeWait[T]) Env() env.Env       { return w.env.EarlierStep() }
func (w *hedgeWait[T]) SetValue(exec.Unit) { w.end(exec.Result[exec.Unit]{}) }
func (w *hedgeWait[T]) SetError(err error) { w.end(failure[exec.Unit](err)) }
func (w *hedgeWait[T]) SetStopped()        { w.end(failure[exec.Unit](nil)) }

func (w *hedgeWait[T]) end(result exec.Result[exec.Unit]) {
	op := w.op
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
