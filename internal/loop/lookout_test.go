package loop

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

func newTimeLoop() *Loop {
	l := new(Loop)
	l.Init(new(driver.Sleeper), exec.InlineScheduler{}, env.DefaultAllocator())
	return l
}

func TestLookoutTellsNoOneOfALoopThatSleeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTimeLoop()
		l.WorkStarted()
		go func() { _, _ = l.Run() }()
		var b Blocker
		b.Init()
		l.NudgeIfStuck(&b.listing, &b)
		time.Sleep(10 * Patience)
		if len(b.wake) > 0 || l.lookout.period.Load() != 2 {
			t.Errorf("%d signals in %d periods, want none in 2", len(b.wake), l.lookout.period.Load())
		}
		l.WorkFinished()
	})
}

func TestOnlyTheBlockerThatHoldsALoopUpGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newTimeLoop()
		var culprit, bystander Blocker
		culprit.Init()
		bystander.Init()
		answer := make(chan bool, 1)
		go func() { answer <- bystander.Wait(l) }()
		l.Post(&Node{Runner: runFunc(func() {
			if culprit.Wait(l) {
				t.Error("Wait reported an Unblock that never came")
			}
		})})
		if _, err := l.Run(); err != nil {
			t.Error(err)
		}
		time.Sleep(10 * Patience)
		bystander.Unblock()
		if !<-answer {
			t.Error("a goroutine that held nothing up gave up")
		}
	})
}
