package epoll

import (
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/epoch"
)

func TestTimeGivenToOtherGoroutinesCountsTowardsTheTimeout(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	p, err := newSleeper()
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()

	const timeout = time.Millisecond
	for range 20 { // Now and then the scheduler resumes the caller of Gosched first.
		done := make(chan struct{})
		go func() {
			defer close(done)
			for began := time.Now(); time.Since(began) <= timeout; {
				continue
			}
		}()
		p.givesWay, p.timerAt = 1, 0
		_, err := p.park(timeout, true, make([]unix.EpollEvent, 1))
		<-done
		if err != nil {
			t.Fatal(err)
		} else if p.timerAt == 0 {
			return
		}
	}
	t.Error("park set a timer after its timeout had passed")
}

func TestOnlyBriefSleepsThatNoGoroutineEndsLeadToBlocking(t *testing.T) {
	s, err := newSleeper()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	room := make([]unix.EpollEvent, 4)
	for name, end := range map[string]func(){"Wake": s.Wake, "nothing": func() {}} {
		for range briefSleepsToBlock {
			s.givesWay = 0
			s.noteSleep(time.Since(epoch.Start) + time.Hour) // as brief as can be
		}
		if !s.inKernel.Load() {
			t.Fatal("brief sleeps did not lead to blocking")
		}
		end()
		for s.inKernel.Load() { // An earlier timer may cut one sleep short.
			if _, err := s.sleep(driver.Forever, true, room); err != nil {
				t.Fatal(err)
			}
		}
		if woken := s.givesWay > 0; woken != (name == "Wake") || blockers.Load() != 0 {
			t.Errorf("after %s: woken is %v, and %d loops count as blocking", name, woken, blockers.Load())
		}
	}
}
