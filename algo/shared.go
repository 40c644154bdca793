package algo

import (
	"context"
	"runtime"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/root"
)

// shared is work that several consumers wait for, and its receiver.
type shared[T any] struct {
	// forget, if set, is called under the lock when the work is neither running nor
	// wanted. The work is then stopped as soon as no one waits.
	forget func()

	mu      sync.Mutex
	child   exec.Sender[T]
	run     *sharedRun // nil unless child is running
	waiters list.List[*split[T]]
	// roots are those of consumers that have left. Each keeps the work running until it
	// ends, and if it is the last, waits for the work to.
	roots     map[*root.Root]*interest[T]
	liveRoots int

	// These never change once done is set.
	done     bool
	result   exec.Result[T]
	receipt  claim.Receipt
	resource bool // the value needs discarding

	holders int // consumers that were sent the value and have kept it
	unheld  runtime.Cleanup
}

// A sharedRun is recycled, unless a stop request may still be on its way to it.
type sharedRun struct {
	env      env.Env
	watch    drop.Watch
	link     env.StopLink
	stopping bool // guarded by shared.mu
}

var sharedRuns = sync.Pool{New: func() any { return new(sharedRun) }}

func beginSharedRun(starter env.Env) *sharedRun {
	run, e := sharedRuns.Get().(*sharedRun), root.Only(starter)
	if values := starter.ContextValues(); values != context.Background() {
		e = e.WithContextValues(values)
	}
	run.env = run.watch.Open(e.WithStopToken(run.link.Open(env.StopToken{})))
	return run
}

// end returns the receipt for the result, and whether that only says the work was stopped.
func (run *sharedRun) end(c exec.Channel, err error) (receipt claim.Receipt, cutShort bool) {
	receipt = run.watch.Close()
	if run.stopping {
		return receipt, c == exec.Stopped || fault.StopOf(run.env.StopToken()).Reports(err) && !unrepeatable(err)
	}
	run.link.Close()
	run.env = env.Env{}
	sharedRuns.Put(run)
	return receipt, false
}

// join has op wait, and starts the work if need be.
func (s *shared[T]) join(op *split[T]) {
	s.mu.Lock()
	switch {
	case op.env.StopToken().StopRequested():
		if s.forget != nil && s.run == nil {
			s.forget()
		}
		s.mu.Unlock()
		op.complete(claim.Receipt{}, failure[T](nil))
	case s.done:
		s.hold(1)
		s.mu.Unlock()
		op.complete(s.receipt, s.result)
	default:
		op.waiting, op.leaving = true, false
		s.waiters.Push(&op.link)
		s.startAndUnlock()
	}
}

func (s *shared[T]) startAndUnlock() {
	if s.run != nil || s.waiters.Empty() {
		s.mu.Unlock()
		return
	}
	child := s.child
	s.run = beginSharedRun(s.waiters.Front().Item.env)
	s.mu.Unlock()
	child.Connect(s).Start()
}

// leave ends op's wait, unless it is the one that must see the work out.
func (s *shared[T]) leave(op *split[T]) {
	s.mu.Lock()
	if !op.waiting {
		s.mu.Unlock()
		return
	}
	r := root.Of(op.env)
	s.keepFor(r)
	alone := s.waiters.Front() == s.waiters.Back()
	if alone && s.liveRoots == 0 && (r != nil || s.forget != nil) {
		op.leaving = true
		s.stopAndUnlock()
		return
	}
	op.waiting = false
	s.waiters.Remove(&op.link)
	s.mu.Unlock()
	op.SetStopped()
}

// keepFor has the work go on until r ends. The caller has the lock.
func (s *shared[T]) keepFor(r *root.Root) {
	if r == nil || s.roots[r] != nil {
		return
	}
	r.Keep() // It may be in the work's environment.
	if s.forget != nil {
		return
	}
	in := &interest[T]{shared: s, root: r}
	in.link.Item = in
	if r.TryAdd(&in.link) {
		if s.roots == nil {
			s.roots = map[*root.Root]*interest[T]{}
		}
		s.roots[r] = in
		s.liveRoots++
	}
}

