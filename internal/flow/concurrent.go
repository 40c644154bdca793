package flow

import (
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fifo"
)

// maxAfterStop is how many results [Outcomes] still sends after a stop request.
const maxAfterStop = 63

// Concurrent returns the stream of the values of f's senders, of which up to limit are
// running or waiting for their turn. The first to fail stops the others.
func Concurrent[T, U any](st Stream[T], limit int, ordered bool, f func(T) exec.Sender[U]) Stream[U] {
	return New(func(s *Scope, most int, down Sink[U]) Source {
		w := &window[T, U]{f: f, limit: limit, ordered: ordered}
		if !ordered { // Any item may be among the first to finish.
			most = Unlimited
		}
		w.send = func(item Item[U], _ error) bool { return down.Push(item.Value, item.Receipt) }
		return w.open(st, s, most)
	})
}

// Outcomes is like an ordered [Concurrent], but a failure is an item like any other,
// and results are still sent after a stop request. Its sink must deliver them all. If
// st halts its scope, no more are sent.
func Outcomes[T, U any](st Stream[T], limit int, f func(T) exec.Sender[U]) Stream[exec.Result[U]] {
	return New(func(s *Scope, most int, down Sink[exec.Result[U]]) Source {
		w := &window[T, U]{f: f, limit: limit, ordered: true, tolerant: true, afterStop: maxAfterStop}
		w.send = func(item Item[U], err error) bool {
			if err != nil {
				return down.Push(exec.Result[U]{Channel: exec.Error, Err: err}, Receipt{})
			}
			return down.Push(exec.Result[U]{Value: item.Value}, Receipt{})
		}
		return w.open(st, s, most)
	})
}

type window[T, U any] struct {
	f                 func(T) exec.Sender[U]
	send              func(Item[U], error) bool
	limit             int
	ordered, tolerant bool

	outer     *Scope
	scope     Scope // of the input and the senders
	senders   Scope
	input     Input
	toStart   int
	held      int                       // started and not sent
	turns     fifo.Buffer[*pooledOp[U]] // all that are held, or if not ordered those that have finished
	ops       opPool[U]
	wanted    bool // Pump is running, and the sink has room
	afterStop int
}

func (w *window[T, U]) open(st Stream[T], s *Scope, most int) Source {
	w.outer, w.toStart, w.ops.stage = s, most, w
	w.scope.openIn(s)
	OpenInput(&w.input, st, &w.scope, most, w)
	w.senders.openFor[U](&w.scope)
	w.scope.Hold(w)
	s.Employ(w)
	return w
}

func (w *window[T, U]) hasRoom() bool { return w.held < w.limit && w.toStart > 0 && !w.scope.halted }

func (w *window[T, U]) Push(v T, _ Receipt) bool {
	sender := w.f(v)
	op := w.ops.take(w.limit)
	w.held++
	w.toStart--
	if w.ordered {
		w.turns.Push(op)
	}
	op.Start(&w.senders, sender)
	w.flush()
	return w.hasRoom()
}

func (w *window[T, U]) finished(op *pooledOp[U]) {
	if !w.ordered {
		w.turns.Push(op)
	}
	if err := op.Err(); err != nil && !w.tolerant {
		_, _ = op.Take() // It stays as a gap, past which nothing is sent.
		w.scope.Halt(err)
	}
}

func (w *window[T, U]) flush() {
	for w.wanted && w.turns.Len() > 0 && w.turns.Front().Finished() && w.maySend() {
		op := w.turns.Pop()
		w.ops.put(op)
		w.held--
		w.outer.Spend()
		w.wanted = w.send(op.Take())
	}
}

func (w *window[T, U]) maySend() bool {
	if w.tolerant && w.scope.halted {
		return false
	}
	if w.outer.Stopped() && w.afterStop > 0 {
		w.afterStop--
		return true
	}
	return w.outer.Ready()
}

func (w *window[T, U]) Advance() {
	if w.hasRoom() && !w.scope.Stopped() {
		w.input.Pump()
	}
	if w.input.Critical() && !w.scope.halted {
		_, err := w.input.Outcome()
		w.scope.Halt(err)
	}
}

func (w *window[T, U]) Pump() (bool, error) {
	w.wanted = true
	w.flush()
	w.Advance()
	wanted := w.wanted
	w.wanted = false
	switch {
	case w.scope.halted && w.tolerant:
		return w.scope.Close()
	case w.scope.halted:
		if !wanted || w.turns.Len() > 0 && (w.turns.Front().Running() || w.turns.Front().Finished()) {
			return false, nil
		}
		return w.scope.Close()
	case w.held > 0:
		return false, nil
	}
	return w.input.Outcome()
}

func (w *window[T, U]) Drop(s *Scope) {
	var items []Item[U]
	for w.turns.Len() > 0 {
		if op := w.turns.Pop(); op.Finished() {
			item, err := op.Take()
			s.Note(err)
			if err == nil {
				items = append(items, item)
			}
		}
	}
	s.Lose(Abandon(items...))
}
