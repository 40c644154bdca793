package epoll

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/backend/internal/readiness"
	"github.com/coio-go/senders/internal/driver"
)

// A reader is a read of a socket whose peer the test holds.
type reader struct {
	driver.Request
	peer        int
	pending     bool
	completions int
}

func (r *reader) Completed() {
	r.pending = false
	r.completions++
}

type fixture struct {
	*testing.T
	Driver
	readers []reader
}

// newFixture submits n reads of that size.
func newFixture(t *testing.T, n, size int) *fixture {
	t.Helper()
	f := &fixture{T: t, readers: make([]reader, n)}
	f.check(f.Open())
	t.Cleanup(func() { f.check(f.Close()) })
	for i := range f.readers {
		fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
		f.check(err)
		t.Cleanup(func() { f.check(errors.Join(unix.Close(fds[0]), unix.Close(fds[1]))) })
		r := &f.readers[i]
		r.Handle, r.Buf, r.Owner, r.peer = &driver.Handle{FD: driver.FD(fds[0]), Kind: driver.Stream}, make([]byte, size), r, fds[1]
		f.check(f.Attach(r.Handle))
		f.submit(r)
	}
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) submit(r *reader) {
	r.N, r.Err, r.pending = 0, nil, true
	f.Submit(&r.Request)
}

func (f *fixture) feed(r *reader) {
	_, err := unix.Write(r.peer, r.Buf)
	f.check(err)
}

// A loop's Poll returns once a Wait has completed nothing.
func TestEventsThatNoOneWaitsForHideNoReadyRead(t *testing.T) {
	const last = 2 * readiness.MaxReads
	f := newFixture(t, last+1, 1)
	f.check(f.Wait(0)) // All of them wait.
	for i := range f.readers {
		if i != last {
			f.Cancel(&f.readers[i].Request)
		}
		f.feed(&f.readers[i])
	}
	f.check(f.Wait(0))
	if f.readers[last].completions != 1 {
		t.Error("Wait completed nothing, though a read was ready")
	}
}

func TestReadsThatWouldBlockHideNoReadyRead(t *testing.T) {
	const last = 2 * readiness.MaxReads
	f := newFixture(t, last+1, 1)
	f.feed(&f.readers[last])
	f.check(f.Wait(0))
	if f.readers[last].completions != 1 {
		t.Error("Wait completed nothing, though a read was ready")
	}
}

func TestReadInLineCanBeCancelled(t *testing.T) {
	f := newFixture(t, 2*readiness.MaxReads, 1)
	ready, idle := &f.readers[readiness.MaxReads], &f.readers[readiness.MaxReads+1]
	f.feed(ready)
	f.Cancel(&ready.Request)
	f.Cancel(&idle.Request)
	f.check(f.Wait(0))
	if ready.completions != 1 || ready.N != 1 || idle.completions != 1 || !errors.Is(idle.Err, driver.ErrCanceled) {
		t.Errorf("the read with a byte there gave %+v, and the other %+v", ready, idle)
	}
}

func TestConnectionsThatAlwaysHaveMoreStarveNoOthers(t *testing.T) {
	const connections = 100
	f := newFixture(t, connections, 64<<10)
	f.check(f.Wait(0))
	for i := range f.readers {
		f.feed(&f.readers[i])
	}
	for unserved, reads := connections, 0; unserved > 0; {
		f.check(f.Wait(0))
		for i := range f.readers {
			if r := &f.readers[i]; !r.pending {
				reads++
				if r.completions == 1 {
					unserved--
				}
				f.feed(r)
				f.submit(r)
			}
		}
		if reads > 3*connections {
			t.Fatalf("after %d reads, %d connections have had none", reads, unserved)
		}
	}
}

func TestInputThatNoOneReadsStopsWakingTheLoopAndIsNotLost(t *testing.T) {
	f := newFixture(t, 1, 1)
	r := &f.readers[0]
	f.check(f.Wait(0))
	f.Cancel(&r.Request)
	for range maxUnheeded + 1 {
		f.feed(r)
		f.check(f.Wait(0))
		f.check(f.Wait(0))
	}
	f.feed(r)
	if events, err := poll(f.fd, f.events[:]); len(events) > 0 || err != nil {
		t.Errorf("more input gave %v, %v", events, err)
	}

	r.Buf = make([]byte, 2*maxUnheeded)
	f.submit(r)
	f.check(f.Wait(0))
	if r.pending || r.N != maxUnheeded+2 {
		t.Fatalf("the next read gave %d bytes", r.N)
	}
	f.submit(r)
	f.check(f.Wait(0))
	f.feed(r)
	f.check(f.Wait(0))
	if r.pending {
		t.Error("a read that had to wait was not woken")
	}
}

// newStreak returns a fixture whose first reader is the only one, and is served without polls.
// The second has been cancelled.
func newStreak(t *testing.T) (f *fixture, lone, other *reader) {
	t.Helper()
	f = newFixture(t, 2, 2)
	lone, other = &f.readers[0], &f.readers[1]
	lone.Handle.Kind = driver.TCP // So after a short read, the next waits untried.
	f.Cancel(&other.Request)
	for range 2 * streakToSkipPolls {
		f.feedOneByte(lone)
		f.check(f.Wait(0))
		if lone.pending {
			t.Fatal("a ready read was not served")
		}
		f.submit(lone)
	}
	if f.streak != streakToSkipPolls {
		t.Fatalf("the streak is %d", f.streak)
	}
	return f, lone, other
}

func (f *fixture) feedOneByte(r *reader) {
	_, err := unix.Write(r.peer, r.Buf[:1])
	f.check(err)
}

func TestReadWhoseSenderFallsBehindWaitsForItsEvent(t *testing.T) {
	f, lone, _ := newStreak(t)
	f.check(f.Wait(0))
	if !lone.pending || f.streak != 0 {
		t.Fatalf("with no input, the read is pending: %v, and the streak is %d", lone.pending, f.streak)
	}
	f.feedOneByte(lone)
	f.check(f.Wait(0))
	if lone.pending || lone.N != 1 {
		t.Errorf("the read gave %+v", lone)
	}
}

func TestReadWhoseSenderKeepsAheadStarvesNoOther(t *testing.T) {
	f, lone, other := newStreak(t)
	f.submit(other)
	for turn := 0; other.pending; turn++ {
		if turn == 3 {
			t.Fatal("the other read is not served")
		}
		f.feedOneByte(lone)
		f.check(f.Wait(0))
		if !lone.pending {
			f.submit(lone)
		}
		f.feed(other)
	}
}

func TestWakeThatComesBeforeAParkHidesNoReadyRead(t *testing.T) {
	f := newFixture(t, 1, 1)
	r := &f.readers[0]
	f.check(f.Wait(time.Microsecond))
	f.check(f.parker.disarm())
	f.check(control(f.parker.gateFD, unix.EPOLL_CTL_MOD, f.fd, unix.EPOLLIN|unix.EPOLLONESHOT))
	f.parker.armed = true // as a park that a Wake has ended leaves it
	f.feed(r)
	f.Wake()
	f.check(f.Wait(driver.Forever))
	if r.pending {
		t.Error("Wait completed nothing, though a read was ready")
	}
}
