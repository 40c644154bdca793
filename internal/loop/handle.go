package loop

import (
	"errors"
	"fmt"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// The errors of handles.
var (
	ErrNoIO         = fmt.Errorf("the scheduler's context has no I/O: %w", errors.ErrUnsupported)
	ErrHandleClosed = errors.New("handle is closed")
	ErrBusy         = errors.New("another operation in the same direction is pending")
)

// A Handle is a descriptor that belongs to a loop. It is safe for concurrent
// use.
//
// The descriptor stays open while anything uses it, so that no system call can
// reach a later descriptor with its number. Whoever leaves state at exactly
// handleClosed, be it Close or the last user, closes it.
type Handle struct {
	driver.Handle
	Canceller

	// Closer, if it is set before h is shared, is given the descriptor in place of
	// the system when that is to be closed.
	Closer interface{ CloseDescriptor(*Handle) error }

	loop *Loop
	// LingerSet tells the Closer that the user has chosen how the descriptor closes.
	LingerSet atomic.Bool

	state atomic.Int32   // handleClosed, plus oneUser for each user
	busy  [2]atomic.Bool // by direction
	// afterStop counts, by direction, the operations since the loop's stop request.
	afterStop [2]stopBudget
	leftovers atomic.Pointer[leftovers] // made on demand
	polled    atomic.Pointer[polled]    // likewise
}

const (
	handleClosed = 1
	oneUser      = 2
)

// System returns the socket calls that go with l's driver, or [ErrNoIO].
func (l *Loop) System() (driver.System, error) {
	if l.io == nil {
		return nil, ErrNoIO
	}
	return l.io, nil
}

// Attach makes h the owner of fd. If it fails, fd is still the caller's, except
// that after [driver.ErrBlocking] h does own it, and takes no [Call].
func (l *Loop) Attach(h *Handle, fd driver.FD, kind driver.Kind) error {
	if l.io == nil {
		return ErrNoIO
	}
	h.FD, h.Kind, h.loop = fd, kind, l
	l.lifetime.RLock()
	defer l.lifetime.RUnlock()
	if l.inbox.isClosed() {
		return ErrClosed
	}
	return l.io.Attach(&h.Handle)
}

// TakeOver makes h the owner of the descriptor that closed has given to its Closer.
func (h *Handle) TakeOver(closed *Handle) {
	h.Handle, h.loop = closed.Handle, closed.loop
	h.polled.Store(closed.polled.Load())
}

// Cancel is [Canceller.Cancel], which the waits in Go's poller hear of too.
func (h *Handle) Cancel() {
	h.Canceller.Cancel()
	if p := h.polled.Load(); p != nil {
		interrupt(p.file)
	}
}

// Busy returns the flag that is set while an operation waits in op's direction.
func (h *Handle) Busy(op driver.Op) *atomic.Bool {
	if op.Inbound() {
		return &h.busy[0]
	}
	return &h.busy[1]
}

// Loop returns the loop that h belongs to.
func (h *Handle) Loop() *Loop { return h.loop }

// System returns the socket calls that apply to h.
func (h *Handle) System() driver.System { return h.loop.io }

// Acquire keeps the descriptor open until Release. It reports false if h has
// been closed.
func (h *Handle) Acquire() bool {
	for {
		state := h.state.Load()
		if state&handleClosed != 0 {
			return false
		}
		if h.state.CompareAndSwap(state, state+oneUser) {
			return true
		}
	}
}

// Release balances one Acquire.
func (h *Handle) Release() {
	if h.state.Add(-oneUser) == handleClosed {
		_ = h.closeDescriptor() // Close has returned, so there is no one to tell.
	}
}

// Closed reports whether Close has been called.
func (h *Handle) Closed() bool { return h.state.Load()&handleClosed != 0 }

// Close closes the descriptor: now if nothing is using it, and otherwise before
// the last pending call is delivered. It is also a Cancel, so an operation that
// takes its token and then finds h open will hear of it.
func (h *Handle) Close() error {
	before := h.state.Or(handleClosed)
	if before&handleClosed != 0 {
		return ErrHandleClosed
	}
	h.Cancel()
	if left := h.leftovers.Load(); left != nil {
		left.drop()
	}
	if before == 0 {
		return h.closeDescriptor()
	}
	return nil
}

func (h *Handle) closeDescriptor() error {
	if h.Closer != nil {
		return h.Closer.CloseDescriptor(h)
	}
	if p := h.polled.Load(); p != nil {
		return p.close()
	}
	return h.loop.io.Release(h.FD, h.Kind)
}
