package asyncsync

import "sync"

// A monitor is the lock of one primitive. Waits are decided under it, and
// completed by unlock once it is released.
type monitor struct {
	mu         sync.Mutex
	decided    line // waiters that have a result and await delivery
	deliverers int  // calls of deliver in progress, on any stack
}

// maxDeliverers bounds the stack when each completion causes the next: past it,
// the calls in progress do the delivering. It is above one so that a slow
// completion on one goroutine does not delay what another has granted.
const maxDeliverers = 8

func (m *monitor) lock() { m.mu.Lock() }

// unlock releases the lock, and completes the waits that have been decided.
func (m *monitor) unlock() {
	if m.decided.empty() || m.deliverers == maxDeliverers {
		m.mu.Unlock()
		return
	}
	m.deliver()
}

func (m *monitor) deliver() {
	m.deliverers++
	locked := true
	defer func() {
		if !locked { // A completion panicked or called Goexit. The rest are still owed.
			m.lock()
		}
		m.deliverers--
		m.unlock()
	}()
	for !m.decided.empty() {
		p := m.decided.first
		m.decided.remove(p)
		m.mu.Unlock()
		locked = false
		p.waiter.complete()
		m.lock()
		locked = true
	}
}

// A line is a first-in, first-out list of waiters, guarded by their monitor.
type line struct{ first, last *place }

// A place is a waiter's link in a line.
type place struct {
	waiter     interface{ complete() }
	line       *line // nil while in none
	prev, next *place
}

func (l *line) empty() bool { return l.first == nil }

func (l *line) add(p *place) {
	p.line, p.prev = l, l.last
	if l.last == nil {
		l.first = p
	} else {
		l.last.next = p
	}
	l.last = p
}

func (l *line) remove(p *place) {
	if p.prev == nil {
		l.first = p.next
	} else {
		p.prev.next = p.next
	}
	if p.next == nil {
		l.last = p.prev
	} else {
		p.next.prev = p.prev
	}
	p.line, p.prev, p.next = nil, nil, nil
}
