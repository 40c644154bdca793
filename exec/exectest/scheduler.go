package exectest

import (
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A ManualScheduler is an [exec.TimedScheduler] that runs work only when told
// to, first in first out, on the goroutine that tells it. Its clock is virtual,
// and starts at midnight UTC on 1 January 2000.
//
// Its senders complete there on every channel, never inside Start, and
// advertise so. Each reads its stop token when its turn comes, and completes
// stopped if that is set. A timed one joins the queue when it is due, in order
// of deadline and then of Start, or as soon as stop is requested.
//
// The zero value is ready. It is safe for concurrent use, but only one goroutine
// at a time should run its work.
type ManualScheduler struct {
	running atomic.Int32

	mu      sync.Mutex
	elapsed time.Duration
	ready   []*turn
	timers  []*turn // by deadline, then by Start
}

var (
	_     exec.TimedScheduler = (*ManualScheduler)(nil)
	epoch                     = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)
)

// Env returns an environment that has s as its scheduler.
func (s *ManualScheduler) Env() env.Env { return exec.WithScheduler(env.Env{}, s) }

// Schedule implements [exec.Scheduler].
func (s *ManualScheduler) Schedule() exec.Sender[exec.Unit] { return s.ScheduleAfter(0) }

// ScheduleAt implements [exec.TimedScheduler].
func (s *ManualScheduler) ScheduleAt(at time.Time) exec.Sender[exec.Unit] {
	return &turnSender{s, func(time.Time) time.Time { return at }}
}

// ScheduleAfter implements [exec.TimedScheduler].
func (s *ManualScheduler) ScheduleAfter(d time.Duration) exec.Sender[exec.Unit] {
	return &turnSender{s, func(now time.Time) time.Time { return now.Add(d) }}
}

// Now returns the virtual time.
func (s *ManualScheduler) Now() time.Time { return epoch.Add(s.Elapsed()) }

// Elapsed returns how far the clock has been moved.
func (s *ManualScheduler) Elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.elapsed
}

// Running reports whether s is in the middle of running an item.
func (s *ManualScheduler) Running() bool { return s.running.Load() > 0 }

// Pending returns how many operations are queued or waiting for their time.
func (s *ManualScheduler) Pending() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.ready) + len(s.timers)
}

// RunOne runs the item at the head of the queue, and reports whether there was
// one. The clock stands still.
func (s *ManualScheduler) RunOne() bool {
	s.mu.Lock()
	if len(s.ready) == 0 {
		s.mu.Unlock()
		return false
	}
	op := s.ready[0]
	s.ready[0], s.ready = nil, s.ready[1:]
	s.mu.Unlock()

	s.running.Add(1)
	defer s.running.Add(-1)
	op.run()
	return true
}

// RunReady runs items until the queue is empty, and returns how many. The clock
// stands still.
func (s *ManualScheduler) RunReady() (n int) {
	for s.RunOne() {
		n++
	}
	return n
}

// Advance moves the clock on by d, and returns how many items it ran. It halts
// at each deadline on the way, and runs what is ready there.
func (s *ManualScheduler) Advance(d time.Duration) int {
	end := s.Now().Add(d)
	n := s.RunReady()
	for s.tick(&end) {
		n += s.RunReady()
	}
	return n
}

// Run runs items until none is pending, and returns how many. Whenever the
// queue is empty, it moves the clock to the next deadline.
func (s *ManualScheduler) Run() int {
	n := s.RunReady()
	for s.tick(nil) {
		n += s.RunReady()
	}
	return n
}

// tick moves the clock to the next deadline or to end, whichever is first, and
// reports whether that made anything ready. end may be nil.
func (s *ManualScheduler) tick(end *time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.timers) > 0 && (end == nil || s.timers[0].deadline.Before(*end)) {
		end = &s.timers[0].deadline
	}
	if end == nil {
		return false
	}
	s.elapsed = max(s.elapsed, end.Sub(epoch))
	due := s.timersDueBy(*end)
	s.ready = append(s.ready, s.timers[:due]...)
	clear(s.timers[:due])
	s.timers = s.timers[due:]
	return due > 0
}

func (s *ManualScheduler) timersDueBy(t time.Time) int {
	return sort.Search(len(s.timers), func(i int) bool { return s.timers[i].deadline.After(t) })
}

type turnSender struct {
	scheduler *ManualScheduler
	deadline  func(now time.Time) time.Time
}

func (s *turnSender) Attributes() exec.Attributes {
	return exec.Attributes{OnValue: s.scheduler, OnError: s.scheduler, OnStopped: s.scheduler}
}

func (s *turnSender) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	op := &turn{sender: s}
	op.Claim(r)
	return op
}

// A turn is an operation of a ManualScheduler. It is never reused, so a late
// stop callback finds nothing to cancel.
type turn struct {
	exec.Slot[exec.Unit]
	sender   *turnSender
	deadline time.Time
	token    env.StopToken
	callback env.StopCallback
}

func (op *turn) Start() {
	op.Begin()
	s := op.sender.scheduler
	now := s.Now()
	op.token, op.deadline = op.Env().StopToken(), op.sender.deadline(now)
	if op.deadline.After(now) {
		op.callback.Register(op.token, op)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if op.deadline.After(epoch.Add(s.elapsed)) && !op.token.StopRequested() {
		s.timers = slices.Insert(s.timers, s.timersDueBy(op.deadline), op)
	} else {
		s.ready = append(s.ready, op)
	}
}

func (op *turn) HandleStop() {
	s := op.sender.scheduler
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.timers, op); i >= 0 {
		s.timers = slices.Delete(s.timers, i, i+1)
		s.ready = append(s.ready, op)
	}
}

func (op *turn) run() {
	op.callback.Unregister()
	if op.token.StopRequested() {
		op.SetStopped()
	} else {
		op.SetValue(exec.Unit{})
	}
}
