package asyncsync

import (
	"errors"
	"fmt"
	"slices"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/list"
)

// ErrTooSlow is the error of a [Subscription] that fell too far behind and was dropped.
var ErrTooSlow = errors.New("asyncsync: the subscriber fell too far behind")

// A Broadcast gives each item to every subscriber, all in the same order. Subscribers
// share one copy of the items, so a publication costs the same however many are
// behind, and a broadcast whose subscribers have all caught up holds none.
//
// Publishers never wait. A subscriber that would have more than the limit waiting is
// dropped instead, and told so. It has then had every item up to some point, and
// none after. One that can do without what it missed subscribes again.
//
// For messages that go to sockets, make it a Broadcast[byte]: what a subscriber
// receives is then whole messages, ready for one write. See [Forward].
type Broadcast[T any] struct {
	monitor monitor
	limit   int
	closed  bool

	// log has the newest items, and is only ever appended to, since subscribers hold
	// parts of it. published counts all that there have been.
	log       []T
	published uint64

	// A subscription is in one of these until it ends. Each joins current when it has
	// had everything, and moves on at the next publication, so behind is sorted.
	current, behind list.List[*Subscription[T]]
	subscribers     int
}

// NewBroadcast returns a broadcast in which up to limit items may wait for each
// subscriber. It panics if limit is below one.
func NewBroadcast[T any](limit int) *Broadcast[T] {
	if limit < 1 {
		panic("asyncsync: NewBroadcast with a limit below one")
	}
	return &Broadcast[T]{limit: limit}
}

// Publish gives a copy of items to every subscriber, as one: nothing comes between
// them, and no receive has only some. It fails with [ErrClosed], or if they are more
// than the limit, and has then changed nothing.
func (b *Broadcast[T]) Publish(items ...T) error {
	var dropped []*env.StopSource
	defer func() {
		for _, forwarding := range dropped {
			forwarding.RequestStop()
		}
	}()
	b.monitor.lock()
	defer b.monitor.unlock()
	switch {
	case b.closed:
		return ErrClosed
	case len(items) > b.limit:
		return fmt.Errorf("asyncsync: %d items published at once, and the broadcast's limit is %d", len(items), b.limit)
	case len(items) == 0:
		return nil
	}
	for !b.behind.Empty() && b.behind.Front().Item.waiting() > b.limit-len(items) {
		forwarding := b.behind.Front().Item.end(ErrTooSlow)
		if forwarding != nil {
			dropped = append(dropped, forwarding)
		}
	}
	b.log = append(b.log, items...)
	b.published += uint64(len(items))
	for !b.current.Empty() {
		s := b.current.Pop()
		b.behind.Push(&s.link)
		serve(&s.receivers)
	}
	b.trim()
	return nil
}

// trim lets go of the items that everyone has had.
func (b *Broadcast[T]) trim() {
	if b.behind.Empty() {
		b.log = nil
	} else {
		b.log = b.log[len(b.log)-b.behind.Front().Item.waiting():]
	}
}

// Subscribe returns a subscription to all that is published from now on. This subscriber
// alone gets a copy of first before that, which may be a greeting or the state so far.
func (b *Broadcast[T]) Subscribe(first ...T) *Subscription[T] {
	s := &Subscription[T]{broadcast: b, ahead: slices.Concat(first)}
	s.link.Item, s.receive.subscription = s, s
	b.monitor.lock()
	defer b.monitor.unlock()
	s.cursor = b.published
	b.current.Push(&s.link)
	b.subscribers++
	return s
}

// Subscribers counts the subscriptions that have been neither closed nor dropped.
func (b *Broadcast[T]) Subscribers() int {
	b.monitor.lock()
	defer b.monitor.unlock()
	return b.subscribers
}

// Close ends publishing. Subscribers still receive what waits for them, and then
// [ErrClosed]. Closing a closed broadcast does nothing.
func (b *Broadcast[T]) Close() {
	b.monitor.lock()
	defer b.monitor.unlock()
	b.closed = true
	for link := b.current.Front(); link != nil; link = link.Next() {
		serve(&link.Item.receivers)
	}
}

// A Subscription is one subscriber's place in a [Broadcast]. It is an [exec.Discarder].
type Subscription[T any] struct {
	broadcast *Broadcast[T]
	receive   receive[T]

	// Guarded by the broadcast's monitor.
	link       list.Link[*Subscription[T]]
	cursor     uint64 // the count of published items that it has had
	ahead      []T    // of the log: its first items, and what a receive took and did not deliver
	err        error  // why it has ended
	receivers  waitList
	forwarding *env.StopSource // stops the work of a Forward, while there is any
}

// Receive returns a sender that waits for an item, and sends all that are waiting,
// oldest first. Other subscribers have the same slice, so it must not be changed. It
// may be kept, and no algorithm discards its items. If Receive is stopped or loses a
// race, it has taken nothing.
//
// It fails with [ErrTooSlow] once s has been dropped, and with [ErrClosed] once s is
// closed, or its broadcast is and nothing waits.
//
// After a wait it goes to its environment's scheduler, if there is one, and takes the
// items there. So a publisher does not do its subscribers' work, and what is published
// in a burst arrives together.
func (s *Subscription[T]) Receive() exec.Sender[[]T] { return &s.receive }

// Close ends the subscription, and gives up what waits for it. If it has ended
// already, Close does nothing.
func (s *Subscription[T]) Close() {
	var forwarding *env.StopSource
	b := s.broadcast
	b.monitor.lock()
	if s.err == nil {
		forwarding = s.end(ErrClosed)
		b.trim()
	}
	if forwarding != nil {
		defer forwarding.RequestStop()
	}
	b.monitor.unlock()
}

// Discard closes the subscription.
func (s *Subscription[T]) Discard() { s.Close() }

// putBack has the next receive begin with items.
func (s *Subscription[T]) putBack(items []T) bool {
	s.broadcast.monitor.lock()
	defer s.broadcast.monitor.unlock()
	if s.err == nil {
		s.ahead = slices.Concat(items, s.ahead)
		serve(&s.receivers)
	}
	return s.err == nil
}

// The remaining methods need the monitor.

// waiting counts the items of the log that s has yet to have.
func (s *Subscription[T]) waiting() int { return int(s.broadcast.published - s.cursor) }

func (s *Subscription[T]) hasItems() bool {
	return s.err == nil && (s.waiting() > 0 || len(s.ahead) > 0)
}

func (s *Subscription[T]) take() (items []T) {
	b := s.broadcast
	if n := s.waiting(); n > 0 {
		items, s.cursor = slices.Clip(b.log[len(b.log)-n:]), b.published
		b.behind.Remove(&s.link)
		b.current.Push(&s.link)
		b.trim()
	}
	if len(s.ahead) > 0 {
		items, s.ahead = slices.Clip(append(s.ahead, items...)), nil
	}
	return items
}

// end returns what the caller must stop once it has unlocked, or nil.
func (s *Subscription[T]) end(err error) (forwarding *env.StopSource) {
	b := s.broadcast
	if s.waiting() > 0 {
		b.behind.Remove(&s.link)
	} else {
		b.current.Remove(&s.link)
	}
	b.subscribers--
	s.err, s.ahead = err, nil
	serve(&s.receivers)
	forwarding, s.forwarding = s.forwarding, nil
	return forwarding
}
