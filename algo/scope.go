package algo

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/lockfree/sync"
	"github.com/coio-go/senders/internal/root"
)

// A Scope owns work that runs in the background, so that it can be stopped and
// waited for as one. It is P2300's counting_scope, with errors.
//
// The zero value is ready, and gives its work an empty environment. A Scope is
// safe for concurrent use and must not be copied. Once joined it is closed.
type Scope struct {
	// OnError, if set, is given each failure of spawned work, whose siblings
	// carry on. Calls do not overlap, and must not block. If it is nil, the
	// first failure stops the scope and Join reports it. Work that completes stopped,
	// though the scope was not, is given as [exec.ErrStopped]. Set it before use.
	OnError func(error)

	// state is the number of running children, in units of oneChild, and flags.
	// The child that leaves a joining scope empty closes it in the same step,
	// so work either never starts or ends before Join does.
	state atomic.Int64
	stop  env.StopLink // opened only in a child scope
	base  env.Env
	// parent is the token that a child scope follows.
	parent env.StopToken
	// Any other is a member of its environment's root while it has work, or failures
	// that no one has heard of.
	root       *root.Root
	membership list.Link[root.Member]
	unheard    atomic.Bool
	listing    atomic.Uint32
	// lastOn spares SpawnOn from deriving the same environment each time.
	lastOn   atomic.Pointer[spawnedOn]
	cutShort atomic.Bool // a child completed stopped, since the scope was
	lostWork atomic.Bool // one did although the scope was not

	mu               sync.Mutex
	joiners          list.List[*join]
	failures         []error // for Join
	joined, orphaned bool    // either way, no one will hear of later failures
	unhandled        []error // for OnError, the first being handled now

	futures futureBook
}

const (
	scopeClosed = 1 << iota
	scopeJoining
	oneChild
)

// NewScope returns a scope whose work has the environment e, with the scope's stop
// token in place of e's. With a scheduler in e, spawned tasks run on it. If e comes from
// SyncWait or coio.Run, that stops and waits for the work that is left when it ends.
func NewScope(e env.Env) *Scope {
	s := &Scope{base: e.Retain(), root: root.Of(e)}
	if s.root != nil {
		s.root.Keep()
		s.membership.Item = (*rootMember)(s)
	}
	return s
}

// NewChildScope is like [NewScope], but the scope is also stopped when e's token is,
// and has its deadline. It must be joined before e's operation completes.
func NewChildScope(e env.Env) *Scope {
	s := &Scope{base: e.Retain(), parent: e.StopToken()}
	s.stop.Open(s.parent).Retain()
	return s
}

// Spawn starts s, inside the call, as a child of the scope. It reports false,
// and starts nothing, if the scope is closed. After a stop request s still
// starts, and sees the request.
func (s *Scope) Spawn(work exec.Sender[exec.Unit]) bool {
	refuseNil(work == nil, "Spawn", "sender")
	if !s.enter() {
		return false
	}
	work.Connect((*spawned)(s)).Start()
	s.tellRootOfWork()
	return true
}

// SpawnOn is like [Scope.Spawn] of [StartsOn]. If the scope is stopped before
// the hop to sch has been made, work never starts.
func (s *Scope) SpawnOn(sch exec.Scheduler, work exec.Sender[exec.Unit]) bool {
	refuseNil(work == nil, "SpawnOn", "sender")
	refuseNil(sch == nil, "SpawnOn", "scheduler")
	if !s.enter() {
		return false
	}
	r := s.lastOn.Load()
	if r == nil || r.scheduler != sch {
		r = &spawnedOn{(*spawned)(s), sch, routeTo(sch, s.base.Properties())}
		s.lastOn.Store(r)
	}
	op := &startsOn[exec.Unit]{scheduler: sch, child: work, route: r.route}
	op.Connect(r).Start()
	s.tellRootOfWork()
	return true
}

// RequestStop asks all of the scope's work to stop, also what is spawned later. A panic
// in a stop callback is a failure of the scope.
func (s *Scope) RequestStop() { s.RequestStopCause(nil) }

// RequestStopCause is like [Scope.RequestStop], and gives the cause that the work's
// contexts report.
func (s *Scope) RequestStopCause(cause error) {
	s.stopBy(func() { s.stop.Source().RequestStopCause(cause) })
}

