package asyncsync

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/loop"
)

// A receive takes what is there, or else waits for news, hops and looks again. It needs little of
// a [waiter], and so does without: an idle subscriber is then much smaller.
type receive[T any] struct {
	exec.Slot[[]T]
	subscription *Subscription[T]
	callback     env.StopCallback

	link       list.Link[anyWaiter] // guarded by the monitor
	waiting    bool                 // likewise
	forwarded  bool                 // likewise; a Forward has taken the subscription
	stopComing bool                 // a call of HandleStop could not be prevented, so op is not used again
}

func (*receive[T]) String() string { return "a broadcast" }

func (op *receive[T]) Connect(r exec.Receiver[[]T]) exec.Operation {
	if !op.Claim(r) {
		op = &receive[T]{subscription: op.subscription}
		op.Bind(r)
	}
	return op
}

func (op *receive[T]) Start() {
	op.Begin()
	op.Env().Claim().Begin()
	op.Retry()
}

// Retry looks for items.
func (op *receive[T]) Retry() {
	s, e := op.subscription, op.Env()
	m := &s.broadcast.monitor
	m.lock()
	hasItems, err := s.hasItems(), s.err
	if hasItems && e.Claim().Take() {
		items := s.take()
		m.release()
		op.deliver(e.Claim(), items)
		return
	}
	if err == nil && s.broadcast.closed {
		err = ErrClosed
	}
	waits := !hasItems && err == nil && !op.stopComing && op.callback.TryRegister(e.StopToken(), op)
	if waits {
		op.waiting, op.link.Item = true, op
		s.receivers.Push(&op.link)
	}
	m.release()
	switch {
	case waits, hasItems && e.Claim().StandBy(op):
	case !hasItems && err != nil:
		op.end().SetError(err)
	default:
		op.end().SetStopped()
	}
}

func (op *receive[T]) deliver(c env.Claim, items []T) {
	if s := op.subscription; c.Reversible() {
		c.OnDrop(func() bool { return s.putBack(items) })
	}
	if exec.NeedsDiscard(items) { // Other subscribers have them too.
		claim.Ref(c).Dispose(&claim.Disposal{Discard: func() error { return nil }}, func() any { return items })
	}
	op.end().SetValue(items)
}

func (op *receive[T]) end() exec.Receiver[[]T] {
	if op.stopComing {
		return op.Retire()
	}
	return op.Release()
}

// HandleStop implements [env.StopHandler].
func (op *receive[T]) HandleStop() {
	m := &op.subscription.broadcast.monitor
	m.lock()
	waiting := op.waiting
	if waiting {
		op.unlist()
	}
	m.release()
	if waiting {
		op.callback.Unregister() // This lets go of the token.
		op.SetStopped()
	}
}

func (op *receive[T]) unlist() {
	op.waiting = false
	op.subscription.receivers.Remove(&op.link)
}

// The next four make op an [anyWaiter].

func (op *receive[T]) isPrompt() bool           { return false }
func (op *receive[T]) resumeOn(*loop.Loop) bool { return false }

func (op *receive[T]) try() (decided bool) {
	s := op.subscription
	decided = s.hasItems() || s.err != nil || s.broadcast.closed
	if decided {
		op.unlist()
		s.broadcast.monitor.decided.Push(&op.link)
	}
	return decided
}

func (op *receive[T]) complete() {
	op.stopComing = !op.callback.Unregister()
	if sch, ok := exec.GetScheduler(op.Env()); ok {
		sch.Schedule().Connect((*woken[T])(op)).Start()
	} else {
		op.Retry()
	}
}

// A woken is a receive as the receiver of its hop, which cannot be stopped. However that ends,
// the receive goes on.
type woken[T any] receive[T]

func (w *woken[T]) Env() env.Env       { return w.Slot.Env().Properties() }
func (w *woken[T]) SetValue(exec.Unit) { (*receive[T])(w).Retry() }
func (w *woken[T]) SetError(error)     { (*receive[T])(w).Retry() }
func (w *woken[T]) SetStopped()        { (*receive[T])(w).Retry() }
