package coio

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/trampoline"
)

// A CopyOption configures [Copy].
type CopyOption func(*copyOptions)

type copyOptions struct {
	idle       time.Duration
	bufferSize int
	progress   func(n int)
}

const defaultCopyBufferSize = 64 << 10

// CopyIdleTimeout fails the copy, as [algo.Timeout] would, once a read or a
// write has waited for d. Zero or less means no limit, which is the default.
//
// The limit is for this direction alone. Of two copies that join a pair of
// connections, the quiet one fails however busy the other is. To time them
// together, note their activity with [CopyProgress].
func CopyIdleTimeout(d time.Duration) CopyOption { return func(o *copyOptions) { o.idle = d } }

// CopyBufferSize sets the size of the buffer, which is 64 KiB by default and if
// size is below one.
func CopyBufferSize(size int) CopyOption { return func(o *copyOptions) { o.bufferSize = size } }

// CopyProgress has f told the count of each write, where that write completes.
// Unlike a wrapper around either end, it leaves splicing possible. f must not
// block, and its panic ends the copy as an error.
func CopyProgress(f func(n int)) CopyOption { return func(o *copyOptions) { o.progress = f } }

// An UnwrittenError says that [Copy] had taken Data from its source, and not yet
// written it, when Err ended it. Writing Data and copying again loses nothing.
type UnwrittenError struct {
	Data []byte
	Err  error
}

var _ exec.ProgressError = (*UnwrittenError)(nil)

// Error returns the count and the cause.
func (e *UnwrittenError) Error() string {
	return fmt.Sprintf("%d bytes read but not written: %v", len(e.Data), e.Err)
}

// Unwrap returns Err.
func (e *UnwrittenError) Unwrap() error { return e.Err }

// WithCause implements [exec.ProgressError].
func (e *UnwrittenError) WithCause(err error) error { return &UnwrittenError{Data: e.Data, Err: err} }

// Copy writes to dst what it reads from src until that ends, and sends the
// count, like [io.Copy]. It closes neither. It completes where a read or write
// does, and a panic in either's method is sent as an error.
//
// If it fails or is stopped after writing some bytes, it sends a [*PartialError]
// with that count, or [math.MaxInt] if that is less. Bytes that it had read and
// not written are in an [*UnwrittenError], which [errors.As] finds. It notices a
// stop request even if neither end ever has to wait. Cancel and Close of an end
// take effect when the copy is using that end, or next does.
//
// Its buffer comes from the environment's allocator, as that of
// [Conn.ReadBorrowed] does, so none is held while a connection is idle. On Linux,
// once a read from one [Conn] to another has filled the buffer, the bytes go
// through a pipe with splice(2) and stay in the kernel.
func Copy(dst Writer, src Reader, opts ...CopyOption) exec.Sender[int64] {
	op := &copying{dst: dst, src: src}
	for _, opt := range opts {
		opt(&op.options)
	}
	if op.options.bufferSize < 1 {
		op.options.bufferSize = defaultCopyBufferSize
	}
	return op
}

type copying struct {
	exec.Slot[int64]
	dst     Writer
	src     Reader
	options copyOptions

	// Made by the first run.
	step       exec.Sender[int] // the next read or write
	fromSplice exec.Sender[int]

	env     env.Env
	ends    [2]vigil
	guarded exec.Sender[int] // step, under both
	intake  intake
	splicer splicer
	held    int    // bytes read and not written, in rest or else in the splicer
	rest    []byte // of intake.buf
	written int64
	steps   trampoline.Trampoline
}

func (op *copying) Attributes() exec.Attributes {
	a := exec.AttributesOf(op.src.ReadSome(nil))
	sch := soleScheduler(a)
	if sch != soleScheduler(exec.AttributesOf(op.dst.WriteSome(nil))) {
		sch = nil
	}
	return exec.Attributes{OnValue: sch, OnError: sch, OnStopped: sch, Allocator: a.Allocator}
}

// soleScheduler returns the scheduler that a promises for every channel, or nil.
func soleScheduler(a exec.Attributes) exec.Scheduler {
	if a.OnValue != a.OnError || a.OnValue != a.OnStopped {
		return nil
	}
	return a.OnValue
}

