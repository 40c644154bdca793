package asyncsync_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/exec"
)

func TestAStaleGuardUnlocksNothing(t *testing.T) {
	var mu asyncsync.Mutex
	stale, _ := mu.TryLock()
	stale.Unlock()
	stale.Unlock()
	holder, next, last := start(mu.Lock()), start(mu.Lock()), start(mu.Lock())
	stale.Unlock()
	asyncsync.Guard{}.Unlock()
	wantStates(t, "vpp", holder, next, last)

	holder.Wait().Value.Unlock()
	holder.Wait().Value.Discard()
	wantStates(t, "vvp", holder, next, last)
}

func TestAStalePermitReleasesNothing(t *testing.T) {
	sem := asyncsync.NewSemaphore(2)
	stale, _ := sem.TryAcquire()
	stale.Release()
	stale.Release()
	a, b, c, d := start(sem.Acquire()), start(sem.Acquire()), start(sem.Acquire()), start(sem.Acquire())
	stale.Release()
	asyncsync.Permit{}.Release()
	wantStates(t, "vvpp", a, b, c, d)

	b.Wait().Value.Release()
	b.Wait().Value.Discard()
	wantStates(t, "vvvp", a, b, c, d)
}

func TestASemaphoreRegainsExactlyItsPermits(t *testing.T) {
	sem := asyncsync.NewSemaphore(5)
	for range 3 {
		var held []asyncsync.Permit
		for p, ok := sem.TryAcquire(); ok; p, ok = sem.TryAcquire() {
			held = append(held, p)
		}
		if len(held) != 5 {
			t.Fatalf("got %d permits, want 5", len(held))
		}
		exec.Discard(held)
	}
}

func TestHugeLimitsCostNothingUpFront(t *testing.T) {
	if _, ok := asyncsync.NewSemaphore(math.MaxInt).TryAcquire(); !ok {
		t.Error("no permit")
	}
	if err := asyncsync.NewQueue[[1024]byte](math.MaxInt).TryPush([1024]byte{}); err != nil {
		t.Error(err)
	}
}

func TestDroppedGuardsAndPermitsAreGivenBack(t *testing.T) {
	var mu asyncsync.Mutex
	sem := asyncsync.NewSemaphore(1)
	wantStates(t, "s", start(algo.WhenAll3(mu.Lock(), sem.Acquire(), algo.JustStopped[int]())))
	_, unlocked := mu.TryLock()
	_, released := sem.TryAcquire()
	if !unlocked || !released {
		t.Errorf("unlocked: %t, released: %t", unlocked, released)
	}
}

func TestALatchOpensAtZeroAndStaysOpen(t *testing.T) {
	latch := asyncsync.NewLatch(2)
	a, b := start(latch.Wait()), start(latch.Wait())
	latch.CountDown()
	wantStates(t, "pp", a, b)
	if got := latch.Count(); got != 1 {
		t.Errorf("Count = %d, want 1", got)
	}
	latch.CountDown()
	wantPanic(t, "no further than zero", latch.CountDown)
	wantStates(t, "vvvv", a, b, start(latch.Wait()), start(new(asyncsync.Latch).Wait()))
}

func TestAnEventEndsTheWaitsThatItFindsEvenIfReset(t *testing.T) {
	var event asyncsync.Event
	resetter := start(algo.Then(event.Wait(), func(u exec.Unit) exec.Unit { event.Reset(); return u }))
	earlier := start(event.Wait())
	event.Set()
	later := start(event.Wait())
	wantStates(t, "vvp", resetter, earlier, later)
	wasSet := event.IsSet()
	event.Set()
	wantStates(t, "vv", later, start(event.Wait()))
	if wasSet || !event.IsSet() {
		t.Errorf("IsSet is %t after Reset and %t after Set", wasSet, event.IsSet())
	}
}

func TestNegativeSizesPanic(t *testing.T) {
	wantPanic(t, "negative", func() { asyncsync.NewSemaphore(-1) })
	wantPanic(t, "negative", func() { asyncsync.NewLatch(-1) })
	wantPanic(t, "negative", func() { asyncsync.NewQueue[int](-1) })
}

func wantPanic(t *testing.T, text string, f func()) {
	t.Helper()
	defer func() {
		t.Helper()
		if got := fmt.Sprint(recover()); !strings.Contains(got, text) {
			t.Errorf("got the panic %s, want one about %q", got, text)
		}
	}()
	f()
}
