package loop

import (
	"math"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/stackmark"
)

// pollTurns is how often Poll refills the ready queue before it returns, so
// that work which reschedules itself forever cannot make it block.
const pollTurns = 1024

// never is the done of a driving call that waits for no one completion.
var never bool

// Run completes work until none is outstanding.
func (l *Loop) Run() (int, error) { return l.drive(math.MaxInt, true) }

// RunOne is like Run, but returns after one completion.
func (l *Loop) RunOne() (int, error) { return l.drive(1, true) }

// Poll completes the work that is ready, without sleeping.
func (l *Loop) Poll() (int, error) { return l.drive(math.MaxInt, false) }

// PollOne is like Poll, but returns after one completion.
func (l *Loop) PollOne() (int, error) { return l.drive(1, false) }

func (l *Loop) drive(limit int, maySleep bool) (int, error) {
	if err := l.Enter(); err != nil {
		return 0, err
	}
	defer func() { l.Leave(l.Idle()) }()
	return l.consume(limit, maySleep, &never)
}

// Enter makes the caller l's consumer, until Leave.
func (l *Loop) Enter() error {
	err := l.EnterUnexposed()
	if err == nil {
		l.Expose()
	}
	return err
}

// EnterUnexposed is Enter for a loop whose scheduler no one has yet. See [Loop.Expose].
func (l *Loop) EnterUnexposed() error {
	if !l.consuming.CompareAndSwap(false, true) {
		return ErrRunning
	}
	if l.inbox.isClosed() {
		l.consuming.Store(false)
		return ErrClosed
	}
	if l.watch != nil {
		l.watch.Begin()
	}
	return nil
}

// Leave gives up the consumer's role. rest is passed on to the [Guest].
func (l *Loop) Leave(rest bool) {
	if l.guest != nil {
		l.guest.ConsumerLeft(rest)
	}
	if l.watch != nil {
		l.watch.End()
	}
	if l.exposure.Item != nil {
		l.setExposed(nil, -1)
	}
	l.recycleHops()
	l.publish()
	l.consuming.Store(false)
}

// RunUntil completes work until a completion has set *done. Consumer only.
func (l *Loop) RunUntil(done *bool) error {
	l.Hold()
	defer l.Unhold()
	_, err := l.consume(math.MaxInt, true, done)
	return err
}

// consume goes on after a completion has ended the goroutine, from a deferred call.
func (l *Loop) consume(limit int, maySleep bool, done *bool) (completed int, err error) {
	returned := false
	if limit == math.MaxInt && maySleep {
		l.until = done
	}
	defer func() {
		l.until = nil
		l.pace.rest()
		if !returned && limit > 1 && fault.Exiting() {
			_, err := l.consume(limit, maySleep, done)
			fault.Log(err)
		}
	}()
	stackmark.Run(l.mark, func() { completed, err = l.takeTurns(limit, maySleep, done) })
	returned = true
	return completed, err
}

// takeTurns runs, in each turn, the nodes that were ready when it began. What those
// post waits for the next, so no source starves another.
func (l *Loop) takeTurns(limit int, maySleep bool, done *bool) (_ int, err error) {
	before := l.completions
	for turns := 0; ; {
		if n := l.handoffs.pop(); n != nil {
			n.Runner.Run()
			continue
		}
		if int(l.completions-before) == limit || *done {
			break
		}
		if n := l.ready.pop(); n != nil {
			l.pace.budget--
			if l.watch != nil {
				l.watch.Step()
			}
			if n.Runner.Run() {
				l.completions++
			}
			continue
		}
		l.recycleHops()
		turns++
		if !maySleep && turns > pollTurns {
			break
		}
		l.refill()
		if !l.ready.empty() && l.pace.budget > 0 {
			continue
		}
		err = l.gather(maySleep)
		if err != nil || l.ready.empty() {
			break
		}
	}
	return int(l.completions - before), err
}

// gather adds due timers and finished I/O to the ready queue. If that leaves
// it empty and maySleep is set, it sleeps until there is work or none is left.
func (l *Loop) gather(maySleep bool) error {
	now := l.now()
	if l.pace.lap(now) {
		l.driver.Yield()
	}
	l.expireTimers(now)
	l.cancelCalls()
	l.publish()
	if l.watch != nil {
		l.watch.Sleep()
	}
	if !l.ready.empty() || !maySleep {
		if l.pending.Empty() {
			return nil
		}
		return l.driver.Wait(0)
	}
	for mayFindIO := !l.pending.Empty(); l.ready.empty() && !l.Idle(); mayFindIO = false {
		if err := l.sleep(now, mayFindIO); err != nil {
			return err
		}
		woke := l.now()
		l.pace.slept(now, woke)
		now = woke
		l.refill()
		l.expireTimers(now)
		l.cancelCalls()
		l.check.queueIfDue(now)
	}
	return nil
}

// sleep waits in the driver, unless there turns out to be something to do.
func (l *Loop) sleep(now int64, mayFindIO bool) (err error) {
	if !l.inbox.trySleep() {
		return nil
	}
	// Whatever may end the sleep is read after the mark is set: see rouse.
	held := l.holds > 0
	if l.held.Load() != held {
		l.held.Store(held)
	}
	timeout := l.timers.beginSleep(now)
	if (timeout != driver.Forever || !l.Idle()) && !l.mustCancelCalls() {
		err = l.driver.Wait(l.pace.allow(l.check.limit(now, timeout), mayFindIO))
	}
	if !l.inbox.rouse() {
		l.wakesOwed++
	}
	return err
}
