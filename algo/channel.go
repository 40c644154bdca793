package algo

import (
	"errors"
	"reflect"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/ready"
)

// ErrChannelClosed is the error of receiving from a Go channel that is closed
// and empty, or of sending to one that is closed.
var ErrChannelClosed = errors.New("algo: the channel is closed")

var errNilChannel = errors.New("algo: the channel is nil")

// ReceiveFrom takes one item from ch and sends it, or sends [ErrChannelClosed].
// If ch is ready it completes inside Start, and allocates nothing. Otherwise a
// goroutine waits, and it completes there. A nil channel is sent as an error.
//
// It completes stopped only if it has taken nothing, as it does whenever stop was
// requested before Start. In a race it takes an item only to win. A channel cannot take
// an item back, so if a sibling's failure leaves one unwanted, it is in the error, as an
// [exec.UndeliveredError]. P2300 has no counterpart.
func ReceiveFrom[T any](ch <-chan T) exec.Sender[T] {
	if ch == nil {
		return JustError[T](errNilChannel)
	}
	return &channelReceive[T]{channelOp[T, receiveCase[T]]{action: receiveCase[T]{ch}}}
}

// SendTo puts v in ch, on each run, and is otherwise like [ReceiveFrom]. It
// sends its value if and only if ch has taken v. If not, v is still the
// caller's, and is not discarded.
func SendTo[T any](ch chan<- T, v T) exec.Sender[exec.Unit] {
	if ch == nil {
		return JustError[exec.Unit](errNilChannel)
	}
	return &channelOp[exec.Unit, sendCase[T]]{action: sendCase[T]{ch, v}}
}

// A channelCase is one case of a select. Its methods return stopped if the
// other case was chosen.
type channelCase[T any] interface {
	orDefault() exec.Result[T]
	orStop(stop <-chan struct{}) exec.Result[T]

	// takes reports whether the case is a receive.
	takes() bool
	// reflected and selected are for a select over the cases of a race.
	reflected() reflect.SelectCase
	selected(received reflect.Value, ok bool) exec.Result[T]
}

type channelReceive[T any] struct{ channelOp[T, receiveCase[T]] }

func (op *channelReceive[T]) TryNow(a ready.Attempt) (exec.Result[T], bool) {
	if a.Env.StopToken().StopRequested() {
		return failure[T](nil), true
	}
	if result := op.action.orDefault(); result.Channel != exec.Stopped {
		return result, true
	}
	return exec.Result[T]{}, false
}

type channelOp[T any, C channelCase[T]] struct {
	exec.Slot[T]
	action C
}

func (op *channelOp[T, C]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &channelOp[T, C]{action: op.action}
		op.Bind(r)
	}
	return op
}

func (op *channelOp[T, C]) Start() {
	op.Begin()
	e := op.Env()
	token, c := e.StopToken(), claim.Ref(e.Claim()).BeginTaker()
	if token.StopRequested() {
		op.SetStopped()
		return
	} else if c.Racing() {
		(&racingCase[T]{slot: &op.Slot, action: op.action, claim: c}).start(token)
		return
	}
	if result := op.action.orDefault(); result.Channel != exec.Stopped {
		op.finish(c, result)
		return
	}
	stop := new(stopSignal)
	if token.StopPossible() {
		stop.requested = make(chan struct{})
		stop.callback.Register(token, stop)
	}
	go op.wait(c, stop)
}

func (op *channelOp[T, C]) wait(c claim.Ref, stop *stopSignal) {
	result := op.action.orStop(stop.requested)
	stop.callback.Unregister()
	op.finish(c, result)
}

// finish is for a claim that has no race to win, and so cannot be refused.
func (op *channelOp[T, C]) finish(c claim.Ref, result exec.Result[T]) {
	inline.Do(func() {
		if result.Channel == exec.Value && op.action.takes() {
			c.Take()
		} else if result.Channel == exec.Value {
			c.Win()
		}
		result.Send(op.Release())
	})
}

// A stopSignal is a stop request as a channel. Each wait has its own, so a late
// request cannot reach the next.
type stopSignal struct {
	requested chan struct{}
	callback  env.StopCallback
}

func (s *stopSignal) HandleStop() { close(s.requested) }

type receiveCase[T any] struct{ ch <-chan T }

func (c receiveCase[T]) orDefault() exec.Result[T] {
	select {
	case v, ok := <-c.ch:
		return received(v, ok)
	default:
		return failure[T](nil)
	}
}

func (c receiveCase[T]) orStop(stop <-chan struct{}) exec.Result[T] {
	select {
	case v, ok := <-c.ch:
		return received(v, ok)
	case <-stop:
		return failure[T](nil)
	}
}

func (receiveCase[T]) takes() bool { return true }

func (c receiveCase[T]) reflected() reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(c.ch)}
}

func (receiveCase[T]) selected(item reflect.Value, ok bool) exec.Result[T] {
	var v T
	reflect.ValueOf(&v).Elem().Set(item)
	return received(v, ok)
}

func received[T any](v T, ok bool) exec.Result[T] {
	if !ok {
		return failure[T](ErrChannelClosed)
	}
	return exec.Result[T]{Value: v}
}

type sendCase[T any] struct {
	ch   chan<- T
	item T
}

func (c sendCase[T]) orDefault() (result exec.Result[exec.Unit]) {
	defer catchClosed(&result)
	select {
	case c.ch <- c.item:
	default:
		result.Channel = exec.Stopped
	}
	return result
}

func (c sendCase[T]) orStop(stop <-chan struct{}) (result exec.Result[exec.Unit]) {
	defer catchClosed(&result)
	select {
	case c.ch <- c.item:
	case <-stop:
		result.Channel = exec.Stopped
	}
	return result
}

func (sendCase[T]) takes() bool { return false }

func (c sendCase[T]) reflected() reflect.SelectCase {
	return reflect.SelectCase{Dir: reflect.SelectSend, Chan: reflect.ValueOf(c.ch), Send: reflect.ValueOf(&c.item).Elem()}
}

func (sendCase[T]) selected(reflect.Value, bool) (result exec.Result[exec.Unit]) { return result }

// catchClosed is deferred around a send, whose only panic is for a closed
// channel.
func catchClosed(result *exec.Result[exec.Unit]) {
	if recover() != nil {
		*result = failure[exec.Unit](ErrChannelClosed)
	}
}
