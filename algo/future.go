package algo

import (
	"errors"
	"runtime"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/list"
)

// The errors of a future that has no result left to give.
var (
	ErrFutureTaken     = errors.New("algo: the future has had its one consumer")
	ErrFutureAbandoned = errors.New("algo: the future was abandoned, and its value discarded")
)

// SpawnFuture starts s, inside the call, as a child of scope, and returns a
// future: a sender of s's result. If the scope is closed, s never starts and the
// future completes stopped. It is P2300's spawn_future.
//
// The future completes where s does, or inside Start if s has completed. A stop
// request to it stops s, and it still waits for s. It can be run once; further
// runs send [ErrFutureTaken], so share it with [Split]. A failure goes to the
// future's consumer, and does not stop the scope.
//
// # Abandoned futures
//
// A future that has not been started is abandoned when
//
//   - it is passed to [exec.Discard], which also stops s,
//   - the scope's Join completes, or
//   - s has completed and the garbage collector finds the future unreachable.
//
// Then s's error becomes a failure of the scope, in time for Join to report it,
// and a value that is or holds an [exec.Discarder] is discarded. A consumer that
// comes after that gets [ErrFutureAbandoned] in place of such a value, and any
// other result as usual. So take resources before joining. An item that s took from a
// queue outlasts Join, and is put back if the future is abandoned in another way.
func SpawnFuture[T any](scope *Scope, s exec.Sender[T]) exec.Sender[T] {
	refuseNil(scope == nil, "SpawnFuture", "scope")
	refuseNil(s == nil, "SpawnFuture", "sender")
	p := &promise[T]{scope: scope}
	f := &future[T]{promise: p}
	if !scope.enter() {
		p.done, p.result = true, failure[T](nil)
		return f
	}
	p.link.Open(scope.StopToken())
	p.watch.OpenOwner(scope.base)
	p.handle = f
	s.Connect(p).Start()
	scope.tellRootOfWork()
	return f
}

// A futureBook is what a scope knows of its futures.
type futureBook struct {
	mu sync.Mutex // guards the promises too
	// owed lists the promises that hold an error or a resource which no consumer
	// has come for.
	owed list.List[abandoner]
}

type abandoner interface{ abandon() }

// abandonFutures is called when a joining scope has become empty. It reports
// whether Join must wait, in which case the scope will become empty again.
func (s *Scope) abandonFutures() (again bool) {
	s.futures.mu.Lock()
	if s.futures.owed.Empty() {
		s.futures.mu.Unlock()
		// Whoever is still abandoning one came in before taking it off the list.
		return s.state.Load() >= oneChild
	}
	s.enterAlways()
	for e := s.futures.owed.Front(); e != nil; e = s.futures.owed.Front() {
		p := e.Item
		s.futures.mu.Unlock()
		p.abandon()
		s.futures.mu.Lock()
	}
	s.futures.mu.Unlock()
	s.leave()
	return true
}

// A promise is the receiver of a future's work, and keeps the result. It is
// allocated apart from the future, so that it can outlive it.
type promise[T any] struct {
	scope *Scope
	link  env.StopLink
	watch drop.Watch // has the result's receipt

	// Guarded by scope.futures.mu.
	handle    *future[T] // what SpawnFuture returned, until the work is done
	done      bool
	taken     bool // a consumer has started
	abandoned bool
	result    exec.Result[T]
	consumer  *future[T] // if it is waiting
	unwanted  *unwanted  // set if the result must be disposed of, should no consumer come
}

// An unwanted is how the promise of such a result is found.
type unwanted struct {
	entry     list.Link[abandoner] // in the book, if Join must see to it
	collector runtime.Cleanup
}

func (p *promise[T]) Env() env.Env {
	return p.watch.Env(p.scope.base.WithStopToken(p.link.Source().Token()))
}

func (p *promise[T]) SetValue(v T)       { p.complete(exec.Result[T]{Value: v}) }
func (p *promise[T]) SetError(err error) { p.complete(failure[T](err)) }
func (p *promise[T]) SetStopped()        { p.complete(failure[T](nil)) }

