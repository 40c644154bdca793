package sim

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/coio-go/senders/env"
)

// A ledger is the context's allocator, with a record of what is out on loan.
type ledger struct {
	kernel *kernel
	inner  env.Allocator

	mu    sync.Mutex
	loans map[*byte]int // the length that was asked for, by the buffer's identity
}

func newLedger(k *kernel, inner env.Allocator) *ledger {
	return &ledger{kernel: k, inner: inner, loans: map[*byte]int{}}
}

// identity is the same for a buffer and its slices, and nil if it has no room.
func identity(buf []byte) *byte {
	if cap(buf) == 0 {
		return nil
	}
	return &buf[:cap(buf)][cap(buf)-1]
}

// poison gives a new or freed buffer contents that are wrong, and wrong in the
// same way on every run.
func poison(buf []byte) {
	for done := copy(buf, "\xde\xad"); done < len(buf); done *= 2 {
		copy(buf[done:], buf[:done])
	}
}

func (l *ledger) Alloc(n int) []byte {
	buf := l.inner.Alloc(n)
	poison(buf)
	if id := identity(buf); id != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.loans[id] = n
	}
	return buf
}

// Free keeps a buffer that is freed wrongly from the allocator, and so from other
// runs.
func (l *ledger) Free(buf []byte) {
	id := identity(buf)
	if id == nil {
		return
	}
	l.mu.Lock()
	n, onLoan := l.loans[id]
	delete(l.loans, id)
	l.mu.Unlock()
	switch {
	case !onLoan:
		l.kernel.report("a buffer is freed once, by its allocator: one of %d bytes was not on loan", cap(buf))
	case l.kernel.uses(id):
		l.kernel.report("an operation owns its buffer: one of %d bytes was freed while I/O was pending on it", n)
	default:
		poison(buf[:min(n, cap(buf))])
		l.inner.Free(buf)
	}
}

func (k *kernel) uses(buffer *byte) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.lent[buffer] > 0
}

func (l *ledger) leaks() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var sizes []string
	for _, n := range slices.Sorted(maps.Values(l.loans)) {
		sizes = append(sizes, fmt.Sprintf("%d bytes", n))
	}
	if len(sizes) == 0 {
		return nil
	}
	return fmt.Errorf("%w: buffers were never freed: %s", ErrLeak, list(sizes))
}
