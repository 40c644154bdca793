package coio

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
)

// A SignalSet catches signals until it is closed, and keeps those that arrive
// while nothing is waiting: 64 of each kind, so that a flood of one never crowds
// out another. It is an [exec.Discarder], and stands for coio's signal_set.
type SignalSet struct {
	loop    *loop.Loop
	queues  []chan os.Signal // one for each kind
	arrived chan os.Signal   // where the queues' heads are offered
	closed  chan struct{}

	mu        sync.Mutex
	cancelled chan struct{} // closed and replaced by each Cancel
}

const signalBacklog = 64

var (
	errSignalsNeedContext = fmt.Errorf("coio: waiting for a signal: %w", ErrNoIO)
	errNoSignals          = errors.New("coio: no signals to wait for")
	errSignalsClosed      = fmt.Errorf("coio: signal set: %w", os.ErrClosed)
)

// NotifySignals begins to catch signals, as [signal.Notify] does, for waits on
// sch's context. That may be a time loop. There must be at least one signal.
func NotifySignals(sch exec.Scheduler, signals ...os.Signal) (*SignalSet, error) {
	l := loopOf(sch)
	if l == nil {
		return nil, errSignalsNeedContext
	}
	if err := checkSignals(signals); err != nil {
		return nil, err
	}
	s := &SignalSet{loop: l, arrived: make(chan os.Signal), closed: make(chan struct{}), cancelled: make(chan struct{})}
	for i, sig := range signals {
		if !slices.Contains(signals[:i], sig) {
			queue := make(chan os.Signal, signalBacklog)
			signal.Notify(queue, sig)
			s.queues = append(s.queues, queue)
			go s.offer(queue)
		}
	}
	return s, nil
}

// checkSignals refuses what [signal.Notify] would ignore, or take to mean all.
func checkSignals(signals []os.Signal) error {
	if len(signals) == 0 {
		return errNoSignals
	}
	for _, sig := range signals {
		if _, ok := sig.(syscall.Signal); !ok || sig == os.Kill {
			return fmt.Errorf("coio: the signal %v cannot be caught", sig)
		}
	}
	return nil
}

// takeSignal returns a signal that is there at once, which beats a stop request.
func takeSignal(from <-chan os.Signal) (os.Signal, error) {
	select {
	case sig := <-from:
		return sig, nil
	default:
		return nil, exec.ErrStopped
	}
}

func (s *SignalSet) offer(queue <-chan os.Signal) {
	for sig := range queue {
		select {
		case s.arrived <- sig:
		case <-s.closed:
			return
		}
	}
}

// Wait sends the next signal. If it completes stopped, it has taken none. When
// several are waiting, each signal goes to one of them.
func (s *SignalSet) Wait() exec.Sender[os.Signal] {
	return onLoop(s.loop, algo.Defer(func() exec.Sender[os.Signal] {
		s.mu.Lock()
		defer s.mu.Unlock()
		cancelled := s.cancelled
		return hosted(s.loop, algo.Go(func(ctx context.Context) (os.Signal, error) { return s.next(ctx, cancelled) }))
	}))
}

func (s *SignalSet) next(ctx context.Context, cancelled <-chan struct{}) (os.Signal, error) {
	if s.isClosed() {
		return nil, errSignalsClosed
	}
	select {
	case sig := <-s.arrived:
		return sig, nil
	case <-s.closed:
		return nil, errSignalsClosed
	case <-cancelled:
	case <-ctx.Done():
	}
	return takeSignal(s.arrived)
}

func (s *SignalSet) isClosed() bool {
	select {
	case <-s.closed:
		return true
	default:
		return false
	}
}

// Cancel stops the waits that have been started. The set goes on catching.
func (s *SignalSet) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.cancelled)
	s.cancelled = make(chan struct{})
}

// Close gives the signals their former behaviour, unless something else is
// catching them too, and drops those that were kept. Waits then fail with
// [os.ErrClosed], as does a second Close.
func (s *SignalSet) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isClosed() {
		return errSignalsClosed
	}
	close(s.closed)
	for _, queue := range s.queues {
		signal.Stop(queue)
		close(queue)
	}
	return nil
}

// Discard closes the set.
func (s *SignalSet) Discard() { _ = s.Close() }

// WaitSignal sends the first of signals to arrive. It catches them from inside
// its Start until just before it completes, so a second interrupt ends a program
// that is slow to stop. If it completes stopped, it has caught none. Between two
// runs the signals have their usual effect: to miss none, hold a [SignalSet].
func WaitSignal(sch exec.Scheduler, signals ...os.Signal) exec.Sender[os.Signal] {
	l := loopOf(sch)
	if l == nil {
		return algo.JustError[os.Signal](errSignalsNeedContext)
	}
	if err := checkSignals(signals); err != nil {
		return hosted(l, algo.JustError[os.Signal](err))
	}
	signals = slices.Clone(signals)
	return onLoop(l, algo.Defer(func() exec.Sender[os.Signal] {
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, signals...)
		wait := algo.Go(func(ctx context.Context) (os.Signal, error) {
			select {
			case sig := <-caught:
				return sig, nil
			case <-ctx.Done():
				signal.Stop(caught) // This waits for a signal that is on its way.
				return takeSignal(caught)
			}
		})
		restore := algo.Then(algo.Just(caught), func(c chan os.Signal) exec.Unit { signal.Stop(c); return exec.Unit{} })
		return algo.Finally(hosted(l, wait), restore)
	}))
}
