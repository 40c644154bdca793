package task

import (
	"runtime"
	"runtime/debug"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/coro"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
	"github.com/coio-go/senders/internal/stackmark"
	"github.com/coio-go/senders/internal/stall"
	"github.com/coio-go/senders/internal/typecache"
)

// A job is a started task, whatever its type.
type job interface {
	// environment is what the body runs with, and has its scheduler.
	environment() env.Env
	// run runs the body, on the fiber.
	run(*Task)
	// finish completes the receiver.
	finish()
}

// The states of an await. The awaited operation and the fiber's suspension
// race, and whichever is second resumes the fiber:
//
//	starting ── completion ──▶ completed ── the fiber, or its resumer, sees this and goes on
//	starting ── suspension ──▶ suspended ── completion ──▶ completed, and resumes the fiber
//
// The resumer marks the suspension, once the fiber has really yielded, so no
// one can resume a fiber that is still running. On a loop the fiber marks it, since only
// the consumer that is waiting for the fiber could resume it.
const (
	completed = iota
	starting
	suspended
)

const completedTwice = "task: broken rule: exactly one completion follows each Start"

// A fiber is a coroutine that runs one task after another, along with the
// tasks that each awaits directly. Its plain fields belong to whoever is
// running or resuming it, and state hands them over.
type fiber struct {
	// What each await touches comes first, so that it takes few cache lines.
	co        coro.Coroutine
	pool      *fiberPool // nil unless the scheduler is a context's
	state     atomic.Uint32
	jobDone   bool
	marked    bool          // it has yielded with its suspension marked
	over      bool          // a stand-in has run it to its end, and the consumer or a worker is to finish it
	leaseKept bool          // the properties of env have been retained
	parking   ready.Parking // has its node
	wake      func()        // if set, it is called in place of resuming the fiber
	report    *Info         // set when the fiber is resumed only to describe itself
	ownHop    any           // the Schedule of its loop, or nil
	env       env.Env

	// Of the awaits of the job and of the tasks that it awaits directly.
	inline    int // in a row that needed no suspension
	afterStop int
	awaiters  typecache.Cache // kept so that awaiting allocates nothing

	root      Task
	scheduler exec.Scheduler
	callers   callerCache
	memo      fault.Memo
	index     int // in pool.fibers
	workerState

	job        job              // nil once the fiber has completed its receiver
	escaped    *exec.PanicError // from a completion that ran on the fiber
	exitSent   bool             // that completion's Goexit has been sent as an error
	relabelled bool             // it no longer has the profiler labels of the consumer
	goroutine  uint64           // known only if stalls are reported

	// Senders that are kept for the next await of their kind.
	hop      exec.Sender[exec.Unit]
	giveWay  exec.Sender[exec.Unit]
	sleep    exec.Sender[exec.Unit]
	sleepFor time.Duration
}

func newFiber(p *fiberPool, sch exec.Scheduler) *fiber {
	f := &fiber{pool: p, scheduler: sch}
	f.root.fiber, f.parking.Node.Runner = f, f
	if p != nil {
		f.parking.Loop, f.ownHop = p.loop, p.loop.Schedule()
	}
	f.co.Init(f.main)
	return f
}

func schedulerOf(j job) exec.Scheduler {
	sch, _ := exec.GetStartScheduler(j.environment())
	return sch
}

// fiberFor returns a fiber that runs j when Run is called. l is the loop of j's scheduler, or nil.
// The caller is on that scheduler.
func fiberFor(j job, l *loop.Loop) *fiber {
	if l != nil {
		return poolOf(l).take(j)
	}
	f := newFiber(nil, schedulerOf(j))
	f.assign(j)
	return f
}

func (f *fiber) assign(j job) {
	f.job, f.env, f.inline, f.afterStop, f.leaseKept = j, j.environment(), 0, 0, false
}

func (f *fiber) unassign() (j job) {
	f.parking.Keep(nil)
	f.memo.Clear()
	j, f.job, f.env = f.job, nil, env.Env{}
	return j
}

func (f *fiber) main() {
	if f.pool != nil && f.pool.watch != nil {
		f.goroutine = stall.GoroutineID()
		f.pool.watch.Lend(f.goroutine)
	}
	var mark stackmark.Mark
	if f.pool != nil {
		mark = f.pool.loop.Mark()
	}
	stackmark.Run(mark, f.runJobs)
}

func (f *fiber) runJobs() {
	for running := true; running; running = f.co.Yield() {
		for more := true; more; more = f.takeNext() {
			f.job.run(&f.root)
		}
		f.jobDone = true
	}
}

