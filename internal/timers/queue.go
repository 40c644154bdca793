// Package timers orders timers by deadline, and by arrival where deadlines are equal.
//
// Timers of one duration arrive in order, and only need a list. Most others are withdrawn
// long before they are due, so sorting them would be wasted. Once there are many, they wait
// unsorted in a wheel, and only those that are nearly due move to a heap.
package timers

import (
	"math"

	"github.com/coio-go/senders/internal/list"
)

// A Timer is a place in a [Queue], meant to be a field of its owner.
type Timer[T any] struct {
	Owner    T
	deadline int64
	arrival  uint64

	position int32                // index in the heap plus one; zero when not in it
	bucket   int32                // index in the wheel plus one; likewise
	link     list.Link[*Timer[T]] // in its bucket, or in the list
}

// fewTimers is as many as the heap takes whatever their deadlines.
const fewTimers = 16

// A Queue is not safe for concurrent use. The zero value is empty.
type Queue[T any] struct {
	inOrder  list.List[*Timer[T]]
	heap     heap[T]
	wheel    *wheel[T] // made on demand
	count    int
	inWheel  int
	arrivals uint64
	now      int64 // as of the last Expire
}

// Len returns the number of timers.
func (q *Queue[T]) Len() int { return q.count }

// Earliest returns the first deadline, if there is a timer. It may be that of one which
// has been removed, until Expire has passed it.
func (q *Queue[T]) Earliest() (deadline int64, ok bool) {
	deadline = math.MaxInt64
	if t := q.firstSorted(); t != nil {
		deadline = t.deadline
	}
	if q.inWheel > 0 {
		deadline = min(deadline, q.wheel.buckets[q.wheel.first()].earliest)
	}
	return deadline, q.count > 0
}

// firstSorted returns the first timer outside the wheel, or nil.
func (q *Queue[T]) firstSorted() (first *Timer[T]) {
	if !q.inOrder.Empty() {
		first = q.inOrder.Front().Item
	}
	if top := q.heap.entries; len(top) > 0 && (first == nil || top[0].before(entry[T]{first.deadline, first})) {
		return top[0].timer
	}
	return first
}

// Add inserts t, which must be in no queue.
func (q *Queue[T]) Add(t *Timer[T], deadline int64) {
	q.count++
	q.arrivals++
	t.deadline, t.arrival, t.link.Item = deadline, q.arrivals, t
	if last := q.inOrder.Back(); last == nil || last.Item.deadline <= deadline {
		q.inOrder.Push(&t.link)
		return
	}
	if len(q.heap.entries) < fewTimers {
		q.heap.add(t)
		return
	}
	if q.wheel == nil {
		q.wheel = new(wheel[T])
	}
	if q.inWheel == 0 {
		q.wheel.cursor = tickOf(q.now)
	}
	q.place(t)
}

func (q *Queue[T]) place(t *Timer[T]) {
	if q.wheel.add(t) {
		q.inWheel++
	} else {
		q.heap.add(t)
	}
}

// Remove takes t out and reports whether it was there.
func (q *Queue[T]) Remove(t *Timer[T]) bool {
	switch {
	case t.position != 0:
		q.heap.remove(t)
	case t.bucket != 0:
		q.wheel.remove(t)
		q.inWheel--
	case q.inOrder.Has(&t.link):
		q.inOrder.Remove(&t.link)
	default:
		return false
	}
	q.count--
	return true
}

// Expire removes each timer whose deadline is no later than now, in order, and
// calls fire with its owner. fire must not use q.
func (q *Queue[T]) Expire(now int64, fire func(T)) {
	for {
		// Only one bucket at a time is opened, so that the heap stays small.
		limit, opens := now, false
		if q.inWheel > 0 {
			begins := q.wheel.beginning(q.wheel.first())
			limit, opens = min(now, begins-1), begins <= now
		}
		for t := q.firstSorted(); t != nil && t.deadline <= limit; t = q.firstSorted() {
			q.Remove(t)
			fire(t.Owner)
		}
		if !opens {
			break
		}
		for timers := q.wheel.open(); !timers.Empty(); {
			q.inWheel--
			q.place(timers.Pop())
		}
	}
	q.now = now
}
