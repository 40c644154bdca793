package ring

import (
	"errors"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/testing/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newRing(t *testing.T, entries int) *Ring {
	t.Helper()
	r, err := New(entries)
	if errors.Is(err, os.ErrPermission) || errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
	check(t, err)
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

func socketPair(t *testing.T) (a, b int) {
	t.Helper()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(unix.Close(fds[0]), unix.Close(fds[1]))) })
	return fds[0], fds[1]
}

// held returns a buffer that is on the heap, and alive until the test ends.
func held(t *testing.T, text string) []byte {
	buf := []byte(text)
	t.Cleanup(func() { clear(buf) })
	return buf
}

// take returns the next n completions.
func take(t *testing.T, r *Ring, n int) (got []Completion) {
	t.Helper()
	testenv.Eventually(t, "the entries have completed", func() bool {
		_, err := r.Exchange(func(c Completion) { got = append(got, c) })
		check(t, err)
		return len(got) >= n
	})
	if len(got) > n {
		t.Fatalf("got %d completions, want %d", len(got), n)
	}
	return got
}

func wantResult(t *testing.T, r *Ring, e Entry, want int32) {
	t.Helper()
	r.Push(7, e)
	if got := take(t, r, 1)[0]; got.ID != 7 || got.result != want {
		t.Fatalf("operation %d gave %+v, want the result %d", e.opcode, got, want)
	}
}

