package algo

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// Join returns a sender that waits until the scope has no work left, and closes
// it at that moment. Until then, work may spawn more. It completes on the start
// scheduler of its environment, or without one where the last child does.
//
// It sends the scope's failure, if it had one, with any later ones joined to
// it. A stop request to Join stops the scope, and Join still waits; it then
// completes stopped if that cut any work short. After [Scope.RequestStop] it
// sends its value.
func (s *Scope) Join() exec.Sender[exec.Unit] { return Affine[exec.Unit](&join{scope: s}) }

type join struct {
	exec.Slot[exec.Unit]
	scope    *Scope
	token    env.StopToken
	callback env.StopCallback
}

func (op *join) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	for !op.Claim(r) {
		op = &join{scope: op.scope}
	}
	return op
}

func (op *join) Start() {
	op.Begin()
	s := op.scope
	op.token = op.Env().StopToken()
	op.callback.Register(op.token, (*stopForwarder)(&s.stop))

	// The join passes through as a child, so that one piece of code, leave,
	// decides when the scope is empty. A join that passes through later finds it
	// empty and closed, and completes in the same way.
	s.state.Add(oneChild)
	s.mu.Lock()
	s.joiners = append(s.joiners, op)
	s.mu.Unlock()
	s.state.Or(scopeJoining)
	s.leave()
}

func (s *Scope) completeJoins() {
	if s.abandonFutures() {
		return
	}
	s.mu.Lock()
	joiners := s.joiners
	s.joiners = nil
	var err error
	if len(s.failures) == 1 {
		err = s.failures[0]
	} else {
		err = errors.Join(s.failures...)
	}
	s.mu.Unlock()
	cutShort := s.sawStopped.Load()
	for _, op := range joiners {
		op.complete(err, cutShort)
	}
}

func (op *join) complete(err error, cutShort bool) {
	result := exec.Result[exec.Unit]{}
	if err != nil || cutShort && op.token.StopRequested() {
		result = failure[exec.Unit](err)
	}
	result.Send(leaveSlot(&op.Slot, &op.callback))
}
