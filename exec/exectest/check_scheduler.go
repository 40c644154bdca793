package exectest

import (
	"errors"
	"fmt"
	"time"

	"github.com/coio-go/senders/exec"
)

// shortWait is the delay of the timers that a check lets expire.
const shortWait = 200 * time.Microsecond

// CheckScheduler returns an error that names the first rule that sch breaks, or
// nil. It takes sch for [Options.Scheduler].
//
// sch must be comparable. Its sender must pass [CheckSender], send its value on
// sch, and advertise no other scheduler for it. If sch is an
// [exec.TimedScheduler], the same goes for its timed senders, which must also
// never send early, count a duration from each Start, and end when stopped.
func CheckScheduler(sch exec.Scheduler, o Options) error {
	if sch == nil {
		return errors.New("exectest: the scheduler is nil")
	}
	o.Scheduler = sch
	b := newBench(o)
	b.try("comparing with ==", func() {
		if same := sch; same != sch {
			b.broken(errors.New("a scheduler equals itself"))
		}
	})
	checkHop(b, "Schedule: ", sch.Schedule)
	if timed, ok := sch.(exec.TimedScheduler); ok {
		checkClock(b, timed)
	}
	return b.err()
}

// checkHop checks a sender that must send its value on the bench's scheduler.
func checkHop(b *bench, prefix string, build func() exec.Sender[exec.Unit]) {
	var s exec.Sender[exec.Unit]
	b.try(prefix+"arriving", func() {
		s = build()
		if sch, ok := exec.CompletionScheduler(s, exec.Value); ok && sch != b.Scheduler {
			b.broken(errors.New("a scheduler's sender advertises no other scheduler for its value"))
		}
		r := newRun[exec.Unit](b, exec.Attributes{OnValue: b.Scheduler})
		b.expect(r.connect(s).start(), exec.Value)
	})
	checkSender(b, prefix, s)
}

func (b *bench) expect(r *run[exec.Unit], want exec.Channel) {
	if !b.await(r.Done()) {
		return
	}
	if result := r.Wait(); result.Channel != want {
		b.fail(fmt.Errorf("it sent %s in place of %v", describe(result), want))
	}
}

func checkClock(b *bench, sch exec.TimedScheduler) {
	// notBefore runs s, which must not complete before due.
	notBefore := func(s exec.Sender[exec.Unit], due time.Time) {
		r := newRun[exec.Unit](b, exec.Attributes{})
		r.then = func() {
			if early := due.Sub(sch.Now()); early > 0 {
				b.broken(fmt.Errorf("a timer never sends early, but this one did by %v", early))
			}
		}
		b.expect(r.connect(s).start(), exec.Value)
	}
	// Long enough that an early timer is not hidden by the time that a run takes.
	const wait = 10 * shortWait

	checkHop(b, "ScheduleAfter: ", func() exec.Sender[exec.Unit] { return sch.ScheduleAfter(shortWait) })
	checkHop(b, "ScheduleAt: ", func() exec.Sender[exec.Unit] { return sch.ScheduleAt(sch.Now().Add(shortWait)) })
	b.try("ScheduleAt: waiting", func() {
		due := sch.Now().Add(wait)
		notBefore(sch.ScheduleAt(due), due)
	})
	b.try("ScheduleAfter: counting from each Start", func() {
		s := sch.ScheduleAfter(wait)
		notBefore(s, sch.Now().Add(wait))
		notBefore(s, sch.Now().Add(wait))
	})
	b.try("ScheduleAfter: stopping a long wait", func() {
		s := sch.ScheduleAfter(1000 * time.Hour)
		r := newRun[exec.Unit](b, exec.AttributesOf(s)).connect(s).start()
		b.settle()
		r.stop.RequestStop()
		b.expect(r, exec.Stopped)
	})
}
