// Package timerheap orders timers by deadline, and by arrival where deadlines
// are equal.
package timerheap

// A Timer is a place in a [Heap], meant to be a field of its owner.
type Timer[T any] struct {
	Owner    T
	position int // index in the heap plus one; zero when not in it
	arrival  uint64
}

// An entry holds the deadline itself, so that sifting reads no timer.
type entry[T any] struct {
	deadline int64
	timer    *Timer[T]
}

func (e entry[T]) before(other entry[T]) bool {
	if e.deadline == other.deadline {
		return e.timer.arrival < other.timer.arrival
	}
	return e.deadline < other.deadline
}

// earlier returns i or j, whichever entry comes first. It computes the answer,
// where a branch would be mispredicted half the time.
func earlier[T any](entries *[arity]entry[T], i, j int) int {
	var second int
	if entries[j].before(entries[i]) {
		second = 1
	}
	return i + (j-i)&-second
}

// arity makes the children of an entry one cache line.
const arity = 4

// A Heap is not safe for concurrent use. The zero value is empty.
type Heap[T any] struct {
	entries  []entry[T]
	arrivals uint64
}

// Len returns the number of timers.
func (h *Heap[T]) Len() int { return len(h.entries) }

// Earliest returns the first deadline, if there is a timer.
func (h *Heap[T]) Earliest() (deadline int64, ok bool) {
	if len(h.entries) == 0 {
		return 0, false
	}
	return h.entries[0].deadline, true
}

// Add inserts t, which must be in no heap.
func (h *Heap[T]) Add(t *Timer[T], deadline int64) {
	h.arrivals++
	t.arrival = h.arrivals
	h.entries = append(h.entries, entry[T]{})
	h.siftUp(len(h.entries)-1, entry[T]{deadline, t})
}

// Remove takes t out and reports whether it was there.
func (h *Heap[T]) Remove(t *Timer[T]) bool {
	if t.position == 0 {
		return false
	}
	hole, end := t.position-1, len(h.entries)-1
	last := h.entries[end]
	h.entries[end] = entry[T]{}
	h.entries = h.entries[:end]
	t.position = 0
	if hole != end {
		h.siftUp(h.sink(hole), last)
	}
	return true
}

// Expire removes each timer whose deadline is no later than now, in order, and
// calls fire with its owner. fire must not use h.
func (h *Heap[T]) Expire(now int64, fire func(T)) {
	for len(h.entries) > 0 && h.entries[0].deadline <= now {
		t := h.entries[0].timer
		h.Remove(t)
		fire(t.Owner)
	}
}

// sink moves a hole down to a leaf and returns its index there. The entry that
// will fill it came from the bottom, and seldom has far to climb.
func (h *Heap[T]) sink(hole int) int {
	for first := hole*arity + 1; first < len(h.entries); first = hole*arity + 1 {
		least := first
		if first+arity <= len(h.entries) {
			children := (*[arity]entry[T])(h.entries[first:])
			least += earlier(children, earlier(children, 0, 1), earlier(children, 2, 3))
		} else {
			for i := first + 1; i < len(h.entries); i++ {
				if h.entries[i].before(h.entries[least]) {
					least = i
				}
			}
		}
		h.place(hole, h.entries[least])
		hole = least
	}
	return hole
}

func (h *Heap[T]) siftUp(hole int, e entry[T]) {
	for hole > 0 {
		parent := (hole - 1) / arity
		if !e.before(h.entries[parent]) {
			break
		}
		h.place(hole, h.entries[parent])
		hole = parent
	}
	h.place(hole, e)
}

func (h *Heap[T]) place(i int, e entry[T]) {
	h.entries[i] = e
	e.timer.position = i + 1
}
