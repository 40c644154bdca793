package asyncsync

import (
	"sync"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
)

// A task on a loop waits with no receiver: its waiter only posts the task's node. It keeps
// that waiter, with its stop callback registered, for as long as it waits in the same list
// under the same token. Each hand-over then takes two locks, and no other atomic step.

// park has the task that made an attempt wait for req, if it can. It reports true, with the
// result, if the task has been asked to stop. The caller holds the monitor, and has tried req.
func park[T any](spares *sync.Pool, req request[T], at site, a ready.Attempt, result *exec.Result[T]) (stopped bool) {
	p := a.Parking
	// The caller's unlock would run the completions of decided waits, and one that ended the
	// task would leave its waiter in the list.
	if p == nil || !at.monitor.decided.Empty() {
		return false
	}
	token := a.Env.StopToken()
	w, ok := p.Wait.(*waiter[T])
	if !ok || w.site.list != at.list || w.token != token {
		w = spareWaiter[T](spares)
		p.Keep(w) // It comes first, since the old wait may have the token's one quick slot.
		w.site, w.token, w.parking, w.prompt, w.registered = at, token, p, true, true
		w.stopSeen = !w.callback.TryRegister(token, w)
	}
	if w.stopSeen {
		result.Channel = exec.Stopped
		return true
	}
	w.request, w.listed, p.Parked = req, true, true
	at.list.Push(&w.link)
	return false
}

// Take implements [ready.Wait].
func (w *waiter[T]) Take(result any) {
	*result.(*exec.Result[T]), w.result, w.request = w.result, exec.Result[T]{}, nil
}

// Forget implements [ready.Wait]. A call of HandleStop that cannot be prevented must not find
// w reused.
func (w *waiter[T]) Forget() {
	if w.callback.Unregister() {
		w.recycle()
	}
}

func (w *waiter[T]) parkedOn(l *loop.Loop) bool { return w.parking != nil && w.parking.Loop == l }

// resumeOn completes a waiter that has been decided, if it is that of a task on l.
func (w *waiter[T]) resumeOn(l *loop.Loop) bool {
	return inline.Get(func() bool {
		if !w.parkedOn(l) || w.outcome != done {
			return false
		}
		l.PostOwn(&w.parking.Node)
		return true
	})
}

// unlockOn is unlock for a caller that is l's consumer, unless l is nil.
func (m *monitor) unlockOn(l *loop.Loop) {
	for ; !m.decided.Empty(); m.decided.Pop() {
		if !m.decided.Front().Item.resumeOn(l) {
			m.unlock()
			return
		}
	}
	m.mu.Unlock()
}
