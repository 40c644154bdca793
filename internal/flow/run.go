package flow

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/trampoline"
)

// A consumer is what a run serves.
type consumer interface {
	// open makes the chain.
	open(*Scope) Source
	// waiting reports whether it wants an item or the end. A run ends only then.
	waiting() bool
	// deliver follows each turn but the last, and finish that. They may complete a
	// receiver, which no turn does, or its panic would be taken for a stage's.
	deliver()
	finish(error)
}

// A workCounter is a scheduler that must not be closed under a run.
type workCounter interface {
	WorkStarted()
	WorkFinished()
}

// A run drives one chain. It is never reused, so a post that comes late does no harm.
type run struct {
	consumer  consumer
	env       env.Env
	token     env.StopToken
	callback  env.StopCallback
	loop      *loop.Loop  // the scheduler's, or nil
	counter   workCounter // or nil
	returning atomic.Bool // see giveWay

	inbox inbox // whose driver owns all that follows

	hop      exec.Sender[exec.Unit] // to the scheduler, or nil if there is none
	affine   bool                   // every turn is taken there
	budget   int
	again    bool
	starting *operation
	channels channels

	scope  Scope
	timers *Scope // made on demand; apart, since one that was left running holds up no scope
	source Source
	fatal  error // what is to end the run, whatever its stages say
	ended  bool  // the chain is no longer pumped
	closed bool
	err    error // once closed
}

// init makes the caller the driver.
func (r *run) init(c consumer, e env.Env, affine bool) {
	r.consumer, r.env, r.token = c, e.EarlierStep(), e.StopToken()
	r.scope.run = r
	r.inbox.tryDrive()
	r.budget = trampoline.Budget
	if sch, ok := exec.GetScheduler(e); ok && sch != (exec.InlineScheduler{}) {
		r.hop, r.affine, r.loop = sch.Schedule(), affine, loop.Of(sch)
		if r.loop != nil && affine {
			r.counter = r.loop
		} else if affine {
			r.counter, _ = sch.(workCounter)
		}
	}
	if r.counter != nil {
		r.counter.WorkStarted()
	}
	r.callback.Register(r.token, r)
}

// HandleStop implements [env.StopHandler].
func (r *run) HandleStop() { r.post(nil) }

// post has the driver handle e, unless that is nil, and make a pass.
func (r *run) post(e *event) {
	if r.inbox.post(e) {
		r.wake(false)
	}
}

// wake has the caller's turn taken. onLoop says that the caller is on the run's loop, where
// a hop changes no place, and lets one turn handle all that is ready.
func (r *run) wake(onLoop bool) {
	if r.affine || onLoop && r.hop != nil {
		r.hop.Connect((*arrival)(r)).Start()
	} else {
		r.drive()
	}
}

// An arrival is a run as the receiver of its hop.
type arrival run

// GivesWay tells a pool to put the hop behind its other work.
func (*arrival) GivesWay() {}

func (a *arrival) Env() env.Env       { return a.env.Properties() }
func (a *arrival) SetValue(exec.Unit) { a.arrive() }
func (a *arrival) SetStopped()        { a.SetError(exec.ErrStopped) }

// SetError ends the run from where it is, since the scheduler is gone.
func (a *arrival) SetError(err error) {
	a.hop, a.affine, a.fatal = nil, false, fault.Join(a.fatal, err)
	a.arrive()
}

func (a *arrival) arrive() {
	a.budget = trampoline.Budget
	if !a.returning.Swap(false) {
		(*run)(a).drive()
	}
}

// giveWay lets other work have the scheduler, and reports whether the caller is still
// the driver. Of the hop's completion and its Start, the second to clear returning goes
// on, so a hop that completes inline does not deepen the stack.
func (r *run) giveWay() bool {
	if r.hop == nil {
		r.budget = trampoline.Budget
		return true
	}
	r.returning.Store(true)
	r.hop.Connect((*arrival)(r)).Start()
	return !r.returning.Swap(false)
}

// drive takes turns until the run is over or has to wait.
func (r *run) drive() {
	inTurn := false
	defer func() {
		if inTurn { // Only a Goexit gets out of a turn.
			r.drive()
		}
	}()
	for {
		inTurn = true
		settled := r.turn()
		inTurn = false
		if r.closed && (r.timers == nil || r.timers.idle()) && r.consumer.waiting() {
			r.finish()
			return
		}
		r.consumer.deliver()
		if r.budget <= 0 {
			if !r.giveWay() {
				return
			}
		} else if settled && r.rest() {
			return
		}
	}
}

// rest gives up the driver's role, unless something has been posted.
func (r *run) rest() bool {
	r.channels.wait(r)
	return r.inbox.tryRest()
}

func (r *run) finish() {
	r.callback.Unregister()
	if r.counter != nil {
		r.counter.WorkFinished()
	}
	r.consumer.finish(r.err)
}

// turn handles what has been posted and makes a pass over the chain. It reports whether
// another pass would find nothing to do.
func (r *run) turn() (settled bool) {
	returned := false
	defer func() {
		if !returned {
			r.crashed(recover())
		}
	}()
	r.channels.collect()
	r.inbox.handleAll()
	settled = r.pass()
	returned = true
	return settled
}

func (r *run) pass() (settled bool) {
	if r.closed {
		return true
	}
	r.again = false
	if err := r.fatal; err != nil {
		r.fatal = nil
		r.end(err)
	}
	if !r.ended && r.consumer.waiting() {
		r.pump()
	}
	before := r.budget
	r.scope.advance()
	if r.ended {
		r.closed, r.err = r.scope.Close()
	}
	return !r.again && r.budget == before && r.channels.current(r)
}

func (r *run) pump() {
	if r.source == nil {
		r.source = r.consumer.open(&r.scope)
	}
	// After a stop request, the work in flight may still complete the stream.
	if ended, err := r.source.Pump(); ended {
		r.end(err)
	} else if r.token.StopRequested() && r.consumer.waiting() && r.scope.idle() {
		r.end(exec.ErrStopped)
	}
}

func (r *run) end(err error) {
	r.ended = true
	r.scope.Halt(err)
}

// reported is the panic that abandons a turn whose failure has been recorded.
type reported struct{}

// crashed takes what recover gave for a stage that did not return. Call it from the
// deferred function that recovered.
func (r *run) crashed(recovered any) {
	if recovered == (reported{}) {
		return
	}
	r.fatal = fault.Join(r.fatal, fault.Panicked(recovered))
	if op := r.starting; op != nil {
		r.starting = nil
		op.startCutShort(recovered == nil && fault.Exiting())
	}
	if recovered == nil {
		fault.BeginExit()
	}
}
