package coio

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/task"
)

// A ServeOption configures [Listener.Serve].
type ServeOption func(*server)

// MaxConns limits the connections that are served at once. Further clients wait
// in the listener's queue. With n of zero or less there is no limit.
func MaxConns(n int) ServeOption { return func(s *server) { s.limit = n } }

// OnError has f told of each failure that the server survives, in place of
// [slog.Default]. Calls do not overlap, and must not block.
func OnError(f func(error)) ServeOption { return func(s *server) { s.onError = f } }

// Across gives connections to the contexts of schedulers in turn, such as those
// of a [backend.Group]. Handlers on different contexts run in parallel.
func Across(schedulers ...exec.Scheduler) ServeOption {
	schedulers = slices.Clone(schedulers)
	return func(s *server) { s.homes = schedulers }
}

// DrainOn has Serve close its listener once token is stopped, let the handlers
// finish, and then send a value. A handler that waits between requests should
// watch the token too. [RunGracefully] gives one that a signal stops.
func DrainOn(token env.StopToken) ServeOption { return func(s *server) { s.draining = token } }

// Serve accepts connections and runs handler for each, as a task on the
// connection's context. It owns the connections, and closes each when its
// handler has ended.
//
// It outlives a handler that fails or panics, and an accept that fails for a
// passing reason such as a lack of descriptors. See [OnError]. A handler's
// [io.EOF] is no failure.
//
// Serve completes only when every handler has. A stop request stops them, and
// Serve completes stopped. Closing l lets them finish, and Serve then fails with
// [net.ErrClosed]. It does not close l, except for [DrainOn].
func (l *Listener) Serve(handler func(*task.Task, *Conn) error, opts ...ServeOption) exec.Sender[exec.Unit] {
	return l.ServeSenders(func(c *Conn) exec.Sender[exec.Unit] {
		return task.Do(func(t *task.Task) error { return handler(t, c) })
	}, opts...)
}

// ServeSenders is like [Listener.Serve] for a handler that returns the sender to
// run. A connection then needs no stack of its own.
func (l *Listener) ServeSenders(handler func(*Conn) exec.Sender[exec.Unit], opts ...ServeOption) exec.Sender[exec.Unit] {
	s := &server{listener: l, handler: handler}
	for _, apply := range opts {
		apply(s)
	}
	if s.limit <= 0 {
		s.limit = math.MaxInt
	}
	if s.onError == nil {
		s.onError = func(err error) { slog.Error("coio: serving", "listener", l.Addr(), "error", err) }
	}
	if len(s.homes) == 0 {
		s.homes = []exec.Scheduler{l.Scheduler()}
	}
	return hosted(l.handle.Loop(), task.Do(s.run))
}

type server struct {
	listener *Listener
	handler  func(*Conn) exec.Sender[exec.Unit]
	limit    int
	onError  func(error)
	homes    []exec.Scheduler
	draining env.StopToken
}

func (s *server) run(t *task.Task) error {
	unregister := s.draining.OnStop(s.listener.Discard)
	defer unregister()
	var acceptErr error // kept from WithScope, which would stop the handlers
	err := task.WithScope(t, func(handlers *algo.Scope) error {
		handlers.OnError = s.onError
		acceptErr = s.acceptAll(t, handlers)
		return nil
	})
	if err != nil || s.draining.StopRequested() && errors.Is(acceptErr, net.ErrClosed) {
		return err
	}
	return acceptErr
}

// acceptAll returns the error that accepting cannot go on after.
func (s *server) acceptAll(t *task.Task, handlers *algo.Scope) error {
	accepts := make([]exec.Sender[*Conn], len(s.homes))
	for i, home := range s.homes {
		accepts[i] = s.listener.AcceptOn(home)
	}
	places := asyncsync.NewSemaphore(s.limit)
	stop := t.StopToken()
	for i := 0; ; i = (i + 1) % len(accepts) {
		if stop.StopRequested() { // An accept that never has to wait never sees it.
			return exec.ErrStopped
		}
		place, err := task.Await(t, places.Acquire())
		if err != nil {
			return err
		}
		conn, err := acceptPatiently(t, accepts[i], handlers)
		if err != nil {
			return err
		}
		work := hosted(conn.handle.Loop(), algo.Defer(func() exec.Sender[exec.Unit] { return s.handler(conn) }))
		handlers.Spawn(&serving{conn: conn, place: place, work: work})
	}
}

// The pause after a failed accept doubles from the first of these to the second.
const (
	minAcceptPause = 5 * time.Millisecond
	maxAcceptPause = 250 * time.Millisecond
)

func acceptPatiently(t *task.Task, accept exec.Sender[*Conn], handlers *algo.Scope) (*Conn, error) {
	for pause := minAcceptPause; ; pause = min(2*pause, maxAcceptPause) {
		conn, err := task.Await(t, accept)
		if err == nil || endsServing(err) {
			return conn, err
		}
		if pause == minAcceptPause { // One report does for a run of failures.
			handlers.Spawn(algo.JustError[exec.Unit](err))
		}
		t.Sleep(pause)
	}
}

func endsServing(err error) bool {
	lasting := []error{net.ErrClosed, loop.ErrClosed, ErrBusy, ErrNoIO, syscall.EINVAL}
	return slices.ContainsFunc(lasting, func(target error) bool { return errors.Is(err, target) })
}

// serving runs one connection's handler, once, and then gives up the connection
// and its place, however the handler ended and even if it never began.
type serving struct {
	exec.Slot[exec.Unit]
	conn  *Conn
	place asyncsync.Permit
	work  exec.Sender[exec.Unit]
}

func (op *serving) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	op.Claim(r)
	return op
}

func (op *serving) Start() {
	op.Begin()
	op.work.Connect(op).Start()
}

func (op *serving) SetValue(exec.Unit) { op.finish().SetValue(exec.Unit{}) }
func (op *serving) SetStopped()        { op.finish().SetStopped() }

func (op *serving) SetError(err error) {
	if fault.Only(err, io.EOF) {
		op.SetValue(exec.Unit{})
	} else {
		op.finish().SetError(fmt.Errorf("connection from %v: %w", op.conn.RemoteAddr(), err))
	}
}

func (op *serving) finish() exec.Receiver[exec.Unit] {
	op.conn.Discard()
	op.place.Release()
	return op.Release()
}
