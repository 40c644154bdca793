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
	mu      sync.Mutex
	child   exec.Sender[T]
	run     *sharedRun // nil unless child is running
	waiters list.List[*consumer[T]]
	more    *sharedExtras[T] // made on demand

	// These never change once done is set.
	value    T
	err      error
	done     bool
	sends    bool // it ended with the value; if not, it was stopped or has err
	kept     bool // no hop may drop the result
	resource bool // the value needs discarding
}

func (s *shared[T]) result() exec.Result[T] {
	if s.sends {
		return exec.Result[T]{Value: s.value}
	}
	return failure[T](s.err)
}

// ifResource returns s if it is done and its value needs discarding, and otherwise nil.
func (s *shared[T]) ifResource() *shared[T] {
	if s.resource {
		return s
	}
	return nil
}

// sharedExtras are the parts that most shared work never needs.
type sharedExtras[T any] struct {
	// forget, if set, is called under the lock when the work is neither running nor
	// wanted. The work is then stopped as soon as no one waits.
	forget func()

	// roots are those of consumers that have left. Each keeps the work running until it
	// ends, and if it is the last, waits for the work to.
	roots     map[*root.Root]*interest[T]
	liveRoots int

	receipt claim.Receipt // of a resource
	holders int           // consumers that were sent a resource and have kept it
	unheld  runtime.Cleanup
}

// extras needs the lock.
func (s *shared[T]) extras() *sharedExtras[T] {
	if s.more == nil {
		s.more = new(sharedExtras[T])
	}
	return s.more
}

// forgetIfUnwanted needs the lock.
func (s *shared[T]) forgetIfUnwanted() {
	if s.more != nil && s.more.forget != nil && s.run == nil && s.waiters.Empty() {
		s.more.forget()
	}
}

// A sharedRun is what the work needs only while it runs.
type sharedRun struct {
	env      env.Env
	watch    drop.Watch
	link     env.StopLink
	stopping bool // guarded by shared.mu
}

