package sim

import (
	"errors"
	"hash/maphash"
	"slices"
	"time"

	"github.com/coio-go/senders/internal/driver"
)

// A flight is a request that the kernel has. It is in the kernel's active list,
// or else blocked on a socket.
//
//	active ── is due, tried ──▶ answered, active ── is due ──▶ Complete
//	 ▲   │ would block
//	 │   ▼
//	blocked, until its socket stirs or it is cancelled
type flight struct {
	request   *driver.Request
	socket    *socket
	blockedOn *socket // nil if active
	due       time.Time
	buffer    *byte  // the identity of the request's Buf, if it has one
	checksum  uint64 // of the start of a write's Buf, at Submit

	tried, answered, cancelled bool
}

var checksumSeed = maphash.MakeSeed()

// checksum covers what one write can take, and no more, so that writing a long
// buffer in parts takes linear time.
func (k *kernel) checksum(r *driver.Request) uint64 {
	if r.Op != driver.Write {
		return 0
	}
	return maphash.Bytes(checksumSeed, r.Buf[:min(len(r.Buf), k.opts.BufferSize)])
}

func (k *kernel) Submit(r *driver.Request) (done bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.flights[r] != nil {
		panic("sim: broken rule: a request is submitted again only when it has completed")
	}
	k.record("submit", r.Handle.FD, len(r.Buf), nil, opNames[r.Op])
	f := &flight{request: r, socket: k.lookup(r.Handle.FD)}
	if f.socket == nil {
		r.Err = errBadDescriptor
		return true
	}
	if delay := k.delay(); delay > 0 {
		k.activate(f, delay)
	} else if k.attempt(f) {
		k.record("complete", r.Handle.FD, r.N, r.Err, opNames[r.Op])
		return true
	}
	k.flights[r], f.checksum = f, k.checksum(r)
	if f.buffer = identity(r.Buf); f.buffer != nil {
		k.lent[f.buffer]++
	}
	return false
}

func (k *kernel) Cancel(r *driver.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	f := k.flights[r]
	if f == nil || f.cancelled {
		panic("sim: broken rule: only a pending request is cancelled, and only once")
	}
	k.record("cancel", r.Handle.FD, 0, nil, opNames[r.Op])
	if f.cancelled = true; f.answered {
		return
	}
	isThis := func(other *flight) bool { return other == f }
	if s := f.blockedOn; s != nil {
		s.blocked = slices.DeleteFunc(s.blocked, isThis)
	} else {
		k.active = slices.DeleteFunc(k.active, isThis)
	}
	// A readiness driver cancels on the spot, and the others at a later Wait.
	if delay := k.delay(); delay > 0 || k.chance(0.5) {
		k.activate(f, delay)
	} else if k.attempt(f) {
		k.complete(f)
	}
}

func (k *kernel) activate(f *flight, delay time.Duration) {
	f.blockedOn, f.due = nil, k.now.Add(delay)
	k.active = append(k.active, f)
}

// stir has the flights that are blocked on s tried again.
func (k *kernel) stir(s *socket) {
	s.stirs++
	for _, f := range s.blocked {
		k.activate(f, k.delay())
	}
	if s.blocked = nil; !k.world.consuming.Load() {
		k.Wake() // The caller may be another goroutine, which the loop waits for.
	}
}

// serve attends to the flights that are due, in any order, and reports whether
// one completed.
func (k *kernel) serve() (completed bool) {
	var due []*flight
	k.active = slices.DeleteFunc(k.active, func(f *flight) bool {
		if f.due.After(k.now) {
			return false
		}
		due = append(due, f)
		return true
	})
	k.random.Shuffle(len(due), func(i, j int) { due[i], due[j] = due[j], due[i] })
	for _, f := range due {
		if f.answered || k.attempt(f) {
			k.complete(f)
			completed = true
		}
	}
	return completed
}

// attempt reports whether f's result is to be handed over now. If not, f has been
// made active or blocked.
func (k *kernel) attempt(f *flight) bool {
	r := f.request
	// A result that was there from the first wins over a cancellation, as the
	// contract says. One that has come since may win or lose.
	waitFor := f.socket
	if !f.cancelled || !f.tried || k.chance(0.5) {
		waitFor = k.try(f)
	}
	if f.tried = true; waitFor != nil && !f.cancelled {
		f.blockedOn, waitFor.blocked = waitFor, append(waitFor.blocked, f)
		return false
	} else if waitFor != nil {
		r.Err = driver.ErrCanceled
	}
	f.answered = true
	delay := k.delay()
	if delay > 0 {
		k.activate(f, delay)
	}
	return delay == 0
}

// try makes f's call, or returns the socket that must change before it can.
func (k *kernel) try(f *flight) (waitFor *socket) {
	r, s := f.request, f.socket
	waitFor = s
	switch r.Op {
	case driver.Read:
		r.N, r.Err = k.read(s, r.Buf)
	case driver.Write:
		r.N, r.Err = k.write(s, r.Buf)
	case driver.WriteVector:
		r.N, r.Err = k.write(s, r.Bufs...)
	case driver.Accept:
		r.Accepted, r.Addr, r.Err = k.accept(s)
	case driver.Connect:
		waitFor, r.Err = k.connect(s, r.Addr)
	case driver.Receive:
		r.N, r.Err = k.receive(s, r.Messages)
	case driver.Send:
		r.N, waitFor, r.Err = k.send(s, r.Messages)
	case driver.WhenReadable, driver.WhenWritable:
		for done := false; !done; {
			before := s.stirs // Another goroutine may stir s while the lock is let go.
			if k.unlocked(func() { done = r.Attempt(r) }); !done && s.stirs == before {
				return s
			}
		}
	default:
		r.Err = errInvalid
	}
	if !errors.Is(r.Err, driver.ErrWouldBlock) {
		return nil
	}
	r.Err = nil
	return waitFor
}

func (k *kernel) complete(f *flight) {
	r := f.request
	op, n, err := opNames[r.Op], r.N, r.Err
	k.record("complete", r.Handle.FD, n, err, op)
	if k.checksum(r) != f.checksum {
		k.breakRule("an operation owns its buffer: that of a write on %v changed while it was pending", f.socket)
	}
	delete(k.flights, r)
	if k.lent[f.buffer]--; k.lent[f.buffer] <= 0 {
		delete(k.lent, f.buffer)
	}
	k.unlocked(r.Complete)
	if err == nil && (r.N != n || r.Err != nil) {
		k.breakRule("bytes are delivered or left unread: a %s of %d on %v became %d, %v", op, n, f.socket, r.N, r.Err)
	}
}