// takeNext follows a job, on the fiber, and completes that where it safely can. If its scheduler
// would next begin another task, the fiber takes that one, which saves two switches.
func (f *fiber) takeNext() bool {
	switch {
	case f.wake != nil:
		return false
	case f.workers != nil:
		return f.takeFromWorker()
	case f.pool != nil:
		return f.pool.takeNext(f)
	default:
		return false
	}
}

// completeHere completes the job's receiver on the fiber. A panic is kept for the resumer.
func (f *fiber) completeHere() {
	returned := false
	defer func() {
		if returned {
			return
		}
		if recovered := recover(); recovered != nil {
			f.escaped = &exec.PanicError{Value: recovered, Stack: debug.Stack()}
		} else {
			f.exitSent = fault.Exiting()
		}
	}()
	f.unassign().finish()
	returned = true
}

// markCompleted reports whether the caller must resume the fiber.
func (f *fiber) markCompleted() bool {
	before := f.state.Swap(completed)
	if before == completed {
		panic(completedTwice)
	}
	return before == suspended
}

// runsOnLoop reports whether it is a loop's consumer that resumes f.
func (f *fiber) runsOnLoop() bool { return f.pool != nil && f.wake == nil }

// mustYield is for a fiber whose await has not completed. It reports false if that has
// changed, and the fiber can go on without a switch.
func (f *fiber) mustYield() bool {
	switch {
	case f.runsOnLoop():
		return f.state.CompareAndSwap(starting, suspended) && !f.pool.standIn(f)
	case f.workers != nil:
		f.runChildren()
		return f.state.Load() != completed
	default:
		return true
	}
}

// Run resumes the fiber, until it is suspended or its job is over. The caller is
// on the fiber's scheduler, which is not a pool's.
func (f *fiber) Run() bool {
	unlocked := false
	if p := f.pool; p != nil {
		unlocked = p.consumerUnlocked()
		if p.watch != nil {
			p.watch.Lend(f.goroutine)
		}
	}
	if f.over || f.resume(unlocked) {
		f.over = false
		f.finish()
	}
	return true
}

// resume reports false if the fiber is suspended, and so no longer the caller's.
func (f *fiber) resume(unlocked bool) (over bool) {
	for {
		if resume := f.co.Resumer(); unlocked && resume != nil {
			resume()
		} else {
			f.co.Resume(unlocked)
		}
		if f.jobDone || f.co.Exited() {
			f.jobDone = false
			return true
		}
		if f.marked {
			f.marked = false
			return false
		}
		if f.state.CompareAndSwap(starting, suspended) {
			return false
		}
	}
}

func (f *fiber) finish() {
	j := f.unassign()
	if f.pool != nil {
		f.pool.put(f)
	} else {
		f.co.Stop(false)
	}
	// A completion that ran on the fiber leaves the consumer as if it had run there.
	switch {
	case j != nil:
		j.finish()
	case f.escaped != nil:
		fault.Log(f.escaped) // It has the stack, which the new panic lacks.
		panic(f.escaped.Value)
	case f.co.Exited():
		if f.exitSent {
			fault.BeginExit()
		}
		runtime.Goexit()
	}
}

// reusable reports whether f can take another job. If an operation's Start
// panicked, that operation may yet complete, and must not find a new task.
func (f *fiber) reusable() bool {
	return !f.co.Exited() && f.escaped == nil && f.state.Load() == completed
}

// resumeHere resumes the fiber, from its scheduler. A loop does so once the
// completion has returned: after a switch of stacks the processor mispredicts
// the return from every frame that is still open, at several nanoseconds each.
func (f *fiber) resumeHere() {
	switch {
	case f.wake != nil:
		f.wake()
	case f.pool != nil:
		f.pool.loop.HandOff(&f.parking.Node)
	case f.workers != nil:
		f.resumeOnScheduler() // Only a job knows for sure which worker it is on.
	default:
		f.Run()
	}
}

// resumeOnScheduler resumes the fiber, from anywhere.
func (f *fiber) resumeOnScheduler() {
	if f.wake != nil {
		f.wake()
		return
	}
	if f.pool != nil {
		f.pool.loop.Post(&f.parking.Node) // The task is work, so the loop is open.
		return
	}
	if f.workers != nil {
		f.workers.Fork(f) // The task keeps the pool open.
		return
	}
	if f.hop == nil {
		f.hop = f.scheduler.Schedule()
	}
	f.hop.Connect((*returnHop)(f)).Start()
}

// A returnHop is a fiber as the receiver of its hop. If the scheduler is gone,
// the task goes on where it is, since its result and its defers must not be lost.
type returnHop fiber

func (h *returnHop) Env() env.Env       { return h.env.Properties() }
func (h *returnHop) SetValue(exec.Unit) { (*fiber)(h).Run() }
func (h *returnHop) SetError(error)     { (*fiber)(h).Run() }
func (h *returnHop) SetStopped()        { (*fiber)(h).Run() }
