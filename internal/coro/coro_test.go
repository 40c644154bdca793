package coro_test

import (
	"context"
	"runtime"
	"runtime/pprof"
	"slices"
	"testing"

	"github.com/coio-go/senders/internal/coro"
	"github.com/coio-go/senders/internal/testing/testenv"
)

func TestBodyRunsOnlyWhileResumed(t *testing.T) {
	testenv.NoGoroutineLeak(t)
	for _, unlocked := range []bool{true, false} {
		var (
			c     coro.Coroutine
			trace []string
		)
		c.Init(func() {
			for running := true; running; running = c.Yield() {
				trace = append(trace, "body")
			}
			trace = append(trace, "end")
		})
		for range 2 {
			trace = append(trace, "resume")
			c.Resume(unlocked)
		}
		c.Stop(unlocked)
		if c.Exited() || !slices.Equal(trace, []string{"resume", "body", "resume", "body", "end"}) {
			t.Errorf("got %v", trace)
		}
	}
}

func TestGoexitEndsTheBodyAndNotItsResumer(t *testing.T) {
	testenv.NoGoroutineLeak(t)
	var c coro.Coroutine
	deferred := false
	c.Init(func() {
		defer func() { deferred = true }()
		runtime.Goexit()
	})
	c.Resume(true)
	if !c.Exited() || !deferred {
		t.Errorf("exited: %v, deferred call ran: %v", c.Exited(), deferred)
	}
	c.Stop(true)
}

func TestResumersMayDifferInTheirThreadLock(t *testing.T) {
	var c coro.Coroutine
	resumes := 0
	c.Init(func() {
		for running := true; running; running = c.Yield() {
			resumes++
		}
	})
	for range 2 {
		runtime.LockOSThread()
		locked := coro.ThreadLocked()
		c.Resume(false)
		runtime.UnlockOSThread()
		if !locked || coro.ThreadLocked() {
			t.Fatal("ThreadLocked is wrong")
		}
		c.Resume(true)
	}
	c.Stop(true)
	if resumes != 4 {
		t.Errorf("resumed %d times", resumes)
	}
}

func TestALabelIsNotTakenForAThreadLock(t *testing.T) {
	pprof.Do(t.Context(), pprof.Labels("job", "locked to thread"), func(context.Context) {
		if coro.ThreadLocked() {
			t.Error("the goroutine counts as locked")
		}
	})
}