func (op *copying) Connect(r exec.Receiver[int64]) exec.Operation {
	for !op.Claim(r) {
		op = &copying{dst: op.dst, src: op.src, options: op.options}
	}
	return op
}

func (op *copying) Start() {
	op.Begin()
	if op.step == nil {
		op.build()
	}
	op.env, op.written = op.Slot.Env(), 0
	op.intake.allocator = op.env.Allocator()
	op.ends = [2]vigil{vigilOver(op.src), vigilOver(op.dst)}
	op.guarded = op.ends[0].guard(op.ends[1].guard(op.step))
	op.steps.Run(op)
}

func (op *copying) build() {
	op.intake.source, op.intake.size = op.src, op.options.bufferSize
	op.intake.whenReady.kind = attempting{driver.WhenReadable, func(r *driver.Request) bool {
		return op.splicer.fill(r) || op.intake.attempt(r)
	}}
	if op.step = algo.Defer(op.next); op.options.idle > 0 {
		op.step = algo.Timeout(op.step, op.options.idle)
	}
}

func (op *copying) next() exec.Sender[int] {
	switch {
	case op.held == 0:
		return op.intake.read()
	case op.rest != nil:
		return op.dst.WriteSome(op.rest)
	case op.fromSplice == nil:
		op.fromSplice = newRequest(objectOf(op.dst), attempting{driver.WhenWritable, func(r *driver.Request) bool {
			return op.splicer.drain(r, op.held)
		}})
	}
	return op.fromSplice
}

func (op *copying) Step()        { op.guarded.Connect(op).Start() }
func (op *copying) Env() env.Env { return op.env }

func (op *copying) SetValue(n int) {
	if n <= 0 {
		op.fail(io.ErrNoProgress)
		return
	}
	if op.held == 0 {
		op.took(n)
	} else if err := op.wrote(n); err != nil {
		op.fail(err)
		return
	}
	op.steps.Next(op)
}

func (op *copying) took(n int) {
	if op.held = n; op.intake.buf != nil {
		op.rest = op.intake.buf[:n]
		// For a trickle, a pipe would cost more than it saves.
		if n == op.intake.size {
			op.splicer.open(op.dst, op.src)
		}
	}
}

// wrote returns the reason not to go on, if there is one.
func (op *copying) wrote(n int) error {
	op.written += int64(n)
	if op.held -= n; op.held == 0 {
		op.rest = nil
		op.intake.giveBack()
	} else if op.rest != nil {
		op.rest = op.rest[n:]
	}
	if op.options.progress != nil {
		if err := fault.Do(op.options.progress, n); err != nil {
			return err
		}
	}
	if op.held == 0 && op.overtaken() {
		return exec.ErrStopped
	}
	return nil
}

func (op *copying) overtaken() bool {
	return op.env.StopToken().StopRequested() || op.ends[0].overtaken() || op.ends[1].overtaken()
}

func (op *copying) SetError(err error) {
	if op.held > 0 || err != io.EOF { //nolint:errorlint // As in io.Copy, a wrapped one is a failure.
		op.fail(err)
		return
	}
	written := op.written
	op.end().SetValue(written)
}

func (op *copying) SetStopped() { op.fail(exec.ErrStopped) }

func (op *copying) fail(err error) {
	written := int(min(op.written, math.MaxInt))
	if op.held == 0 {
		sendPartial(op.end(), written, err)
		return
	}
	data := bytes.Clone(op.rest)
	if data == nil {
		var lost error
		if data, lost = op.splicer.recall(op.held); lost != nil {
			err = errors.Join(err, lost)
		}
	}
	if err = (&UnwrittenError{Data: data, Err: err}); written > 0 {
		err = &PartialError{N: written, Err: err}
	}
	op.end().SetError(err)
}

func (op *copying) end() exec.Receiver[int64] {
	op.held, op.rest = 0, nil
	op.intake.giveBack()
	op.splicer.close()
	return op.Release()
}
