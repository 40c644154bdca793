// Package loop is the core that every execution context shares: the queue,
// timers, work count and stop request, over a [driver.Driver].
//
// Any goroutine may start an operation. One at a time, the consumer, completes
// them. A method that only the consumer may call says so.
package loop

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/list"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/lockfree/sync"
	"github.com/coio-go/senders/internal/root"
	"github.com/coio-go/senders/internal/stackmark"
	"github.com/coio-go/senders/internal/stall"
)

// The errors that package backend exports.
var (
	ErrClosed          = errors.New("backend: context is closed")
	ErrRunning         = errors.New("backend: context already has a consumer")
	ErrWorkOutstanding = errors.New("backend: context has work outstanding")
)

// A Guest keeps state on a loop from one completion to the next. Package task
// keeps its coroutines so.
type Guest interface {
	// ConsumerLeft is called at the end of each driving call. With rest set,
	// the guest must let go of everything that is not in use.
	ConsumerLeft(rest bool)
}

// A Loop is the state of one execution context.
//
// Work is outstanding while a node is queued, a timer is armed, or guards or
// holds is above zero. Counting a node by its presence saves each hop two
// atomic operations.
type Loop struct {
	// Set by Init.
	driver     driver.Driver
	io         driver.IO    // nil if the driver has none
	clock      driver.Clock // nil for the real one
	attributes exec.Attributes
	env        env.Env
	group      []exec.Scheduler
	mark       stackmark.Mark
	root       *root.Root   // nil unless the loop lives for one call
	watch      *stall.Watch // nil unless stalls are reported

	timers    timerSet
	guards    atomic.Int64 // WorkStarted less WorkFinished, plus onePolledCall for each of those
	wakesMade atomic.Uint32
	held      atomic.Bool // the consumer had holds when it last went to sleep
	stop      env.StopSource
	afterStop stopBudget
	published published
	lookout   lookout
	lifetime  sync.RWMutex // keeps Close from the driver while a handle is attached
	consuming atomic.Bool  // passes the fields below from consumer to consumer

	until          *bool // ends the driving call; nil if a count of completions or turns may
	handoffs       queue // what the running node has left to do
	ready          queue
	posted         queue            // for the next turn, ahead of the inbox
	pending        list.List[*Call] // those that the driver has
	pendingCount   int
	callsCancelled bool   // for the loop's stop request
	holds          int    // Hold less Unhold
	wakesOwed      uint32 // sleeps that a producer ended
	spentHops      *hop
	completions    uint64
	pace           pace
	guest          Guest
	exposure       list.Link[*Loop]
	check          deadlockCheck

	// Producers contend for the inbox, so it has a cache line to itself.
	_     [64]byte
	inbox inbox
	_     [56]byte

	// loneHop spares a chain of hops the pool, which each turn would visit twice.
	loneHop hop
}

// Init prepares l. Its senders advertise sch and allocator.
func (l *Loop) Init(d driver.Driver, sch exec.Scheduler, allocator env.Allocator) {
	l.driver, l.mark = d, stackmark.New()
	l.io, _ = d.(driver.IO)
	l.clock, _ = d.(driver.Clock)
	l.attributes = exec.Attributes{OnValue: sch, OnError: sch, OnStopped: sch, Allocator: allocator}
	l.env = exec.WithScheduler(env.Env{}, sch)
	l.pace.budget = firstStride
	l.loneHop.loop, l.loneHop.node.Runner = l, &l.loneHop
}

// Attributes returns what each of l's senders advertises.
func (l *Loop) Attributes() exec.Attributes { return l.attributes }

// Scheduler returns l's scheduler.
func (l *Loop) Scheduler() exec.Scheduler { return l.attributes.OnValue }

// Group returns the schedulers of the loops that l shares its work with, its own
// among them.
func (l *Loop) Group() []exec.Scheduler {
	if l.group == nil {
		return []exec.Scheduler{l.Scheduler()}
	}
	return l.group
}

// SetGroup sets what Group returns, before l is shared.
func (l *Loop) SetGroup(group []exec.Scheduler) { l.group = group }

// Env returns an environment with l's scheduler and allocator.
func (l *Loop) Env() env.Env { return l.env }

// Guest returns what SetGuest stored. Consumer only.
func (l *Loop) Guest() Guest { return l.guest }

