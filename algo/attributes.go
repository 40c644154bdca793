package algo

import "github.com/coio-go/senders/exec"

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
