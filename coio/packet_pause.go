package coio

import (
	"errors"
	"syscall"
	"time"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// No event tells an unconnected Unix socket that its destination has room again,
// so a send tries after a pause, which doubles from the first of these to the
// second. That is also how long a Cancel or Close may go unnoticed.
const (
	minSendPause = 50 * time.Microsecond
	maxSendPause = 10 * time.Millisecond
)

// pauseIfFull reports whether the destination was full, and a pause has begun.
func (op *exchangeOp[T]) pauseIfFull() bool {
	if op.call.Op != driver.Send || !errors.Is(op.call.Err, syscall.EAGAIN) {
		op.pause = 0
		return false
	}
	op.pause = min(max(2*op.pause, minSendPause), maxSendPause)
	op.sender.conn.handle.Loop().ScheduleAfter(op.pause).Connect((*sendPause[T])(op)).Start()
	return true
}

// A sendPause is an exchangeOp as the receiver of its pause.
type sendPause[T any] exchangeOp[T]

func (p *sendPause[T]) SetValue(exec.Unit) {
	if p.vigil.cancelled() {
		p.SetStopped()
	} else {
		(*exchangeOp[T])(p).submit()
	}
}

func (p *sendPause[T]) SetStopped() { p.SetError(exec.ErrStopped) }

func (p *sendPause[T]) SetError(err error) {
	p.call.Err = err
	(*exchangeOp[T])(p).Finish()
}