func TestLayoutsAreTheKernels(t *testing.T) {
	var e Entry
	var p params
	got := []uintptr{
		unsafe.Sizeof(e), unsafe.Offsetof(e.offset), unsafe.Offsetof(e.opFlags), unsafe.Offsetof(e.id),
		unsafe.Sizeof(Completion{}), unsafe.Sizeof(p), unsafe.Offsetof(p.features), unsafe.Offsetof(p.sq), unsafe.Offsetof(p.cq),
	}
	if want := []uintptr{64, 8, 28, 32, 16, 120, 20, 40, 80}; !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestFileEntriesMakeTheirCalls(t *testing.T) {
	r := newRing(t, 4)
	fd, err := unix.MemfdCreate("test", unix.MFD_CLOEXEC)
	check(t, err)
	defer unix.Close(fd)
	const far = 5 << 30
	wantResult(t, r, Write(fd, held(t, "ab"), far), 2)
	wantResult(t, r, Write(fd, held(t, "cde"), far+2).OnWorker(), 3)
	buf := held(t, "......")
	wantResult(t, r, Read(fd, buf, far+1), 4)
	if string(buf) != "bcde.." {
		t.Fatalf("read %q", buf)
	}
}

func TestSocketEntriesMakeTheirCalls(t *testing.T) {
	r := newRing(t, 4)
	a, b := socketPair(t)
	wantResult(t, r, Receive(b, held(t, ".")), -int32(unix.EAGAIN))
	wantResult(t, r, Send(a, held(t, "abcde")), 5)
	buf := held(t, "......")
	wantResult(t, r, Receive(b, buf), 5)
	if string(buf) != "abcde." {
		t.Fatalf("received %q", buf)
	}
	check(t, unix.Shutdown(b, unix.SHUT_RD))
	wantResult(t, r, Send(a, buf), -int32(unix.EPIPE))
}

func TestAFullRingKeepsEntriesInOrder(t *testing.T) {
	r := newRing(t, 2)
	const entries = 1000
	for id := range uint64(entries) {
		r.Push(id, Entry{}) // does nothing
	}
	var next uint64
	n, err := r.Exchange(func(c Completion) {
		if c.ID != next {
			t.Fatalf("got entry %d, want %d", c.ID, next)
		}
		next++
	})
	if n != entries || err != nil || r.Queued() != 0 {
		t.Fatalf("one exchange completed %d (%v) and left %d", n, err, r.Queued())
	}
}

func TestAMalformedEntryDoesNotHoldUpTheRest(t *testing.T) {
	r := newRing(t, 4)
	r.Push(1, Entry{opcode: 255})
	r.Push(2, Entry{})
	if n, err := r.Exchange(func(Completion) {}); n != 2 || err != nil {
		t.Fatalf("one exchange completed %d (%v), want 2", n, err)
	}
}

func TestCompletionsThatOverflowAreAllTaken(t *testing.T) {
	r := newRing(t, 1)
	a, b := socketPair(t)
	const reads = 10 * completionsPerEntry
	for id := range uint64(reads) {
		r.Push(id, Read(a, held(t, "."), 0))
	}
	take(t, r, 0)
	_, err := unix.Write(b, make([]byte, reads))
	check(t, err)
	testenv.Eventually(t, "the queue has overflowed", func() bool { return r.flags.Load()&flagOverflow != 0 })
	seen := make(map[uint64]bool)
	for _, c := range take(t, r, reads) {
		seen[c.ID] = true
	}
	if len(seen) != reads {
		t.Fatalf("%d different entries completed, want %d", len(seen), reads)
	}
}

func TestAnIdleExchangeMakesNoSystemCall(t *testing.T) {
	r := newRing(t, 4)
	defer func(fd int) { r.fd = fd }(r.fd)
	r.fd = -1 // Any call would fail.
	take(t, r, 0)
	r.Push(1, Entry{})
	if _, err := r.Exchange(func(Completion) {}); !errors.Is(err, unix.EBADF) {
		t.Fatalf("an exchange with an entry gave %v, want %v", err, unix.EBADF)
	}
}

func TestADroppedCompletionIsAnError(t *testing.T) {
	r := newRing(t, 4)
	r.dropped.Store(1)
	if _, err := r.Exchange(func(Completion) {}); err != errDropped {
		t.Fatalf("got %v, want %v", err, errDropped)
	}
}

func TestAQueuesCountersMayWrap(t *testing.T) {
	q := queue[int]{new(atomic.Uint32), new(atomic.Uint32), make([]int, 2)}
	const start = 1<<32 - 1
	q.head.Store(start)
	q.tail.Store(start)
	if !q.put(new(1)) || !q.put(new(2)) || q.put(new(3)) || *q.at(start) != 1 || *q.at(0) != 2 {
		t.Fatalf("the queue holds %v, and says that is %d", q.slots, q.len())
	}
}

func TestAKernelThatLacksAFeatureIsRefused(t *testing.T) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	check(t, err)
	if _, err := open(fd, &params{features: requiredFeatures >> 1}); !errors.Is(err, errTooOld) {
		t.Errorf("got %v, want %v", err, errTooOld)
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != unix.EBADF {
		t.Errorf("the descriptor was left open (%v)", err)
	}
}

func TestTheRingIsClosedOnExec(t *testing.T) {
	if flags, err := unix.FcntlInt(uintptr(newRing(t, 1).fd), unix.F_GETFD, 0); flags&unix.FD_CLOEXEC == 0 || err != nil {
		t.Fatalf("got the flags %#x, %v", flags, err)
	}
}

func TestAwaitNeverSleepsOnEntriesThatItHasNotSubmitted(t *testing.T) {
	r := newRing(t, 1)
	a, b := socketPair(t)
	// The first waits for the second, which does not fit in the queue.
	r.Push(1, Read(a, held(t, "."), 0))
	r.Push(2, Write(b, held(t, "x"), 0))
	unstick := time.AfterFunc(testenv.Patience, func() { _ = unix.Shutdown(b, unix.SHUT_WR) })
	check(t, r.Await())
	if !unstick.Stop() {
		t.Error("it slept")
	}
	take(t, r, 2)
}

func TestRingThatHasFailedSubmitsNothingMore(t *testing.T) {
	r := newRing(t, 4)
	from, to := socketPair(t)
	data, fd := held(t, "x"), r.fd
	for _, r.fd = range []int{-1, fd} {
		r.Push(0, Send(from, data))
		_, err := r.Exchange(func(Completion) {})
		if !errors.Is(err, unix.EBADF) {
			t.Errorf("got %v, want the first failure", err)
		}
	}
	if n, _, err := unix.Recvfrom(to, make([]byte, 2), unix.MSG_DONTWAIT); !errors.Is(err, unix.EAGAIN) {
		t.Errorf("the peer got %d bytes and %v, want none", n, err)
	}
}
