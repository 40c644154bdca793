package coio

import (
	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
)

// A vigil carries an object's Cancel across the steps of a composed operation.
// The loop tells only the step that is waiting, and there may be none just then.
type vigil struct {
	object  *object // or nil, for a stream that is not one
	cancels uint32
}

// vigilOver begins a vigil, from now.
func vigilOver(stream any) vigil { return objectOf(stream).vigil() }

func (o *object) vigil() vigil {
	if o == nil {
		return vigil{}
	}
	return vigil{o, o.handle.Cancels()}
}

func (v vigil) cancelled() bool { return v.object != nil && v.object.handle.Cancels() != v.cancels }

// guard returns step, stopped by any Cancel since the vigil began.
func (v vigil) guard(step exec.Sender[int]) exec.Sender[int] {
	if v.object == nil {
		return step
	}
	return algo.StopWhen(step, v.object.handle.CancelToken(v.cancels))
}

// overtaken reports whether the object has been cancelled or its context stopped.
func (v vigil) overtaken() bool {
	return v.cancelled() || v.object != nil && v.object.handle.Loop().StopToken().StopRequested()
}
