package loop

import (
	"sync"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/epoch"
	"github.com/coio-go/senders/internal/where"
)

// ScheduleAt returns the sender of a wait until at.
func (l *Loop) ScheduleAt(at time.Time) exec.Sender[exec.Unit] { return &waitUntil{l, at} }

// ScheduleAfter returns the sender of a wait for d.
func (l *Loop) ScheduleAfter(d time.Duration) exec.Sender[exec.Unit] { return &waitFor{l, d} }

// A sender is usually made for each wait, so these are small, and their operations come
// from a pool.
type (
	waitUntil struct {
		loop *Loop
		at   time.Time
	}
	waitFor struct {
		loop  *Loop
		after time.Duration
	}
)

func (s *waitUntil) String() string { return "a wait until " + s.at.Format(time.RFC3339Nano) }
func (s *waitFor) String() string   { return "a wait of " + s.after.String() }

func (s *waitUntil) Attributes() exec.Attributes { return s.loop.attributes }
func (s *waitFor) Attributes() exec.Attributes   { return s.loop.attributes }

func (s *waitUntil) ValueScheduler(where.Query) exec.Scheduler { return s.loop.Scheduler() }
func (s *waitFor) ValueScheduler(where.Query) exec.Scheduler   { return s.loop.Scheduler() }

func (s *waitUntil) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	return spareWait().connect(s.loop, &s.at, 0, r)
}

func (s *waitFor) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	return spareWait().connect(s.loop, nil, s.after, r)
}

// A Sleep is the sender of one wait after another, never two at once. It keeps its operation.
type Sleep struct {
	waitFor
	spare *timedWait // or nil
}

// For readies s for a wait of d on l.
func (s *Sleep) For(l *Loop, d time.Duration) { s.loop, s.after = l, d }

// Connect implements [exec.Sender].
func (s *Sleep) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	op := s.spare
	if op == nil {
		op = &timedWait{owner: s}
	}
	s.spare = nil
	return op.connect(s.loop, nil, s.after, r)
}

var spareWaits = sync.Pool{New: func() any { return new(timedWait) }}

func spareWait() *timedWait { return spareWaits.Get().(*timedWait) }

func (op *timedWait) connect(l *Loop, at *time.Time, after time.Duration, r exec.Receiver[exec.Unit]) exec.Operation {
	op.Bind(r)
	op.at, op.after, op.handled = at, after, false
	op.timer.bind(l, op)
	return op
}

type timedWait struct {
	exec.Slot[exec.Unit]
	at    *time.Time // if nil, after applies
	after time.Duration
	owner *Sleep // nil for one from the pool

	timer    Timer
	callback env.StopCallback
	handled  bool // HandleStop has been and gone, as far as it matters; guarded as timer is
}

// deadline returns when the wait ends, and whether that was before it began.
func (op *timedWait) deadline() (deadline int64, past bool) {
	l := op.timer.loop
	if op.at == nil {
		return addSaturating(l.now(), int64(op.after)), op.after < 0
	}
	// Going by way of now keeps a time with no monotonic reading right after
	// the wall clock has been set.
	now := l.Now()
	left := op.at.Sub(now)
	return addSaturating(int64(now.Sub(epoch.Start)), int64(left)), left < 0
}

func (op *timedWait) Start() {
	op.Begin()
	set := &op.timer.loop.timers
	deadline, past := op.deadline()
	op.callback.Register(op.Env().StopToken(), op)
	set.mu.Lock()
	err := op.timer.arm(deadline, past, op.handled)
	set.mu.Unlock()
	if err != nil {
		op.Refuse(err)
	}
}

func (op *timedWait) HandleStop() {
	set := &op.timer.loop.timers
	set.mu.Lock()
	defer set.mu.Unlock()
	op.handled = true
	if set.queue.Remove(&op.timer.entry) {
		op.timer.postStopped()
	}
}

func (op *timedWait) Waiting() (env.Env, bool) { return op.Env(), true }
func (op *timedWait) Refuse(err error)         { op.release().SetError(err) }

func (op *timedWait) Run() bool {
	if op.timer.stopped {
		op.release().SetStopped()
	} else {
		op.release().SetValue(exec.Unit{})
	}
	return true
}

// release recycles op, unless HandleStop is still to come and would cancel its next wait.
func (op *timedWait) release() exec.Receiver[exec.Unit] {
	if !op.callback.Unregister() && !op.wasHandled() {
		return op.Retire()
	}
	r := op.Release()
	op.at, op.timer.loop = nil, nil
	if op.owner != nil {
		op.owner.spare = op
	} else {
		spareWaits.Put(op)
	}
	return r
}

func (op *timedWait) wasHandled() bool {
	set := &op.timer.loop.timers
	set.mu.Lock()
	defer set.mu.Unlock()
	return op.handled
}
