package stream

import (
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/flow"
)

const (
	// A job should take long enough for the hand-over to cost little.
	jobTime     = 100 * time.Microsecond
	maxJobItems = 256
	// jobsPerWorker keeps the workers busy while a result waits for its turn.
	jobsPerWorker = 4
	// patience is how long a result waits for the rest of its job.
	patience = time.Millisecond
)

// Parallel gives f's result for each item, in the order of the items, and calls f on
// sch: as many at once as that has workers, if it is a pool's. It is for work that keeps
// a processor busy. The stream gives every result before f's first error, and then fails
// with that.
//
// Items that take little time are handed over in runs of up to 256. It holds four runs
// for each worker, which for slow items is four items.
func Parallel[T, U any](s Stream[T], sch exec.Scheduler, f func(T) (U, error)) Stream[U] {
	refuseNil(sch == nil, "Parallel", "scheduler")
	refuseNil(f == nil, "Parallel", "function")
	return stage(func(scope *flow.Scope, most int, down flow.Sink[U]) flow.Source {
		p := &parallel[T, U]{f: f, sch: sch, scope: scope, down: down, jobs: jobsPerWorker, jobItems: 1, toFetch: most}
		p.token = scope.Env().StopToken()
		if pool, ok := sch.(interface{ Parallelism() int }); ok {
			p.jobs *= max(pool.Parallelism(), 1)
		}
		flow.OpenInput(&p.input, s.flow(), scope, most, p)
		p.alarm.Open(scope, algo.After)
		scope.Hold(p)
		scope.Employ(p)
		return p
	})
}

type parallel[T, U any] struct {
	f     func(T) (U, error)
	sch   exec.Scheduler
	token env.StopToken
	scope *flow.Scope
	down  flow.Sink[U]
	input flow.Input
	alarm flow.Alarm

	jobs, jobItems int // their product is the most items to hold
	held, toFetch  int
	first, last    *job[T, U] // in the order of their items
	filling        *job[T, U] // last, if that has not been started
	spare          []*job[T, U]
	closing        bool // no more items are taken
	intakeFirst    bool // taking and sending have the budget by turns, or one could starve

	awaited *job[T, U] // the one that due is for
	due     time.Time
}

// A job is a run of items for one worker. While it runs, the driver may read the slots
// below done, and the rest of it is the worker's.
type job[T, U any] struct {
	stage  *parallel[T, U]
	sender exec.Sender[exec.Unit]
	op     flow.Op[exec.Unit]
	next   *job[T, U]

	slots []slot[T, U]
	given int // to f
	took  time.Duration
	done  atomic.Int32
	cut   atomic.Bool // the worker is to leave after its present item

	sent     int
	unwanted bool
	err      error
}

type slot[T, U any] struct {
	in      T
	out     U
	receipt flow.Receipt // of in, and then of out
}

func (j *job[T, U]) work(u exec.Unit) (exec.Unit, error) {
	p := j.stage
	began := p.alarm.Now()
	for i := range j.slots {
		if i > 0 && j.cut.Load() || p.token.StopRequested() {
			break
		}
		s := &j.slots[i]
		j.given = i + 1
		out, err := p.f(s.in)
		if err != nil {
			return u, err
		}
		*s = slot[T, U]{out: out, receipt: flow.Through(s.receipt, s.in)}
		j.done.Store(int32(i + 1))
	}
	j.took = p.alarm.Now().Sub(began)
	return u, nil
}

// A yielding gives up the processor once it has passed its child's value on. That has woken
// the run's driver, which would otherwise wait until the workers had run out of jobs.
type yielding struct {
	exec.Slot[exec.Unit]
	child exec.Sender[exec.Unit]
}

func (y *yielding) Attributes() exec.Attributes { return exec.AttributesOf(y.child) }

func (y *yielding) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	y.Bind(r) // A job runs once at a time.
	return y
}

func (y *yielding) Start() {
	y.Begin()
	y.child.Connect(y).Start()
}

func (y *yielding) SetValue(u exec.Unit) {
	y.Release().SetValue(u)
	runtime.Gosched()
}

// newJob returns a job that comes after before, or first if that is nil.
func (p *parallel[T, U]) newJob(before *job[T, U]) (j *job[T, U]) {
	if last := len(p.spare) - 1; last >= 0 {
		j, p.spare = p.spare[last], p.spare[:last]
	} else {
		j = &job[T, U]{stage: p}
		j.sender, j.op.Owner = &yielding{child: algo.ThenErr(p.sch.Schedule(), j.work)}, j
	}
	if before == nil {
		p.first = j
	} else {
		j.next, before.next = before.next, j
	}
	if before == p.last {
		p.last = j
	}
	return j
}

func (p *parallel[T, U]) retireFirst() {
	j := p.first
	p.first = j.next
	if p.first == nil {
		p.last = nil
	}
	j.slots, j.next, j.given, j.sent = j.slots[:0], nil, 0, 0
	j.done.Store(0)
	j.cut.Store(false)
	p.spare, p.awaited = append(p.spare, j), nil
}