// stopBy passes through as a child, so that Join hears of a callback's panic.
func (s *Scope) stopBy(request func()) {
	if s.StopToken().StopRequested() {
		return
	}
	s.enterAlways()
	fault.Guard(request, func(panicked error) {
		if panicked != nil {
			s.abort(panicked)
		}
		s.leave()
	})
}

// StopToken returns the token that the scope's work observes.
func (s *Scope) StopToken() env.StopToken { return s.stop.Source().Token() }

// Close makes the scope refuse new work. What is running carries on.
func (s *Scope) Close() { s.state.Or(scopeClosed) }

func (s *Scope) childEnv() env.Env { return s.base.WithStopToken(s.stop.Source().Token()) }

// enter counts a child in, unless the scope is closed.
func (s *Scope) enter() bool {
	for {
		state := s.state.Load()
		if state&scopeClosed != 0 {
			return false
		}
		if s.state.CompareAndSwap(state, state+oneChild) {
			return true
		}
	}
}

// enterAlways counts in what Join must wait for even if the scope is closed.
func (s *Scope) enterAlways() { s.state.Add(oneChild) }

// leave counts a child out.
func (s *Scope) leave() {
	for {
		state := s.state.Load()
		next := state - oneChild
		if next < 0 {
			panic(completedTwice)
		}
		last := next < oneChild && next&scopeJoining != 0
		if last {
			next |= scopeClosed
		}
		if s.state.CompareAndSwap(state, next) {
			if last {
				s.completeJoins()
			}
			if next < oneChild {
				s.tellRootOfRest()
			}
			return
		}
	}
}

// fail records a child's error. The child is still counted, so Join waits.
func (s *Scope) fail(err error) {
	if s.OnError != nil {
		s.handle(err)
	} else {
		s.abort(err)
	}
}

func (s *Scope) abort(err error) {
	s.mu.Lock()
	s.failures = append(s.failures, err)
	late := s.joined || s.orphaned && s.joiners.Empty()
	s.unheard.Store(!s.joined && !s.orphaned)
	s.mu.Unlock()
	if late {
		fault.Log(err)
	}
	s.RequestStopCause(err)
}

// handle gives err to OnError. A failure that comes meanwhile, even from work
// that OnError spawns, is left for the goroutine that is already here.
func (s *Scope) handle(err error) {
	s.mu.Lock()
	s.unhandled = append(s.unhandled, err)
	first := len(s.unhandled) == 1
	s.mu.Unlock()
	if !first {
		return
	}
	defer func() {
		if err != nil { // OnError ended this goroutine, as t.Fatal does.
			fault.BeginExit()
			s.abort(fault.Panicked(nil))
		}
		for ; err != nil; err = s.nextUnhandled() {
			s.abort(err)
		}
	}()
	for ; err != nil; err = s.nextUnhandled() {
		s.callOnError(err)
	}
}

func (s *Scope) callOnError(err error) {
	defer func() {
		if recovered := recover(); recovered != nil {
			s.abort(errors.Join(fault.Panicked(recovered), err))
		}
	}()
	s.OnError(err)
}

// nextUnhandled drops the failure that was being handled, and returns the next
// or nil.
func (s *Scope) nextUnhandled() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unhandled[0], s.unhandled = nil, s.unhandled[1:]
	if len(s.unhandled) == 0 {
		return nil
	}
	return s.unhandled[0]
}

// spawned is a scope as the receiver of its children.
type spawned Scope

func (r *spawned) Env() env.Env       { return (*Scope)(r).childEnv() }
func (r *spawned) SetValue(exec.Unit) { (*Scope)(r).leave() }

func (r *spawned) SetError(err error) {
	s := (*Scope)(r)
	defer s.leave()
	if s.passesOver(err) {
		s.cutShort.Store(true)
	} else {
		s.fail(err)
	}
}

func (r *spawned) SetStopped() {
	s := (*Scope)(r)
	switch {
	case s.StopToken().StopRequested():
		s.cutShort.Store(true)
	case s.OnError == nil:
		s.lostWork.Store(true)
	default:
		r.SetError(exec.ErrStopped)
		return
	}
	s.leave()
}

// passesOver reports whether err says only that the scope has stopped the work.
func (s *Scope) passesOver(err error) bool {
	token := s.StopToken()
	return token.StopRequested() && fault.StopOf(token).Reports(err)
}

type spawnedOn struct {
	*spawned
	scheduler exec.Scheduler
	route     route
}
