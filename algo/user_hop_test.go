package algo_test

import (
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

// A ticketScheduler is a user's, whose hops and waits are takers: each takes a ticket.
type ticketScheduler struct{ tickets *asyncsync.Queue[exec.Unit] }

func newTicketScheduler() ticketScheduler { return ticketScheduler{asyncsync.NewQueue[exec.Unit](1)} }

func (s ticketScheduler) Schedule() exec.Sender[exec.Unit]                   { return s.tickets.Pop() }
func (s ticketScheduler) ScheduleAfter(time.Duration) exec.Sender[exec.Unit] { return s.Schedule() }
func (s ticketScheduler) ScheduleAt(time.Time) exec.Sender[exec.Unit]        { return s.Schedule() }
func (ticketScheduler) Now() time.Time                                       { return time.Time{} }
func (ticketScheduler) Parallelism() int                                     { return 1 }

func (s ticketScheduler) admit()       { start(s.tickets.Push(exec.Unit{})) }
func (s ticketScheduler) env() env.Env { return exec.WithScheduler(env.Env{}, s) }

func TestHopAfterAWinDoesNotReopenTheRace(t *testing.T) {
	sch, first, second := newTicketScheduler(), queueOf(1), queueOf(2)
	r := start(algo.WhenAny(algo.ContinuesOn(first.Pop(), sch), second.Pop()))
	sch.admit()
	wantValue(t, r, 1)
	if second.Len() != 1 {
		t.Error("the loser has taken its item")
	}
}

func TestBulkHopLeavesTheItemToBePutBack(t *testing.T) {
	sch, q := newTicketScheduler(), queueOf(1)
	sch.admit()
	r := exectest.Start(algo.WhenAll(algo.Bulk(q.Pop(), 1, func(int, int) {}), algo.JustError[int](errBoom)), sch.env())
	wantError(t, r, errBoom)
	if q.Len() != 1 {
		t.Error("the item was not put back")
	}
}

func TestHopOrWaitBeforeTheWorkWinsNoRace(t *testing.T) {
	for name, build := range map[string]func(ticketScheduler, exec.Sender[int]) exec.Sender[int]{
		"StartsOn": func(sch ticketScheduler, s exec.Sender[int]) exec.Sender[int] { return algo.StartsOn(sch, s) },
		"Retry": func(_ ticketScheduler, s exec.Sender[int]) exec.Sender[int] {
			next := algo.JustError[int](errBoom)
			return algo.Retry(algo.Defer(func() (attempt exec.Sender[int]) {
				attempt, next = next, s
				return attempt
			}), algo.RetryPolicy{Attempts: 2, Delay: time.Second})
		},
		"Hedge": func(_ ticketScheduler, s exec.Sender[int]) exec.Sender[int] { return algo.Hedge(s, time.Second, 2) },
	} {
		t.Run(name, func(t *testing.T) {
			sch, other := newTicketScheduler(), asyncsync.NewQueue[int](1)
			r := exectest.Start(algo.WhenAny(build(sch, new(exectest.ManualSender[int])), other.Pop()), sch.env())
			sch.admit()
			start(other.Push(2))
			wantValue(t, r, 2)
		})
	}
}
