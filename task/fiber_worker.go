package task

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/pool"
	"github.com/coio-go/senders/internal/stackmark"
)

// maxSpareFibers bounds the stacks that a pool's worker keeps after a burst of tasks.
const maxSpareFibers = 256

// spareFibers are the idle fibers of one worker. They end with its goroutine.
type spareFibers []*fiber

func sparesOf(w *pool.Worker) *spareFibers {
	spares, ok := w.Guest.(*spareFibers)
	if !ok {
		spares = new(spareFibers)
		w.Guest = spares
	}
	return spares
}

// WorkerLeft implements [pool.Guest].
func (s *spareFibers) WorkerLeft() {
	for _, f := range *s {
		f.co.Stop(true)
	}
}

// workerState is the part of a fiber that serves tasks on a pool.
type workerState struct {
	workers *pool.Pool   // the scheduler's
	maker   *pool.Pool   // in a synctest bubble, another pool stands in for that one
	worker  *pool.Worker // the one that is running the fiber
	counter *pool.Worker // the one that counts its task

	waiter  *fiber              // the one that is running this one in its worker's place, or nil
	isChild func(pool.Job) bool // f.awaits, bound once
}

// beginOnWorker has j run until it first suspends. waiter is the caller, if that is a fiber.
func beginOnWorker(j job, w *pool.Worker, waiter *fiber) {
	var f *fiber
	spares := sparesOf(w)
	if last := len(*spares) - 1; last >= 0 {
		f, (*spares)[last] = (*spares)[last], nil
		*spares = (*spares)[:last]
	} else {
		f = newFiber(nil, schedulerOf(j))
		f.workers, f.maker = pool.Of(f.scheduler), w.Pool()
		f.giveWay, f.isChild = yieldHop{f.scheduler.Schedule()}, f.awaits
	}
	f.assignOn(j, w)
	f.runFor(w, waiter)
}

// runChildren has f, whose await has not completed, begin the tasks that it is waiting for while
// they are next on its worker. If they all end, f goes on and was never suspended.
func (f *fiber) runChildren() {
	for f.state.Load() != completed {
		child, ok := f.worker.TakeNext(f.isChild).(job)
		if !ok {
			return
		}
		beginOnWorker(child, f.worker, f)
	}
}

// awaits reports whether j is a new task that f cannot go on without. So to run that on top of
// f holds nothing up.
func (f *fiber) awaits(j pool.Job) bool {
	child, ok := j.(job)
	return ok && claim.Ref(child.environment().Claim()).Beneath(claim.Ref(f.env.Claim()))
}

func (f *fiber) assignOn(j job, w *pool.Worker) {
	w.TaskBegan()
	f.counter = w
	f.assign(j)
}

// RunOn resumes the fiber, until it is suspended or has run out of tasks.
func (f *fiber) RunOn(w *pool.Worker) { f.runFor(w, nil) }

func (f *fiber) runFor(w *pool.Worker, waiter *fiber) {
	f.worker, f.waiter = w, waiter
	if !f.over && !f.resume(true) {
		return
	}
	// What is left may panic or end the goroutine, which must not be the waiter's.
	f.over = waiter != nil && (f.job != nil || f.escaped != nil)
	if f.over {
		f.workers.Fork(f) // The waiter keeps the pool open.
		return
	}
	if f.escaped != nil {
		panic(f.escaped)
	}
	j := f.unassign()
	if j != nil {
		f.counter.TaskEnded()
	}
	if spares := sparesOf(w); f.reusableOnWorker() && len(*spares) < maxSpareFibers {
		*spares = append(*spares, f)
	} else {
		f.co.Stop(true)
	}
	if j != nil {
		j.finish()
	}
}

func (f *fiber) reusableOnWorker() bool { return f.reusable() && f.maker == f.worker.Pool() }

// takeFromWorker is takeNext on a pool.
func (f *fiber) takeFromWorker() bool {
	if !f.reusableOnWorker() {
		return false
	}
	f.counter.TaskEnded()
	stackmark.Run(f.maker.Mark(), f.completeHere)
	if f.escaped != nil {
		return false
	}
	wanted := isNewTask
	if f.waiter != nil {
		wanted = f.waiter.isChild
	}
	next, ok := f.worker.TakeNext(wanted).(job)
	if ok {
		f.assignOn(next, f.worker)
	}
	return ok
}

func isNewTask(j pool.Job) bool {
	_, ok := j.(job)
	return ok
}

// A yieldHop is how a task gives way on a pool, which must see the awaiter as its receiver.
type yieldHop struct{ exec.Sender[exec.Unit] }

func (yieldHop) Attributes() exec.Attributes { return exec.Attributes{Cleanup: true} }

// GivesWay tells a pool that a task which awaits a bare hop wants other work to run.
func (*awaiter[T]) GivesWay() {}