// SetGuest stores g. Consumer only.
func (l *Loop) SetGuest(g Guest) { l.guest = g }

// Post queues n for the consumer, and reports false if l is closed.
func (l *Loop) Post(n *Node) bool {
	pushed, mustWake := l.inbox.push(n)
	if mustWake {
		l.wake()
	}
	return pushed
}

// PostOwn is a cheaper Post. Consumer only, and the caller must count as work.
func (l *Loop) PostOwn(n *Node) {
	l.inbox.moveTo(&l.posted)
	l.posted.push(n)
}

// refill adds all that has been posted to the ready queue. Consumer only.
func (l *Loop) refill() {
	if !l.posted.empty() {
		l.ready.splice(l.posted.head, l.posted.tail, l.posted.length)
		l.posted = queue{}
	}
	l.inbox.moveTo(&l.ready)
}

// HandOff has n run as soon as the running node returns, as part of the same
// completion. Consumer only, and the caller must count as work.
func (l *Loop) HandOff(n *Node) { l.handoffs.push(n) }

// rouse makes a sleeping consumer look again at state that the caller has just
// changed. The consumer marks itself asleep and then reads that state, so
// either it sees the change or the caller sees the mark.
func (l *Loop) rouse() {
	if l.inbox.rouse() {
		l.wake()
	}
}

func (l *Loop) wake() {
	l.driver.Wake()
	l.wakesMade.Add(1)
}

// awaitWakers returns once no producer is in the driver's Wake or about to
// be. The consumer can be done sooner than the producer that woke it, whose
// write must not reach a closed descriptor.
func (l *Loop) awaitWakers() {
	for l.wakesMade.Load() != l.wakesOwed {
		sync.Spin()
	}
}

// WorkStarted adds one to the outstanding work.
func (l *Loop) WorkStarted() { l.guards.Add(1) }

// WorkFinished balances one WorkStarted.
func (l *Loop) WorkFinished() {
	left := l.guards.Add(-1)
	if int32(left) < 0 {
		l.guards.Add(1)
		panic("backend: broken rule: each WorkFinished balances one WorkStarted")
	}
	l.rouseIfLast(left)
}

// rouseIfLast spares a consumer with holds, which would wake only to sleep again.
func (l *Loop) rouseIfLast(guardsLeft int64) {
	if guardsLeft == 0 && !l.held.Load() {
		l.rouse()
	}
}

// Hold is a cheaper WorkStarted. Consumer only.
func (l *Loop) Hold() { l.holds++ }

// Unhold balances one Hold. Consumer only.
func (l *Loop) Unhold() { l.holds-- }

// Idle reports whether no work is outstanding. Consumer only.
func (l *Loop) Idle() bool {
	// A producer may replace a guard with a timer, or a timer with a node or a guard,
	// and adds the new before it removes the old. Reading the old kind before the new
	// therefore sees at least one, which is why guards is read twice.
	return l.holds == 0 && l.ready.empty() && l.posted.empty() && l.guards.Load() == 0 &&
		l.timers.count() == 0 && l.inbox.empty() && l.guards.Load() == 0
}

// RequestStop cancels every timed wait and I/O operation, now and from now on.
func (l *Loop) RequestStop() {
	if l.stop.RequestStop() {
		l.cancelTimers()
		l.rouse()
	}
}

// StopToken returns the token that RequestStop stops.
func (l *Loop) StopToken() env.StopToken { return l.stop.Token() }

// Closed reports whether Close has succeeded.
func (l *Loop) Closed() bool { return l.inbox.isClosed() }

// Close releases l, unless it has a consumer or work outstanding.
func (l *Loop) Close() error {
	err := l.Enter()
	if errors.Is(err, ErrClosed) {
		return nil
	} else if err != nil {
		return err
	}
	defer l.Leave(true)
	l.lifetime.Lock()
	defer l.lifetime.Unlock()
	if !l.Idle() || !l.timers.closeWith(&l.inbox) {
		return ErrWorkOutstanding
	}
	l.awaitWakers()
	return l.driver.Close()
}

// Recycle readies an idle loop over a [driver.Sleeper] for an unrelated user,
// who may be in another synctest bubble. Consumer only.
func (l *Loop) Recycle() {
	if l.guest != nil {
		l.guest.ConsumerLeft(true)
	}
	l.awaitWakers()
	l.pace = pace{budget: firstStride}
}
