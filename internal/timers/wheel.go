package timers

import (
	"math/bits"

	"github.com/coio-go/senders/internal/list"
)

const (
	tickBits  = 14 // a tick is 16 µs
	levelBits = 6
	perLevel  = 1 << levelBits
	levels    = (64 - tickBits + levelBits - 1) / levelBits
)

// tickOf keeps the order of deadlines, negative ones too.
func tickOf(deadline int64) uint64 { return (uint64(deadline) ^ 1<<63) >> tickBits }

// A wheel has timers whose ticks are after its cursor. A tick is read as digits in base 64.
// A timer's level is the highest digit in which it differs from the cursor, and its bucket
// there is its value of that digit. So every bucket comes wholly before those with a higher
// index, and opening the first moves its timers to lower levels.
type wheel[T any] struct {
	cursor   uint64
	occupied [levels]uint64 // a bit for each bucket
	buckets  [levels * perLevel]bucket[T]
}

type bucket[T any] struct {
	timers   list.List[*Timer[T]]
	earliest int64 // of those that were added since it was empty
}

// add reports false, and does nothing, if t is not after the cursor.
func (w *wheel[T]) add(t *Timer[T]) bool {
	tick := tickOf(t.deadline)
	if tick <= w.cursor {
		t.bucket = 0
		return false
	}
	level := (bits.Len64(tick^w.cursor) - 1) / levelBits
	digit := int(tick >> (level * levelBits) % perLevel)
	b := &w.buckets[level*perLevel+digit]
	if b.timers.Empty() || t.deadline < b.earliest {
		b.earliest = t.deadline
	}
	w.occupied[level] |= 1 << digit
	t.bucket = int32(level*perLevel + digit + 1)
	b.timers.Push(&t.link)
	return true
}

func (w *wheel[T]) remove(t *Timer[T]) {
	index := uint(t.bucket - 1)
	t.bucket = 0
	w.buckets[index].timers.Remove(&t.link)
	if w.buckets[index].timers.Empty() {
		w.occupied[index/perLevel] &^= 1 << (index % perLevel)
	}
}

// first returns the index of the first bucket that has a timer. There must be one.
func (w *wheel[T]) first() int {
	level := 0
	for w.occupied[level] == 0 {
		level++
	}
	return level*perLevel + bits.TrailingZeros64(w.occupied[level])
}

// firstTick returns the first tick that belongs in a bucket.
func (w *wheel[T]) firstTick(index int) uint64 {
	shift := index / perLevel * levelBits
	return (w.cursor>>shift&^(perLevel-1) | uint64(index%perLevel)) << shift
}

// beginning is firstTick as a deadline.
func (w *wheel[T]) beginning(index int) int64 { return int64(w.firstTick(index)<<tickBits ^ 1<<63) }

// open moves the cursor to the first bucket, and returns that one's timers, to be added anew.
func (w *wheel[T]) open() (timers list.List[*Timer[T]]) {
	index := w.first()
	w.cursor = w.firstTick(index)
	w.occupied[index/perLevel] &^= 1 << (index % perLevel)
	timers, w.buckets[index].timers = w.buckets[index].timers, timers
	return timers
}
