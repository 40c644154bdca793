package env

import (
	"math/bits"
	"sync"
	"unsafe"
)

// An Allocator hands out byte buffers. It must be safe for concurrent use.
type Allocator interface {
	// Alloc returns a buffer of length n, with unspecified contents.
	Alloc(n int) []byte
	// Free takes back a buffer from Alloc, whose length may have changed but
	// whose start and capacity have not. The caller must not use it again.
	Free([]byte)
}

var allocatorKey = NewKey[Allocator]("allocator")

// Allocator returns e's allocator, or [DefaultAllocator] if it has none.
func (e Env) Allocator() Allocator {
	if a, ok := allocatorKey.Get(e); ok && a != nil {
		return a
	}
	return DefaultAllocator()
}

// WithAllocator returns e with its allocator replaced.
func (e Env) WithAllocator(a Allocator) Env { return allocatorKey.With(e, a) }

// DefaultAllocator returns the allocator of environments that name none. It
// recycles buffers of up to 1 MiB, and what is never freed is collected.
func DefaultAllocator() Allocator { return &sharedPools }

const (
	minPooledShift = 6
	maxPooledShift = 20
)

// sizePools has at index i the buffers of capacity 1<<i. Each is stored as a
// pointer to its first byte, which unlike a slice needs no allocation to box.
type sizePools [maxPooledShift + 1]sync.Pool

var sharedPools sizePools

func (p *sizePools) Alloc(n int) []byte {
	if n <= 0 || n > 1<<maxPooledShift {
		return make([]byte, n)
	}
	shift := max(bits.Len(uint(n-1)), minPooledShift)
	if first, ok := p[shift].Get().(*byte); ok {
		// first keeps its heap array alive, and Free checked the array's size.
		return unsafe.Slice(first, 1<<shift)[:n]
	}
	return make([]byte, n, 1<<shift)
}

func (p *sizePools) Free(buf []byte) {
	shift := bits.TrailingZeros(uint(cap(buf)))
	if shift >= minPooledShift && shift <= maxPooledShift && cap(buf) == 1<<shift {
		p[shift].Put(&buf[:1][0])
	}
}
