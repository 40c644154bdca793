package flow

import "github.com/coio-go/senders/exec"

// Each returns a stream with no items, which runs f's sender for each item of st, up to
// limit at once. The first to fail stops the others.
func Each[T any](st Stream[T], limit int, f func(T) exec.Sender[exec.Unit]) Stream[exec.Unit] {
	return New(func(s *Scope, _ int, _ Sink[exec.Unit]) Source {
		e := &each[T]{f: f, room: limit, limit: limit}
		e.ops.stage = e
		e.scope.openIn(s)
		OpenInput(&e.input, st, &e.scope, Unlimited, e)
		e.senders.openFor[exec.Unit](&e.scope)
		return e
	})
}

type each[T any] struct {
	f           func(T) exec.Sender[exec.Unit]
	room, limit int
	scope       Scope
	senders     Scope // inside scope
	input       Input
	ops         opPool[exec.Unit]
}

func (e *each[T]) Push(v T, _ Receipt) bool {
	sender := e.f(v)
	e.room--
	e.ops.take(e.limit).Start(&e.senders, sender)
	return e.room > 0 && !e.scope.halted
}

func (e *each[T]) finished(op *pooledOp[exec.Unit]) {
	e.room++
	e.ops.put(op)
	if _, err := op.Take(); err != nil {
		e.scope.Halt(err)
	}
}

func (e *each[T]) Pump() (bool, error) {
	if e.room > 0 && !e.scope.halted {
		e.input.Pump()
	}
	if e.input.Critical() {
		_, err := e.input.Outcome()
		e.scope.Halt(err)
	}
	switch {
	case e.scope.halted:
		return e.scope.Close()
	case e.room < e.limit:
		return false, nil
	}
	return e.input.Outcome()
}
