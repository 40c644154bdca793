package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
)

// A watched is the slot of an adaptor that may drop its child's value, and so must
// learn what that is worth: whether it was taken from somewhere, and how it is discarded.
type watched[T any] struct {
	exec.Slot[T]
	env   env.Env // the child's
	watch drop.Watch
}

func (w *watched[T]) Env() env.Env { return w.env }

// begin records the Start of an adaptor that may pass its child's value on.
func (w *watched[T]) begin() {
	w.Begin()
	w.env = w.watch.Open(w.Slot.Env())
}

// passOn sends a result that w has held, and what it knows of the value.
func (w *watched[T]) passOn(receipt claim.Receipt, result exec.Result[T]) {
	if result.Channel != exec.Value {
		result.Send(w.Release())
		return
	}
	if receipt.Disposal != nil { // Most values have none, and are spared the call.
		drop.PassOn(w.watch.Above(), receipt, result.Value)
	}
	w.Release().SetValue(result.Value)
}

// failInstead drops a result that w has held, and sends err, or stopped if that is nil.
// Whatever could not be dropped is in the error.
func (w *watched[T]) failInstead(receipt claim.Receipt, result exec.Result[T], err error) {
	lost := drop.Result(receipt, result)
	drop.Instead[T](err, lost, w.Slot.Env().StopToken()).Send(w.Release())
}

// failure returns the result that is err, or stopped if err is nil.
func failure[T any](err error) exec.Result[T] { return fault.Failure[T](err) }
