package coio

import (
	"errors"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
)

// How long a served connection stays open after its Close: for as long as input
// keeps coming, within a limit.
const (
	lingerQuiet = time.Second
	lingerLimit = 10 * time.Second
)

// CloseDescriptor lingers over the connection that the handler or the server has
// closed. It may be called inside a driver, so it leaves the work to the loop.
func (op *serving) CloseDescriptor(closed *loop.Handle) error {
	l := &lingering{serving: op}
	l.conn.network, l.conn.describer = op.conn.network, &l.conn.socket
	l.conn.handle.TakeOver(closed)
	l.node.Runner = l
	if op.conn.handle.LingerSet.Load() || op.share.env.StopToken().StopRequested() {
		defer l.post()
		return l.conn.handle.Close()
	}
	l.post()
	return nil
}

// A lingering is a closed connection's descriptor, while its input is dropped.
type lingering struct {
	serving *serving
	conn    Conn
	node    loop.Node
}

func (l *lingering) post() {
	if !l.conn.handle.Loop().Post(&l.node) {
		l.SetStopped()
	}
}

func (l *lingering) Run() bool {
	// Usually the client has left first, and there is nothing to wait for.
	n, err := l.conn.try(driver.Read, make([]byte, 1))
	open := n > 0 || errors.Is(err, driver.ErrWouldBlock)
	if !open || l.conn.CloseWrite() != nil {
		l.SetStopped()
	} else {
		algo.Timeout(Copy(dropper{}, &l.conn, CopyIdleTimeout(lingerQuiet)), lingerLimit).Connect(l).Start()
	}
	return false
}

func (l *lingering) Env() env.Env   { return l.serving.share.env }
func (l *lingering) SetValue(int64) { l.SetStopped() }
func (l *lingering) SetError(error) { l.SetStopped() }

func (l *lingering) SetStopped() {
	l.conn.Discard()
	l.serving.oneEnded()
}

// A dropper is a [Writer] that keeps nothing.
type dropper struct{}

func (dropper) WriteSome(buf []byte) exec.Sender[int] { return algo.Just(len(buf)) }
