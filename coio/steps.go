package coio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/trampoline"
)

// A plan says what the steps of one composed operation are.
type plan[T any] interface {
	// next accounts for the n bytes that the last step moved, which is zero before
	// the first, and returns the next step. One with no sender ends the work. It may
	// call a user's code.
	next(n int) (step, error)
	// moved only accounts for bytes, those of a step that failed.
	moved(n int)
	// complete reports whether the work is whole if the stream ends here.
	complete() bool
	// end follows the last step, and err is nil if the work is whole. It lets go of
	// what the run held, and returns the value or the error.
	end(err error) (T, error)
	// settle comes before end if there is a claim to ask, and may change the error.
	// If it returns a sender, the claim was refused and the run has been undone: that
	// sender is for another try.
	settle(c env.Claim, err error) (again exec.Sender[T], _ error)
}

// A step is one read or write.
type step struct {
	sender exec.Sender[int]
	size   int  // the most that it may move
	reads  bool // so io.EOF is the end of the stream
	counts bool // what it moves is the operation's progress
}

var errNilStep = errors.New("coio: a stream's method returned a nil sender")

// newStep returns s with the sender that a stream's method gave.
func newStep(sender exec.Sender[int], s step) (step, error) {
	if sender == nil {
		return step{}, errNilStep
	}
	s.sender = sender
	return s, nil
}

// maxStepsAfterStop lets an operation whose steps are all ready finish after a stop
// request, as a single one would, unless it is a long one.
const maxStepsAfterStop = 32

// A stepper runs a plan, and is the operation of everything here that is made of
// several reads or writes.
type stepper[T any] struct {
	exec.Slot[T]
	plan           plan[T]
	objects        [2]*object       // of the streams, where those are this package's
	cancels        [2]env.StopToken // theirs, as of Start
	env            env.Env          // the steps'
	claim          env.Claim
	step           step
	progress       int64
	link           *env.StopLink // see followCancels; kept for reuse
	early          error         // the outcome, during a lateFinish
	trampoline     trampoline.Trampoline
	stepsAfterStop uint8
	stepped        bool // some step has completed
	linked         bool

	// Set for good, by the plan.
	atOffset bool
	writes   bool // all steps do, so each wins any race before it begins
}

// stepsAttributes returns what an operation on those streams may advertise. A
// user's stream may complete each step in another place, whatever its first says.
func stepsAttributes(a, b *object) exec.Attributes {
	if a == nil || b == nil || a.handle.Loop() != b.handle.Loop() {
		return exec.Attributes{}
	}
	return a.attributes()
}

// run begins p, on the streams whose objects are a and b. They may be the same.
func (op *stepper[T]) run(p plan[T], a, b *object) {
	op.begin(p, a, b)
	if op.advance(0) {
		op.trampoline.Run(op)
	}
}

// runAfter is run for a plan whose first step has been made, under o's token cancel. first
// stands in for that step, and sends its result.
func (op *stepper[T]) runAfter(p plan[T], o *object, cancel env.StopToken, first exec.Sender[int]) {
	op.begin(p, o, o)
	op.cancels = [2]env.StopToken{cancel, cancel}
	if op.advance(0) {
		op.step.sender = first
		op.trampoline.Run(op)
	}
}

func (op *stepper[T]) begin(p plan[T], a, b *object) {
	op.Begin()
	outer := op.Slot.Env()
	op.plan, op.env, op.claim = p, outer.EarlierStep(), outer.Claim()
	if op.writes {
		op.env = outer.Transformed()
	}
	op.claim.Keep()
	op.progress, op.stepsAfterStop, op.stepped = 0, 0, false
	op.objects = [2]*object{a, b}
	for i, o := range op.objects {
		if o != nil {
			op.cancels[i] = o.handle.Token()
		}
	}
}

// advance finds the next step, or else ends the operation and reports false. It
// runs where the last step completed, which Step may not.
func (op *stepper[T]) advance(n int) (more bool) {
	var err error
	op.step, err = fault.CallErr(op.plan.next, n, op)
	if err == nil && op.step.sender != nil && op.stopping() {
		op.stepsAfterStop++
		if op.stepsAfterStop > maxStepsAfterStop {
			err = exec.ErrStopped
		}
	}
	if err != nil || op.step.sender == nil {
		op.finish(err)
		return false
	}
	if !op.linked && (op.objects[0] != op.objects[1] || op.stepped && op.objects[0] != nil) {
		op.followCancels()
	}
	return true
}

// followCancels has steps obey any Cancel of either stream since Start. By itself a
// step hears only of its own stream's, from when the step began. That is enough for
// the first step on a single stream, which is often the only one.
func (op *stepper[T]) followCancels() {
	if op.link == nil {
		op.link = new(env.StopLink)
	}
	op.env, op.linked = op.env.WithStopToken(op.link.Open(op.env.StopToken())), true
	op.link.Follow(op.cancels[0])
	if op.cancels[1] != op.cancels[0] {
		op.link.Follow(op.cancels[1])
	}
}

// stopping reports whether anyone has asked the operation to stop.
func (op *stepper[T]) stopping() bool {
	for i, o := range op.objects {
		if o != nil && (op.cancels[i].StopRequested() || o.handle.Loop().StopToken().StopRequested()) {
			return true
		}
	}
	return op.env.StopToken().StopRequested()
}

