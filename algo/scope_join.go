package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/list"
)

// Join returns a sender that waits until the scope has no work left, and closes
// it at that moment. Until then, work may spawn more. It completes on the start
// scheduler of its environment, or without one where the last child does.
//
// It sends the scope's failure, if it had one, with any later ones joined to
// it. A stop request to Join stops the scope, and Join still waits; it then
// completes stopped if that cut any work short. So it does if any work completed
// stopped without the scope's asking. After [Scope.RequestStop] it sends its value.
func (s *Scope) Join() exec.Sender[exec.Unit] {
	both := new(struct {
		affine continuesOn[exec.Unit]
		join   join
	})
	both.join.scope = s
	both.affine.child, both.affine.shielded, both.affine.cleanup = &both.join, true, true
	return &both.affine
}

type join struct {
	exec.Slot[exec.Unit]
	scope    *Scope
	token    env.StopToken
	callback env.StopCallback
	link     list.Link[*join] // in scope.joiners
}

func (op *join) HandleStop() { op.scope.stopBy(func() { op.scope.stop.Source().StopLike(op.token) }) }

func (op *join) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if !op.Claim(r) {
		op = &join{scope: op.scope}
		op.Bind(r)
	}
	return op
}

func (op *join) Start() {
	op.Begin()
	s := op.scope
	op.token, op.link.Item = op.Env().StopToken(), op
	op.callback.Register(op.token, op)

	// The join passes through as a child, so that one piece of code, leave,
	// decides when the scope is empty. A join that passes through later finds it
	// empty and closed, and completes in the same way.
	s.enterAlways()
	s.mu.Lock()
	s.joiners.Push(&op.link)
	s.mu.Unlock()
	s.state.Or(scopeJoining)
	s.leave()
}

func (s *Scope) completeJoins() {
	if s.abandonFutures() {
		return
	}
	s.mu.Lock()
	joiners := make([]*join, 0, 2) // A few fit on the stack.
	for !s.joiners.Empty() {
		joiners = append(joiners, s.joiners.Pop())
	}
	first := !s.joined
	s.joined = true
	if s.unheard.Load() {
		s.unheard.Store(false)
	}
	err := fault.Join(s.failures...)
	s.mu.Unlock()
	if first && s.parent.StopPossible() {
		s.stop.Close()
	}
	fault.Each(0, len(joiners), func(i int) { joiners[i].complete(err) })
}

func (op *join) complete(err error) {
	s, result := op.scope, exec.Result[exec.Unit]{}
	if err != nil {
		op.Env().Claim().Keep() // No one else will hear of it.
	}
	if err != nil || s.lostWork.Load() || s.cutShort.Load() && (op.token.StopRequested() || s.parent.StopRequested()) {
		result = failure[exec.Unit](err)
	}
	result.Send(leaveSlot(&op.Slot, &op.callback))
}

// leaveSlot ends an operation that has a stop callback, and returns its
// receiver. A callback that may still run keeps the slot from being reused.
func leaveSlot[T any](slot *exec.Slot[T], callback *env.StopCallback) exec.Receiver[T] {
	if callback.Unregister() {
		return slot.Release()
	}
	return slot.Retire()
}
