package algo

import (
	"sync/atomic"

	"github.com/coio-go/senders/exec"
)

// common returns the scheduler of a channel that two paths lead to, of which
// one runs on a and the other on b.
func common(a, b exec.Scheduler) exec.Scheduler {
	if a != b {
		return nil
	}
	return a
}

// valueMayFail returns the attributes of an adaptor that turns its child's
// value into a value or an error.
func valueMayFail(child exec.Attributes) exec.Attributes {
	child.OnError = common(child.OnError, child.OnValue)
	return child
}

// knownAttributes are those of an adaptor that asks its child where it sends its value. That may
// take all of the child's, so without them each link of a long chain would walk all the others.
type knownAttributes struct {
	known atomic.Pointer[exec.Attributes]
}

func (k *knownAttributes) get(workOut func() exec.Attributes) exec.Attributes {
	if k.known.Load() == nil {
		k.known.Store(new(workOut()))
	}
	return *k.known.Load()
}
