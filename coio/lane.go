package coio

import (
	"cmp"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/task"
)

// A lane runs the blocking-style calls of one direction of an object, one at a
// time and under a deadline. Its methods take the calling task, or nil if the
// caller is an ordinary goroutine.
type lane struct {
	object   *object
	name     string // of the operation, for errors
	deadline deadline

	turn sync.Mutex
	// The rest is guarded by turn, and kept so that a call allocates nothing.
	transfer transfer
	relay    relay
	timedOut error
}

// enter takes the lane for a call, if that may begin. A task cannot queue for it,
// as that would hold up its loop.
func (l *lane) enter(t *task.Task) error {
	if t == nil {
		l.turn.Lock()
	} else if !l.turn.TryLock() {
		return l.object.fail(l.name, ErrBusy)
	}
	l.relay.vigil = l.object.vigil()
	err := l.admit(t)
	if err != nil {
		l.leave()
	}
	return err
}

func (l *lane) leave() {
	l.transfer.buf = nil
	l.turn.Unlock()
}

// admit returns the reason why no I/O may be tried now, if there is one.
func (l *lane) admit(t *task.Task) error {
	if err := l.object.admit(t, l.name); err != nil || !l.deadline.passed() {
		return err
	}
	if l.timedOut == nil { // net/http meets this on every request.
		l.timedOut = l.object.fail(l.name, os.ErrDeadlineExceeded)
	}
	return l.timedOut
}

// admit returns the reason why a blocking-style call on o may not begin. Unlike
// a sender, it is not tried after a stop request: the code around it knows
// nothing of those, and might go on for as long as it never had to wait.
func (o *object) admit(t *task.Task, name string) error {
	switch l := o.handle.Loop(); {
	case o.handle.Closed():
		return o.fail(name, loop.ErrHandleClosed)
	case l.Closed():
		return o.fail(name, loop.ErrClosed)
	case l.StopToken().StopRequested(), t != nil && t.StopToken().StopRequested():
		return o.fail(name, exec.ErrStopped)
	}
	return nil
}

// run waits for s. The caller has entered.
func (l *lane) run(t *task.Task, s exec.Sender[int]) (int, error) {
	for {
		n, interrupted, err := l.runOnce(t, s)
		if !fault.IsStopped(err) {
			return n, err
		} else if !interrupted {
			return 0, l.object.fail(l.name, err)
		}
		// As in net, a call goes on if its deadline has been put back meanwhile.
		if err := l.admit(t); err != nil {
			return 0, err
		}
	}
}

func (l *lane) runOnce(t *task.Task, s exec.Sender[int]) (n int, interrupted bool, err error) {
	var parent env.StopToken
	if t != nil {
		parent = t.StopToken()
	}
	token := l.deadline.begin(parent)
	defer func() { interrupted = l.deadline.end() }()
	l.relay.child, l.relay.env, l.relay.link = s, env.Env{}.WithStopToken(token), &l.deadline.link
	if t != nil {
		n, err = task.Try(t, &l.relay)
	} else {
		n, err = l.relay.block()
	}
	return n, false, err
}

// A relay runs a lane's sender in the lane's environment, for a task that awaits
// it or a goroutine that blocks on it.
type relay struct {
	exec.Slot[int]
	child   exec.Sender[int]
	env     env.Env
	link    *env.StopLink // whose token env has
	vigil   vigil         // since the lane's call began
	blocked blocked
}

func (r *relay) Attributes() exec.Attributes { return exec.AttributesOf(r.child) }
func (r *relay) PostsTo() *loop.Loop         { return loop.PostsTo(r.child) }
func (r *relay) Env() env.Env                { return r.env }

// String names the call for a dump of tasks.
func (r *relay) String() string { return fmt.Sprint(r.child) }

func (r *relay) Connect(receiver exec.Receiver[int]) exec.Operation {
	r.Claim(receiver) // The lane's turn keeps others out.
	return r
}

func (r *relay) Start() {
	r.Begin()
	r.child.Connect(r).Start()
	// The child hears of any Cancel from here on. Until the caller of Start goes on,
	// the link stays open, even if the child has completed.
	if r.vigil.cancelled() {
		r.link.RequestStop()
	}
}

func (r *relay) block() (int, error) {
	if r.blocked == nil {
		r.blocked = make(blocked, 1)
	}
	r.Connect(r.blocked).Start()
	return (<-r.blocked).Get()
}

// A blocked is a goroutine as a receiver.
type blocked chan exec.Result[int]

func (blocked) Env() env.Env         { return env.Env{} }
func (b blocked) SetValue(n int)     { b <- exec.Result[int]{Value: n} }
func (b blocked) SetError(err error) { b <- exec.Result[int]{Channel: exec.Error, Err: err} }
func (b blocked) SetStopped()        { b <- exec.Result[int]{Channel: exec.Stopped} }

// A duplex is a socket's two lanes, which all of its adapters share.
type duplex struct{ in, out lane }

func (s *socket) duplex() *duplex {
	if s.lanes.Load() == nil {
		s.lanes.CompareAndSwap(nil, &duplex{lane{object: &s.object, name: "read"}, lane{object: &s.object, name: "write"}})
	}
	return s.lanes.Load()
}

func (d *duplex) SetReadDeadline(at time.Time) error  { return d.in.setDeadline(at) }
func (d *duplex) SetWriteDeadline(at time.Time) error { return d.out.setDeadline(at) }

func (d *duplex) SetDeadline(at time.Time) error {
	return cmp.Or(d.SetReadDeadline(at), d.SetWriteDeadline(at))
}

func (l *lane) setDeadline(at time.Time) error {
	if l.object.handle.Closed() {
		return l.object.fail("set", loop.ErrHandleClosed)
	}
	l.deadline.set(at)
	return nil
}