func (run *sharedRun) begin(starter env.Env) *sharedRun {
	e := root.Only(starter)
	if e != starter.Properties() { // Otherwise there is nothing else, and so no values.
		if values := starter.ContextValues(); values != context.Background() {
			e = e.WithContextValues(values)
		}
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
	return receipt, false
}

// join has op, whose environment is e, wait. It returns the work if the caller must start that.
func (s *shared[T]) join(op *consumer[T], e env.Env) (work exec.Sender[T]) {
	s.mu.Lock()
	switch {
	case e.StopToken().StopRequested():
		s.forgetIfUnwanted()
		s.mu.Unlock()
		op.end(false, nil).SetStopped()
	case s.done:
		s.hold(1)
		s.mu.Unlock()
		s.result().Send(op.end(s.kept, s.ifResource()))
	default:
		op.waiting, op.leaving = true, false
		s.waiters.Push(&op.link)
		if s.run == nil {
			work, s.run = s.child, op.run.begin(e)
		}
		s.mu.Unlock()
	}
	return work
}

// leave ends op's wait, unless it is the one that must see the work out.
func (s *shared[T]) leave(op *consumer[T]) {
	s.mu.Lock()
	if !op.waiting {
		s.mu.Unlock()
		return
	}
	r := root.Of(op.Env())
	s.keepFor(r)
	alone, more := s.waiters.Front() == s.waiters.Back(), s.extras()
	if alone && more.liveRoots == 0 && (r != nil || more.forget != nil) {
		op.leaving = true
		s.stopAndUnlock()
		return
	}
	op.waiting = false
	s.waiters.Remove(&op.link)
	s.mu.Unlock()
	op.callback.Unregister() // It keeps the token's source, and so perhaps the sender.
	op.SetStopped()
}

// keepFor has the work go on until r ends. The caller has the lock.
func (s *shared[T]) keepFor(r *root.Root) {
	more := s.extras()
	if r == nil || more.roots[r] != nil {
		return
	}
	r.Keep() // It may be in the work's environment.
	if more.forget != nil {
		return
	}
	in := &interest[T]{shared: s, root: r}
	in.link.Item = in
	if r.TryAdd(&in.link) {
		if more.roots == nil {
			more.roots = map[*root.Root]*interest[T]{}
		}
		more.roots[r] = in
		more.liveRoots++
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
	s.more.liveRoots--
	if s.more.liveRoots == 0 && s.waiters.Empty() {
		s.stopAndUnlock()
		return
	}
	delete(s.more.roots, in.root)
	s.mu.Unlock()
	in.end()
}

func (in *interest[T]) end() {
	in.over.Store(true)
	in.root.Update(&in.link)
}

func (s *shared[T]) Env() env.Env       { return s.run.env }
func (s *shared[T]) SetError(err error) { s.fail(failure[T](err)) }
func (s *shared[T]) SetStopped()        { s.fail(failure[T](nil)) }

func (s *shared[T]) SetValue(v T) {
	inline.Do(func() {
		if r := s.complete(exec.Result[T]{Value: v}); r != nil {
			r.SetValue(v)
		}
	})
}

func (s *shared[T]) fail(result exec.Result[T]) {
	if r := s.complete(result); r != nil {
		result.Send(r)
	}
}

// complete returns the receiver of a lone consumer, for the caller to complete.
func (s *shared[T]) complete(result exec.Result[T]) exec.Receiver[T] {
	s.mu.Lock()
	receipt, cutShort := s.run.end(result.Channel, result.Err)
	s.run = nil
	if cutShort || s.more != nil || s.waiters.Empty() || s.waiters.Front() != s.waiters.Back() {
		s.completeAll(receipt, result, cutShort)
		return nil
	}
	only := s.waiters.Pop()
	only.waiting = false
	s.settle(result, receipt, 1)
	s.mu.Unlock()
	return only.end(s.kept, s.ifResource())
}

// completeAll is the rest of complete, if there is more to it than one consumer. It takes over
// the caller's lock.
func (s *shared[T]) completeAll(receipt claim.Receipt, result exec.Result[T], cutShort bool) {
	var roots map[*root.Root]*interest[T]
	if s.more != nil {
		roots, s.more.roots, s.more.liveRoots = s.more.roots, nil, 0
	}
	for _, in := range roots {
		in.ended = true
	}
	served := make([]*consumer[T], 0, 4) // A few fit on the stack.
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
	s.forgetIfUnwanted()

	defer func() {
		if len(served) == 0 && fault.IsCritical(result.Err) {
			fault.Log(result.Err)
		}
		for _, in := range roots {
			in.end()
		}
	}()
	resource := s.ifResource()
	defer fault.Each(0, len(served), func(i int) { result.Send(served[i].end(receipt.Kept(), resource)) })
	if s.waiters.Empty() {
		s.mu.Unlock()
		return
	}
	work, starter := s.child, s.waiters.Front().Item
	s.run = starter.run.begin(starter.Env())
	s.mu.Unlock()
	work.Connect(s).Start()
}

func unrepeatable(err error) bool { return fault.Stop{}.Inspect(err)&fault.Unrepeatable != 0 }

// settle keeps the result for good. The caller has the lock.
func (s *shared[T]) settle(result exec.Result[T], receipt claim.Receipt, holders int) {
	s.done, s.child, s.value, s.err = true, nil, result.Value, result.Err
	s.sends, s.kept = result.Channel == exec.Value, receipt.Kept()
	if s.sends && (exec.NeedsDiscard(s.value) || receipt.Disposal != nil && drop.Needed(receipt, s.value)) {
		s.resource, s.extras().receipt = true, receipt
		s.hold(holders)
	}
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
	if !s.resource {
		return
	}
	more := s.extras()
	more.unheld.Stop()
	more.unheld = runtime.Cleanup{}
	more.holders += n
	if more.holders == 0 {
		receipt := more.receipt
		more.unheld = runtime.AddCleanup(s, func(v T) { fault.Log(drop.Discard(receipt, v)) }, s.value)
	}
}
