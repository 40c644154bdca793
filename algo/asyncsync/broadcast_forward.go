package asyncsync

import (
	"errors"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/drop"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/trampoline"
)

// Forward receives from s again and again, and each time runs the sender that f returns
// for the items. It sends its value once the broadcast is closed and all have been
// passed on. If one of f's senders fails or stops, so does Forward. Their values are
// discarded.
//
//	asyncsync.Forward(room.Subscribe(), func(text []byte) exec.Sender[int] {
//		return coio.WriteAll(conn, text)
//	})
//
// If s is dropped or closed meanwhile, f's sender is stopped, and Forward fails with
// [ErrTooSlow] or [ErrClosed]. So a write to a peer that never reads holds nothing up.
//
// However it ends, it closes s. It completes where a receive or f's sender does. f must
// not block, and its panic is sent as an error.
func Forward[T, U any](s *Subscription[T], f func([]T) exec.Sender[U]) exec.Sender[exec.Unit] {
	if s == nil || f == nil {
		panic("asyncsync: Forward of a nil subscription or function")
	}
	return &forward[T, U]{subscription: s, f: f}
}

// A forward is the receiver of its receives.
type forward[T, U any] struct {
	exec.Slot[exec.Unit]
	subscription *Subscription[T]
	f            func([]T) exec.Sender[U]

	env   env.Env
	link  *env.StopLink // borrowed while f's sender runs, so that an idle subscriber has none
	steps trampoline.Trampoline
}

var forwardLinks = sync.Pool{New: func() any { return new(env.StopLink) }}

var (
	errForwardedTwice = errors.New("asyncsync: the subscription is being forwarded already")
	errNilForwarder   = errors.New("asyncsync: Forward's function returned a nil sender")
)

func (*forward[T, U]) String() string { return "the forwarding of a broadcast" }

func (op *forward[T, U]) Connect(r exec.Receiver[exec.Unit]) exec.Operation {
	if !op.Claim(r) {
		op = &forward[T, U]{subscription: op.subscription, f: op.f}
		op.Bind(r)
	}
	return op
}

func (op *forward[T, U]) Start() {
	op.Begin()
	op.env = op.Slot.Env().EarlierStep()
	s := op.subscription
	s.broadcast.monitor.lock()
	taken := s.receive.forwarded && s.err == nil
	s.receive.forwarded = true
	s.broadcast.monitor.release()
	if taken {
		op.Release().SetError(errForwardedTwice)
		return
	}
	op.steps.Run(op)
}

func (op *forward[T, U]) Env() env.Env { return op.env }

func (op *forward[T, U]) Step() { op.subscription.receive.Connect(op).Start() }

func (op *forward[T, U]) SetValue(items []T) {
	passing := (*forwarded[T, U])(op)
	passing.begin()
	switch sender, err := fault.Call(op.f, items, passing); {
	case err != nil:
		passing.SetError(err)
	case sender == nil:
		passing.SetError(errNilForwarder)
	default:
		sender.Connect(passing).Start()
	}
}

// SetError follows a receive that found the subscription ended, or else the broadcast.
func (op *forward[T, U]) SetError(error) {
	if r, ended := op.finish(); ended != nil {
		r.SetError(ended)
	} else {
		r.SetValue(exec.Unit{})
	}
}

func (op *forward[T, U]) SetStopped() { op.fail(nil, true) }

// fail sends err, or stopped. If that says only that the work was stopped, and the subscription
// has ended, it sends why instead.
func (op *forward[T, U]) fail(err error, onlyStopped bool) {
	r, ended := op.finish()
	if ended != nil && onlyStopped {
		if progress, ok := err.(exec.ProgressError); ok { //nolint:errorlint // Only there can the cause be replaced.
			ended = progress.WithCause(ended)
		}
		err = ended
	}
	fault.Failure[exec.Unit](err).Send(r)
}

// finish closes the subscription, and returns why that had ended already, if it had.
func (op *forward[T, U]) finish() (r exec.Receiver[exec.Unit], ended error) {
	s := op.subscription
	s.broadcast.monitor.lock()
	ended = s.err
	s.broadcast.monitor.release()
	s.Close()
	return op.Release(), ended
}

// A forwarded is a forward as the receiver of its function's sender.
type forwarded[T, U any] forward[T, U]

func (p *forwarded[T, U]) Env() env.Env { return p.env.WithStopToken(p.link.Source().Token()) }

// begin has the end of the subscription stop the sender that is about to run.
func (p *forwarded[T, U]) begin() {
	p.link = forwardLinks.Get().(*env.StopLink)
	p.link.Open(p.env.StopToken())
	s := p.subscription
	s.broadcast.monitor.lock()
	if s.err == nil {
		s.forwarding = p.link.Source()
	} else {
		p.link.RequestStop() // It has no callback yet.
	}
	s.broadcast.monitor.release()
}

// end gives the link back, unless a request to stop it may still be on its way.
func (p *forwarded[T, U]) end() {
	s, link := p.subscription, p.link
	s.broadcast.monitor.lock()
	unused := s.forwarding != nil
	s.forwarding, p.link = nil, nil
	s.broadcast.monitor.release()
	link.Close()
	if unused {
		forwardLinks.Put(link)
	}
}

func (p *forwarded[T, U]) SetValue(v U) {
	switch err := drop.Discard(claim.Receipt{}, v); {
	case err != nil:
		p.SetError(err)
	case p.Env().StopToken().StopRequested():
		p.SetStopped()
	default:
		p.end()
		p.steps.Next((*forward[T, U])(p))
	}
}

func (p *forwarded[T, U]) SetStopped() { p.SetError(nil) }

func (p *forwarded[T, U]) SetError(err error) {
	onlyStopped := err == nil || fault.StopOf(p.Env().StopToken()).Reports(err)
	p.end()
	(*forward[T, U])(p).fail(err, onlyStopped)
}
