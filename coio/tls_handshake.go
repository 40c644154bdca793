package coio

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/donecontext"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/task"
)

// DefaultHandshakeTimeout is how long a TLS handshake may take, unless
// [WithHandshakeTimeout] says otherwise.
const DefaultHandshakeTimeout = 10 * time.Second

var handshakeTimeoutKey = env.NewKey[time.Duration]("TLS handshake timeout")

// WithHandshakeTimeout gives each TLS handshake in s the limit d, in place of the
// default. Zero or less means none. s may be one handshake, or a whole server.
func WithHandshakeTimeout[T any](s exec.Sender[T], d time.Duration) exec.Sender[T] {
	return algo.WriteEnv(s, func(e env.Env) env.Env { return handshakeTimeoutKey.With(e, d) })
}

// TLSClient shakes hands as a client over conn, and sends the secure connection. As for
// [tls.Client], config must name the server or skip its verification.
//
// It takes conn over, and closes it if the handshake fails, is stopped or outlasts
// [DefaultHandshakeTimeout]. The handshake has a goroutine to itself, so its arithmetic
// and config's callbacks hold up no loop, and the callbacks may block. Their context
// ends at a stop request, and their panic is sent as an error.
//
// A config that allows renegotiation is refused with [errors.ErrUnsupported]. For a
// server that insists on it, use [tls.Client] over [Conn.In].
func TLSClient(conn *Conn, config *tls.Config) exec.Sender[*TLSConn] {
	return handshake(conn, config, func(c *TLSConn, config *tls.Config) error {
		if config.ClientSessionCache != nil {
			c.in.tickets = &ticketCache{ClientSessionCache: config.ClientSessionCache}
			config = config.Clone()
			config.ClientSessionCache = c.in.tickets
		}
		c.engine = tls.Client((*tlsTransport)(c), config)
		if config.Renegotiation != tls.RenegotiateNever {
			return errRenegotiation
		}
		return nil
	})
}

// TLSServer is like [TLSClient], for the server's end. config must have a certificate,
// or a way to get one.
func TLSServer(conn *Conn, config *tls.Config) exec.Sender[*TLSConn] {
	return handshake(conn, config, func(c *TLSConn, config *tls.Config) error {
		c.engine = tls.Server((*tlsTransport)(c), config)
		return nil
	})
}

var (
	errRenegotiation = fmt.Errorf("TLS renegotiation: %w", errors.ErrUnsupported)
	errAlreadyTLS    = errors.New("the connection is already under TLS")
)

const handshakeName = "TLS handshake"

// handshake returns the sender for either end. makeEngine does so even if it fails.
func handshake(conn *Conn, config *tls.Config, makeEngine func(*TLSConn, *tls.Config) error) exec.Sender[*TLSConn] {
	if conn == nil {
		panic("coio: a TLS handshake on a nil connection")
	}
	if config == nil {
		config = new(tls.Config) // Package tls then says what is missing.
	}
	return onLoop(conn.handle.Loop(), &handshaking{conn: conn, config: config, makeEngine: makeEngine})
}

// A handshaking starts on the consumer, and completes anywhere.
type handshaking struct {
	exec.Slot[*TLSConn]
	conn       *Conn
	config     *tls.Config
	makeEngine func(*TLSConn, *tls.Config) error
}

func (op *handshaking) String() string { return op.conn.awaited(handshakeName) }

// Connect always makes a copy, so that a kept sender keeps no run's memory.
func (op *handshaking) Connect(r exec.Receiver[*TLSConn]) exec.Operation {
	op = &handshaking{conn: op.conn, config: op.config, makeEngine: op.makeEngine}
	op.Bind(r)
	return op
}

func (op *handshaking) Start() {
	op.Begin()
	conn, h := op.conn, &op.conn.handle
	if !h.Acquire() {
		op.Release().SetError(conn.fail(handshakeName, loop.ErrHandleClosed))
		return
	}
	if _, taken := h.Closer.(*tlsCloser); taken {
		h.Release()
		op.Release().SetError(conn.fail(handshakeName, errAlreadyTLS))
		return
	}
	c := &TLSConn{conn: conn, nextCloser: h.Closer}
	c.closing.Item = (*tlsCloser)(c)
	c.plain.handle.TakeOver(h)
	c.plain.handle.Closer, c.plain.describer = noDescriptor{}, c
	c.in.accept(conn, Chunk{})
	c.out.allocator = op.Env().Allocator()
	h.Closer = (*tlsCloser)(c) // No one looks at it while the handle is held open.
	if err := op.makeEngine(c, op.config); err != nil {
		op.SetError(err)
		return
	}

	work := c.shakeHands()
	if limit, ok := handshakeTimeoutKey.Get(op.Env()); !ok || limit > 0 {
		work = algo.Timeout(work, cmp.Or(limit, DefaultHandshakeTimeout))
	}
	work.Connect(op).Start()
}

func (op *handshaking) SetValue(c *TLSConn) {
	op.conn.handle.Release()
	op.Release().SetValue(c)
}

func (op *handshaking) SetError(err error) { op.giveUp().SetError(op.conn.fail(handshakeName, err)) }
func (op *handshaking) SetStopped()        { op.giveUp().SetStopped() }

func (op *handshaking) giveUp() exec.Receiver[*TLSConn] {
	op.conn.Discard()
	op.conn.handle.Release()
	return op.Release()
}

// shakeHands gives the engine the stack that it needs. A simulation's clock would not
// wait for a goroutine, so there it is a task's.
func (c *TLSConn) shakeHands() exec.Sender[*TLSConn] {
	if !c.conn.isOS() {
		return task.New(func(t *task.Task) (*TLSConn, error) {
			return c, c.runHandshake(t.Context(), func(s exec.Sender[int]) (int, error) { return task.Await(t, s) })
		})
	}
	return algo.LetValue(algo.ReadStopToken(), func(token env.StopToken) exec.Sender[*TLSConn] {
		waiter := newBlocked(c.conn.handle.Loop(), env.Env{}.WithStopToken(token).WithAllocator(c.out.allocator))
		return algo.Go(func(ctx context.Context) (*TLSConn, error) {
			// ctx's own channel would go on following its parents afterwards, which would cost each
			// connection two kilobytes.
			done := make(chan struct{})
			defer token.OnStop(func() { close(done) })()
			return c, c.runHandshake(donecontext.New(ctx, done), waiter.await)
		})
	})
}

func (c *TLSConn) runHandshake(ctx context.Context, wait func(exec.Sender[int]) (int, error)) error {
	flush := c.WriteSome(nil)
	c.in.refill = func() error {
		_, err := wait(algo.Sequence(flush, algo.Then(c.in.receive, func(chunk Chunk) int {
			c.in.accept(c.conn, chunk)
			return len(c.in.unopened)
		})))
		return err
	}
	defer func() { c.in.refill = nil }()
	if err := c.engine.HandshakeContext(ctx); err != nil {
		return err
	}
	if c.in.tickets != nil {
		c.in.tickets.deferring = true
	}
	_, err := wait(flush)
	return err
}
