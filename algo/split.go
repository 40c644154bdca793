package algo

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/list"
)

// Split returns a sender that runs s once, however often it is itself run, and gives s's
// completion to every one of those consumers. It is stdexec's split.
//
// The first consumer starts s. Since s belongs to none of them, it has that one's context
// values and nothing else of its environment: give it a scheduler with [StartsOn].
//
// A consumer completes where s does, or inside Start if s has completed. A stop request
// ends that consumer's wait alone, and s goes on for those that wait or may come. It is
// stopped, and waited for, when none waits and every SyncWait or Run that had one has
// ended. If that cuts it short, the next consumer starts it again.
//
// Consumers share one value, so those that keep it must agree on who releases it. An
// algorithm that drops it discards nothing. A value that no consumer has kept is discarded
// when the garbage collector finds the sender unreachable.
func Split[T any](s exec.Sender[T]) exec.Sender[T] {
	refuseNil(s == nil, "Split", "sender")
	both := &struct {
		first  split[T]
		shared shared[T]
	}{}
	both.first.shared, both.shared.child = &both.shared, s
	return &both.first
}

// A split is one consumer of shared work.
type split[T any] struct {
	exec.Slot[T]
	shared   *shared[T]
	callback env.StopCallback

	// Guarded by shared.mu. Whoever takes the consumer off the list completes it.
	link    list.Link[*split[T]]
	waiting bool
	leaving bool // it has stopped the work, and waits only for that to end
}

func (op *split[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &split[T]{shared: op.shared}
		op.Bind(r)
	}
	return op
}

func (op *split[T]) Start() {
	inline.Do(func() {
		op.Begin()
		e, s := op.Env(), op.shared
		op.link.Item = op
		// A request whose callback comes too early to find op waiting is seen by join.
		op.callback.Register(e.StopToken(), op)
		if work := s.join(op, e); work != nil {
			work.Connect(s).Start()
		}
	})
}

func (op *split[T]) HandleStop() { op.shared.leave(op) }

// end returns the receiver for the work's result, which a hop may drop only if it could have
// dropped the work's own.
func (op *split[T]) end(receipt claim.Receipt, c exec.Channel) exec.Receiver[T] {
	if receipt.Kept() {
		op.Env().Claim().Keep()
	}
	if s := op.shared; c == exec.Value && s.resource {
		discardBy(op.Env(), s.result.Value, s.letGo)
	}
	return leaveSlot(&op.Slot, &op.callback)
}