// Step implements [trampoline.Stepper].
func (op *stepper[T]) Step() { op.step.sender.Connect(op).Start() }

func (op *stepper[T]) Env() env.Env { return op.env }

func (op *stepper[T]) SetValue(n int) {
	op.stepped = true
	switch size := op.step.size; {
	case n < 0 || n > size:
		op.finish(fmt.Errorf("coio: a stream reported %d bytes moved, of %d", n, size))
	case n == 0 && size > 0:
		op.finish(io.ErrNoProgress)
	default:
		op.count(n)
		if op.advance(n) {
			op.trampoline.Next(op)
		}
	}
}

func (op *stepper[T]) count(n int) {
	if op.step.counts {
		op.progress += int64(n)
	}
}

//nolint:errorlint // A wrapped error is the stream's own, and is sent as it is.
func (op *stepper[T]) SetError(err error) {
	op.stepped = true
	if part, ok := err.(*PartialError); ok && 0 < part.N && part.N <= op.step.size {
		op.count(part.N)
		op.plan.moved(part.N)
		err = part.Err
	}
	switch {
	case err != io.EOF || !op.step.reads:
	case op.plan.complete():
		err = nil
	case op.progress > 0:
		err = io.ErrUnexpectedEOF
	}
	op.finish(err)
}

func (op *stepper[T]) SetStopped() { op.SetError(exec.ErrStopped) }

func (op *stepper[T]) finish(err error) {
	if !op.stepped {
		op.stepped = true
		if sch := stepsAttributes(op.objects[0], op.objects[1]).OnValue; sch != nil {
			op.early = err
			if err == nil && !op.objects[0].handle.MayTry(!op.writes) {
				op.early = exec.ErrStopped
			}
			sch.Schedule().Connect((*lateFinish[T])(op)).Start()
			return
		}
	}
	if op.linked {
		op.link.Close()
	}
	if err == exec.ErrStopped && !op.Slot.Env().StopToken().StopRequested() { //nolint:errorlint // Only a bare one is in doubt.
		err = op.closedOr(err)
	}
	var again exec.Sender[T]
	if !isFree(op.claim) {
		again, err = op.plan.settle(op.claim, err)
	}
	value, err := op.plan.end(err)
	if err != nil && op.progress > 0 {
		err = op.partial(err)
	}
	o, c := op.objects[0], op.claim
	op.objects, op.cancels, op.step, op.linked = [2]*object{}, [2]env.StopToken{}, step{}, false
	op.env, op.claim = env.Env{}, env.Claim{}
	pooled, isPooled := op.plan.(interface{ recycle() })
	r := op.Release()
	if isPooled {
		pooled.recycle()
	}
	switch {
	case again != nil:
		standBy(o, c, r, again)
	case err == nil:
		r.SetValue(value)
	case err == exec.ErrStopped: //nolint:errorlint // A wrapped one says more than stopped would.
		r.SetStopped()
	default:
		r.SetError(err)
	}
}

// partial returns the report of the progress that came before err.
func (op *stepper[T]) partial(err error) error {
	return &PartialError{N: int(min(op.progress, math.MaxInt)), Err: op.cause(err), origin: origin{op.atOffset, op.objects}}
}

// cause returns err as the cause in a report of progress, where a stop says its reason.
func (op *stepper[T]) cause(err error) error {
	if err == exec.ErrStopped { //nolint:errorlint // Only a bare one lacks it.
		return exec.StopError(op.Slot.Env().StopToken())
	}
	return err
}

// lost returns the error of a run that has lost a race, after progress that cannot be
// undone. It is one that the race does not drop. err is nil if the work was whole.
func (op *stepper[T]) lost(err, undelivered error) error {
	return errors.Join(op.cause(cmp.Or(err, exec.ErrStopped)), undelivered)
}

// settleWrites is the settle of a plan that only writes. It is refused if a race was won
// between two steps, or with a writer that does not ask.
func (op *stepper[T]) settleWrites(c env.Claim, err error) error {
	if op.progress == 0 || c.Win() {
		return err
	}
	return op.lost(err, &exec.UndeliveredError[int]{Values: []int{int(min(op.progress, math.MaxInt))}})
}

// closedOr returns the error of a closed stream, if a Close is what stopped the step.
func (op *stepper[T]) closedOr(err error) error {
	for _, o := range op.objects {
		if o != nil && o.handle.Closed() {
			return o.fail(directionName(op.step.reads), loop.ErrHandleClosed)
		}
	}
	return err
}

// A lateFinish is a stepper as the receiver of the hop that takes a result which
// needed no step to where a step would have completed. The hop cannot be stopped.
type lateFinish[T any] stepper[T]

func (f *lateFinish[T]) Env() env.Env       { return f.env.Properties() }
func (f *lateFinish[T]) SetValue(exec.Unit) { f.SetError(f.early) }
func (f *lateFinish[T]) SetStopped()        { f.SetError(f.early) }

func (f *lateFinish[T]) SetError(err error) {
	f.early = nil
	(*stepper[T])(f).finish(err)
}