func (s *shared[T]) stopAndUnlock() {
	run := s.run
	run.stopping = true
	s.mu.Unlock()
	fault.Guard(func() { run.link.RequestStop() }, fault.Log)
}

// An interest is shared work as a member of one root.
type interest[T any] struct {
	shared *shared[T]
	root   *root.Root
	link   list.Link[root.Member]
	ended  bool // guarded by shared.mu
	over   atomic.Bool
}

func (in *interest[T]) Busy() bool { return !in.over.Load() }

func (in *interest[T]) RootEnding() {
	s := in.shared
	s.mu.Lock()
	if in.ended {
		s.mu.Unlock()
		return
	}
	in.ended = true
	s.liveRoots--
	if s.liveRoots == 0 && s.waiters.Empty() {
		s.stopAndUnlock()
		return
	}
	delete(s.roots, in.root)
	s.mu.Unlock()
	in.end()
}

func (in *interest[T]) end() {
	in.over.Store(true)
	in.root.Update(&in.link)
}

func (s *shared[T]) Env() env.Env       { return s.run.env }
func (s *shared[T]) SetValue(v T)       { inline.Do(func() { s.complete(exec.Result[T]{Value: v}) }) }
func (s *shared[T]) SetError(err error) { s.complete(failure[T](err)) }
func (s *shared[T]) SetStopped()        { s.complete(failure[T](nil)) }

func (s *shared[T]) complete(result exec.Result[T]) {
	s.mu.Lock()
	receipt, cutShort := s.run.end(result.Channel, result.Err)
	s.run = nil
	if cutShort || s.roots != nil || s.forget != nil || s.waiters.Empty() || s.waiters.Front() != s.waiters.Back() {
		s.completeAll(receipt, result, cutShort)
		return
	}
	only := s.waiters.Pop()
	only.waiting = false
	s.settle(result, receipt, 1)
	s.mu.Unlock()
	only.complete(receipt, result)
}

// completeAll is the rest of complete, if there is more to it than one consumer. It takes over
// the caller's lock.
func (s *shared[T]) completeAll(receipt claim.Receipt, result exec.Result[T], cutShort bool) {
	roots := s.roots
	s.roots, s.liveRoots = nil, 0
	for _, in := range roots {
		in.ended = true
	}
	served := make([]*split[T], 0, 4) // A few fit on the stack.
	for link := s.waiters.Front(); link != nil; {
		op := link.Item
		link = link.Next()
		if !cutShort || op.leaving {
			op.waiting = false
			served = append(served, s.waiters.Remove(&op.link))
		}
	}
	if !cutShort {
		s.settle(result, receipt, len(served))
	}
	if s.forget != nil && s.waiters.Empty() {
		s.forget()
	}

	defer func() {
		if len(served) == 0 && fault.IsCritical(result.Err) {
			fault.Log(result.Err)
		}
		for _, in := range roots {
			in.end()
		}
	}()
	defer fault.Each(0, len(served), func(i int) { served[i].complete(receipt, result) })
	s.startAndUnlock()
}

func unrepeatable(err error) bool { return fault.Stop{}.Inspect(err)&fault.Unrepeatable != 0 }

// settle keeps the result for good. The caller has the lock.
func (s *shared[T]) settle(result exec.Result[T], receipt claim.Receipt, holders int) {
	s.done, s.child, s.result, s.receipt = true, nil, result, receipt
	s.resource = result.Channel == exec.Value && drop.Needed(receipt, result.Value)
	s.hold(holders)
}

// letGo is how one consumer discards the value.
func (s *shared[T]) letGo() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hold(-1)
	return nil
}

// hold adds n to the holders, and leaves the value to the garbage collector for
// as long as there are none. The caller has the lock.
func (s *shared[T]) hold(n int) {
	s.unheld.Stop()
	s.unheld = runtime.Cleanup{}
	s.holders += n
	if s.holders == 0 && s.resource {
		receipt := s.receipt
		s.unheld = runtime.AddCleanup(s, func(v T) { fault.Log(drop.Discard(receipt, v)) }, s.result.Value)
	}
}