func (p *promise[T]) complete(result exec.Result[T]) {
	p.link.Close()
	book := &p.scope.futures
	book.mu.Lock()
	consumer, abandoned := p.consumer, p.abandoned
	p.result = result
	if !p.taken {
		p.noteIfUnwanted()
	}
	p.done, p.consumer, p.handle = true, nil, nil
	book.mu.Unlock()

	defer p.scope.leaveAfter(result.Channel, result.Err)
	if consumer != nil {
		consumer.deliver()
	} else if abandoned {
		p.abandon()
	}
}

// noteIfUnwanted needs the lock.
func (p *promise[T]) noteIfUnwanted() {
	receipt, result := p.watch.Receipt(), p.result
	owed := result.Channel == exec.Error || result.Channel == exec.Value && drop.Needed(receipt, result.Value)
	if !owed && !receipt.Taken() {
		return
	}
	p.unwanted = &unwanted{collector: runtime.AddCleanup(p.handle, abandoner.abandon, abandoner(p))}
	if owed {
		p.unwanted.entry.Item = p
		p.scope.futures.owed.Push(&p.unwanted.entry)
	}
}

// abandon disposes of the result, if it is owed.
func (p *promise[T]) abandon() {
	s := p.scope
	s.futures.mu.Lock()
	if p.unwanted == nil {
		s.futures.mu.Unlock()
		return
	}
	s.enterAlways()
	p.strikeOff()
	receipt, result := p.watch.Close(), p.result
	if result.Channel == exec.Value {
		p.result = failure[T](ErrFutureAbandoned)
	}
	s.futures.mu.Unlock()

	err := fault.Join(result.Err, drop.Result(receipt, result))
	if err == nil || fault.IsStopped(err) {
		s.leaveAfter(result.Channel, err)
	} else {
		(*spawned)(s).SetError(err)
	}
}

// strikeOff takes p out of the book. The caller has the lock.
func (p *promise[T]) strikeOff() {
	u, owed := p.unwanted, &p.scope.futures.owed
	if u == nil {
		return
	}
	if owed.Has(&u.entry) {
		owed.Remove(&u.entry)
	}
	u.collector.Stop()
	p.unwanted = nil
}

type future[T any] struct {
	exec.Slot[T]
	promise  *promise[T]
	original *future[T] // of a copy, which must keep it from being collected
	token    env.StopToken
	callback env.StopCallback
}

// Discard abandons the future, unless it has been started.
func (op *future[T]) Discard() {
	p := op.promise
	p.scope.futures.mu.Lock()
	taken := p.taken
	p.abandoned = !taken
	p.scope.futures.mu.Unlock()
	if !taken {
		p.link.RequestStop()
		p.abandon()
	}
}

func (*future[T]) Attributes() exec.Attributes { return exec.Attributes{Cleanup: true} }

func (op *future[T]) HandleStop() { op.promise.link.Source().StopLike(op.token) }

func (op *future[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &future[T]{promise: op.promise, original: op}
		op.Bind(r)
	}
	return op
}

func (op *future[T]) Start() {
	op.Begin()
	e, p := op.Env(), op.promise
	e.Claim().Keep()
	mu := &p.scope.futures.mu
	mu.Lock()
	if p.taken {
		mu.Unlock()
		op.SetError(ErrFutureTaken)
		return
	}
	p.taken, op.token = true, e.StopToken()
	p.strikeOff()
	if !p.done && !op.callback.TryRegister(op.token, op) {
		mu.Unlock()
		op.HandleStop()
		mu.Lock()
	}
	done := p.done
	if !done {
		p.consumer = op
	}
	mu.Unlock()
	if done {
		op.deliver()
	}
}

// deliver need not fear a late stop callback: no later run registers one.
func (op *future[T]) deliver() {
	op.callback.Unregister()
	op.Retry()
}

// Retry implements [claim.Retrier]. The result is the one consumer's, and needs no lock.
func (op *future[T]) Retry() {
	p, e := op.promise, op.Env()
	above, receipt, result := claim.Ref(e.Claim()), p.watch.Receipt(), p.result
	granted := result.Channel != exec.Value || above.Ask(receipt)
	if !granted && above.StandBy(op) {
		return
	}
	p.watch.Close()
	p.result = exec.Result[T]{}
	if !granted {
		result = drop.Instead[T](nil, drop.Result(receipt, result), e.StopToken())
	} else if result.Channel == exec.Value {
		drop.PassOn(above, receipt, result.Value)
	}
	result.Send(op.Release())
}