func (p *parallel[T, U]) hasRoom() bool {
	return p.held < p.jobs*p.jobItems && p.toFetch > 0 && !p.closing
}

func (p *parallel[T, U]) Push(v T, r flow.Receipt) bool {
	if p.filling == nil {
		p.filling = p.newJob(p.last)
	}
	p.filling.slots = append(p.filling.slots, slot[T, U]{in: v, receipt: r})
	p.held++
	p.toFetch--
	if len(p.filling.slots) >= p.jobItems {
		p.startFilling()
	}
	return p.hasRoom()
}

func (p *parallel[T, U]) startFilling() {
	if j := p.filling; j != nil && !j.unwanted {
		p.filling = nil
		j.op.Start(p.scope, j.sender)
	}
}

func (j *job[T, U]) OpFinished() {
	p, done := j.stage, int(j.done.Load())
	_, j.err = j.op.Take()
	if j.err != nil {
		p.giveUp(j.next)
		return
	}
	if done > 0 {
		fitting := int(jobTime * time.Duration(done) / max(j.took, 1))
		p.jobItems = max(min(fitting, max(p.jobItems, 2*done), maxJobItems), 1)
	}
	if done < len(j.slots) && !j.unwanted && !p.scope.Stopped() {
		p.shareOut(j, done)
	}
}

// shareOut makes new jobs of what j has left, since its items have turned out slow.
func (p *parallel[T, U]) shareOut(j *job[T, U], done int) {
	end, left := j.next, j.slots[done:]
	j.slots = j.slots[:done:done]
	last := j
	for part := range slices.Chunk(left, p.jobItems) {
		last = p.newJob(last)
		last.slots = part
	}
	for part := j.next; part != end && !part.unwanted; part = part.next {
		part.op.Start(p.scope, part.sender)
	}
}

// giveUp stops the intake, and the jobs from j on.
func (p *parallel[T, U]) giveUp(j *job[T, U]) {
	p.closing = true
	for ; j != nil && !j.unwanted; j = j.next {
		j.unwanted = true
		j.cut.Store(true)
	}
}

func (p *parallel[T, U]) Advance() {
	if p.scope.Stopped() {
		p.giveUp(p.first)
		return
	}
	before := p.held
	// To ask for each item that leaves would have a costly input keep the driver as busy as a
	// worker. So a job is begun only when there is room for all of it.
	if p.hasRoom() && (p.filling != nil || p.held <= (p.jobs-1)*p.jobItems) {
		p.input.Pump()
	}
	// A job that is not full waits for more only if more is about to come: because the
	// input was interrupted to give way, or because older items are about to make room.
	interrupted := !p.scope.Ready() && p.held > before
	crowded := p.held >= p.jobs*p.jobItems && p.first != p.filling
	if !interrupted && !crowded {
		p.startFilling()
	}
}

func (p *parallel[T, U]) Pump() (bool, error) {
	p.intakeFirst = !p.intakeFirst
	if p.intakeFirst {
		p.Advance()
	}
	for more := true; p.first != nil; {
		j := p.first
		for done := int(j.done.Load()); more && j.sent < done && p.scope.Ready(); {
			s := j.slots[j.sent]
			j.slots[j.sent] = slot[T, U]{}
			j.sent++
			p.held--
			p.scope.Spend()
			more = p.down.Push(s.out, s.receipt)
		}
		switch {
		case !more || !p.scope.Ready():
			return false, nil
		case j.op.Running():
			if cut, err := p.hurry(j); !cut {
				return err != nil, err
			}
		case j.err != nil:
			err := j.err
			j.err = nil
			return true, err
		case j.sent < len(j.slots):
			return false, nil
		default:
			p.retireFirst()
		}
	}
	return p.input.Outcome()
}

// hurry cuts j short once its results have been waited for too long, and reports
// whether it has just done so. Those that are done then need not wait for it to finish.
func (p *parallel[T, U]) hurry(j *job[T, U]) (cut bool, err error) {
	if len(j.slots) == 1 || j.cut.Load() {
		return false, nil
	}
	if p.awaited != j {
		p.awaited, p.due = j, p.alarm.Now().Add(patience)
	}
	cut, err = p.alarm.Reached(p.due)
	if cut {
		j.cut.Store(true)
	}
	return cut, err
}

func (p *parallel[T, U]) Drop(s *flow.Scope) {
	var ins []flow.Item[T]
	var outs []flow.Item[U]
	for j := p.first; j != nil; j = j.next {
		s.Note(j.err)
		for _, slot := range j.slots[j.sent:j.done.Load()] {
			outs = append(outs, flow.Item[U]{Value: slot.out, Receipt: slot.receipt})
		}
		for _, slot := range j.slots[j.given:] {
			ins = append(ins, flow.Item[T]{Value: slot.in, Receipt: slot.receipt})
		}
	}
	s.Lose(flow.Abandon(ins...))
	s.Lose(flow.Abandon(outs...))
}
