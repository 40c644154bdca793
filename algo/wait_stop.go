package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// WaitStop sends its value once token is stopped, as receiving from a context's
// Done channel would. A stop request of its own environment ends the wait as
// stopped. It completes on the goroutine that requests either stop, or inside
// Start if one already has. Each run allocates. P2300 has no counterpart.
func WaitStop(token env.StopToken) exec.Sender[exec.Unit] {
	return FromCallback(func(done func(exec.Unit, error)) func() {
		unregister := token.OnStop(func() { done(exec.Unit{}, nil) })
		return func() { unregister() }
	})
}
