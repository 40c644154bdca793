package coio

import (
	"bytes"
	"sync/atomic"

	"github.com/coio-go/senders/env"
)

// DefaultBufferLimit is the limit of a [Buffer] that states none.
const DefaultBufferLimit = 1 << 20

const firstBufferSize = 4 << 10

// A Buffer holds what [ReadUntil] has read and its caller has not yet taken. It
// grows as needed, with memory from the allocator of ReadUntil's environment.
// The zero value is empty and ready. It stands for coio's dynamic buffers.
//
// While a ReadUntil runs the buffer belongs to it, and its methods panic.
type Buffer struct {
	// Limit is the most bytes that the buffer holds, and so the length of the
	// longest line with its delimiter. Below one, it is [DefaultBufferLimit].
	Limit int

	busy       atomic.Bool
	allocator  env.Allocator // of storage
	storage    []byte
	start, end int // of the contents

	// No match for sought begins in the first cleared bytes of the contents.
	sought  string
	cleared int
}

// Bytes returns the contents, which are valid until the next ReadUntil or Release.
func (b *Buffer) Bytes() []byte {
	if b.busy.Load() {
		panic("coio: broken rule: a Buffer belongs to ReadUntil until that completes")
	}
	return b.contents()
}

// Len returns the length of the contents.
func (b *Buffer) Len() int { return len(b.Bytes()) }

// Next takes out the first n bytes, or all if there are fewer, and returns them.
// They are valid until the next ReadUntil or Release. It panics if n is negative.
func (b *Buffer) Next(n int) []byte {
	n = min(n, b.Len())
	taken := b.contents()[:n:n]
	b.start += n
	b.cleared = max(b.cleared-n, 0)
	return taken
}

// Release empties the buffer and gives its memory back. It can be used again.
func (b *Buffer) Release() {
	b.Next(b.Len())
	b.moveTo(nil, nil)
}

func (b *Buffer) contents() []byte { return b.storage[b.start:b.end:b.end] }

func (b *Buffer) limit() int {
	if b.Limit < 1 {
		return DefaultBufferLimit
	}
	return b.Limit
}

// moveTo makes storage, which is allocator's, hold the contents.
func (b *Buffer) moveTo(storage []byte, allocator env.Allocator) {
	b.start, b.end = 0, copy(storage, b.contents())
	if b.storage != nil {
		b.allocator.Free(b.storage)
	}
	b.storage, b.allocator = storage, allocator
}

// moveToFront leaves all the room after the contents.
func (b *Buffer) moveToFront() { b.start, b.end = 0, copy(b.storage, b.contents()) }

// room returns where to read more to, which is empty only at the limit. Contents
// slide down once for each line at most, and otherwise move to twice the space.
func (b *Buffer) room(allocator env.Allocator) []byte {
	held, limit := b.end-b.start, b.limit()
	switch {
	case held >= limit:
		return nil
	case held == len(b.storage):
		b.moveTo(allocator.Alloc(held+min(max(held, firstBufferSize), limit-held)), allocator)
	case held == 0 || b.end == len(b.storage):
		b.moveToFront()
	}
	return b.storage[b.end:][:min(len(b.storage)-b.end, limit-held)]
}

// find returns the length of the contents up to and including the first
// delimiter, or zero. It goes on from where the last search for it ended.
func (b *Buffer) find(delimiter string) int {
	if delimiter != b.sought {
		b.sought, b.cleared = delimiter, 0
	}
	contents := b.contents()
	i := bytes.Index(contents[b.cleared:], []byte(delimiter))
	if i < 0 {
		b.cleared = max(len(contents)-len(delimiter)+1, b.cleared)
		return 0
	}
	b.cleared += i
	return b.cleared + len(delimiter)
}
