package algo

import (
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/typecache"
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
	return &split[T]{child: s}
}

// A split is shared work as a sender.
type split[T any] shared[T]

func (s *split[T]) Connect(r exec.Receiver[T]) exec.Operation {
	pool := typecache.PoolOf[consumer[T]]()
	op := pool.Get().(*consumer[T])
	op.Bind(r)
	op.shared, op.pool = (*shared[T])(s), pool
	return op
}

// A consumer is one wait for shared work. It is recycled, unless a stop request may still be on
// its way to it or to its run.
type consumer[T any] struct {
	exec.Slot[T]
	pool     *sync.Pool
	callback env.StopCallback
	// shared is cleared by HandleStop, or by end if that comes first. A value may keep the run's
	// token, and must not by that keep the sender whose collection is to discard it.
	shared *shared[T]

	// Guarded by shared.mu. Whoever takes the consumer off the list completes it.
	link    list.Link[*consumer[T]]
	waiting bool
	leaving bool      // it has stopped the work, and waits only for that to end
	run     sharedRun // the work's, if this consumer has started it
}

func (op *consumer[T]) Start() {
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

func (op *consumer[T]) HandleStop() {
	s := op.shared
	op.shared = nil
	s.leave(op)
}

// end returns the receiver for the work's result, which a hop may drop only if it could have
// dropped the work's own. resource is the work, if that result is a value that needs discarding.
func (op *consumer[T]) end(kept bool, resource *shared[T]) exec.Receiver[T] {
	if kept {
		op.Env().Claim().Keep()
	}
	if resource != nil {
		discardBy(op.Env(), resource.value, resource.letGo)
	}
	r := op.Release()
	if op.callback.Unregister() {
		op.shared = nil
		if !op.run.stopping {
			op.pool.Put(op)
		}
	}
	return r
}
