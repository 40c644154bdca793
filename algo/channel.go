package algo

import (
	"errors"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// ErrChannelClosed is the error of receiving from a Go channel that is closed
// and empty, or of sending to one that is closed.
var ErrChannelClosed = errors.New("algo: the channel is closed")

var errNilChannel = errors.New("algo: the channel is nil")

// ReceiveFrom takes one item from ch and sends it, or sends [ErrChannelClosed].
// If ch is ready it completes inside Start, and allocates nothing. Otherwise a
// goroutine waits, and it completes there. A nil channel is sent as an error.
//
// It completes stopped only if it has taken nothing, as it does whenever stop
// was requested before Start. Two receives in a race may each take an item,
// unlike the cases of a select, so race them with [WhenAnyResults]. P2300 has
// no counterpart.
func ReceiveFrom[T any](ch <-chan T) exec.Sender[T] {
	if ch == nil {
		return JustError[T](errNilChannel)
	}
	return &channelOp[T, receiveCase[T]]{action: receiveCase[T]{ch}}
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
}

type channelOp[T any, C channelCase[T]] struct {
	exec.Slot[T]
	action C
}

func (op *channelOp[T, C]) Connect(r exec.Receiver[T]) exec.Operation {
	for !op.Claim(r) {
		op = &channelOp[T, C]{action: op.action}
	}
	return op
}

func (op *channelOp[T, C]) Start() {
	op.Begin()
	token := op.Env().StopToken()
	if token.StopRequested() {
		op.SetStopped()
		return
	}
	if result := op.action.orDefault(); result.Channel != exec.Stopped {
		result.Send(op.Release())
		return
	}
	stop := new(stopSignal)
	if token.StopPossible() {
		stop.requested = make(chan struct{})
		stop.callback.Register(token, stop)
	}
	go op.wait(stop)
}

func (op *channelOp[T, C]) wait(stop *stopSignal) {
	result := op.action.orStop(stop.requested)
	stop.callback.Unregister()
	result.Send(op.Release())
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

// catchClosed is deferred around a send, whose only panic is for a closed
// channel.
func catchClosed(result *exec.Result[exec.Unit]) {
	if recover() != nil {
		*result = failure[exec.Unit](ErrChannelClosed)
	}
}
