package coio

import (
	"bytes"
	"errors"
	"math"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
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

// Copy writes to dst what it reads from src until that ends, and sends the
// count, like [io.Copy]. It closes neither. It completes where a read or write
// does, and a panic in either's method is sent as an error.
//
// If it fails or is stopped after writing some bytes, it sends a [*PartialError]
// with that count, or [math.MaxInt] if that is less. Bytes that it had read and
// not written are in an [*UnwrittenError], which [errors.As] finds. It notices a
// stop request even if neither end ever has to wait, and a Cancel or Close of
// either end. If it is stopped in a race, which would drop that error, it puts such
// bytes back on a [Conn] or [File].
//
// Its buffer comes from the environment's allocator, as that of
// [Conn.ReadBorrowed] does, so none is held while a connection is idle. On Linux,
// once a read has filled the buffer, the bytes for a [Conn] stay in the kernel:
// those from another go by splice(2), and those from a regular file by sendfile(2).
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
	stepper[int64]
	dst     Writer
	src     Reader
	options copyOptions

	timed   exec.Sender[int] // current, under the idle limit; made by the first run
	current exec.Sender[int]
	intake  intake
	spare   spareTransfer
	kernel  kernelCopy
	held    int    // bytes read and not written, in rest or else in the kernel
	rest    []byte // of intake.buf
}

func (op *copying) Attributes() exec.Attributes {
	return stepsAttributes(objectOf(op.src), objectOf(op.dst))
}

func (op *copying) String() string { return "a copy: " + awaitedOn(op.src, true) }

func (op *copying) Connect(r exec.Receiver[int64]) exec.Operation {
	if !op.Claim(r) {
		op = &copying{dst: op.dst, src: op.src, options: op.options}
		op.Bind(r)
	}
	return op
}

func (op *copying) Start() {
	if op.intake.source == nil {
		op.build()
	}
	op.intake.allocator = op.Slot.Env().Allocator()
	op.run(op, objectOf(op.src), objectOf(op.dst))
}

func (op *copying) build() {
	op.intake.source, op.intake.size = op.src, op.options.bufferSize
	op.intake.init(func(r *driver.Request) bool {
		return op.kernel.fill(r, op.intake.whenReady.object) || op.intake.attempt(r)
	})
	if op.options.idle > 0 {
		op.timed = algo.Timeout(algo.Defer(func() exec.Sender[int] { return op.current }), op.options.idle)
	}
}

func (op *copying) next(n int) (step, error) {
	op.moved(n)
	if op.step.counts && op.options.progress != nil {
		op.options.progress(n)
	}
	s := step{size: op.held, counts: true}
	switch {
	case op.rest != nil:
		op.current = op.spare.write(op.dst, op.rest)
	case op.held > 0:
		op.current = op.kernel.drain(op.held)
	case op.stepped && op.stopping():
		return step{}, exec.ErrStopped
	case op.kernel.sendsFile():
		op.current, s = op.kernel.sendFile(), step{size: math.MaxInt, reads: true, counts: true}
	default:
		op.current, s = op.intake.read(), step{size: math.MaxInt, reads: true}
		if buf := op.intake.borrowed(); buf != nil {
			s.size = len(buf)
		}
	}
	if op.current != nil && op.timed != nil {
		return newStep(op.timed, s)
	}
	return newStep(op.current, s)
}

func (op *copying) moved(n int) {
	switch s := op.step; {
	case s.reads && s.counts, n == 0:
	case s.reads:
		op.took(n)
	case n == op.held:
		op.held, op.rest = 0, nil
		op.intake.giveBack()
	default:
		op.held -= n
		if op.rest != nil {
			op.rest = op.rest[n:]
		}
	}
}

func (op *copying) took(n int) {
	op.held = n
	if op.intake.borrowed() == nil {
		return
	}
	op.rest = op.intake.borrowed()[:n]
	if n == op.intake.size { // For short reads, splicing would cost more than it saves.
		op.kernel.begin(op.dst, op.src)
	}
}

func (op *copying) complete() bool { return op.held == 0 }

// settle asks for nothing: what a copy has moved is its own, as with any work of several
// steps.
func (op *copying) settle(c env.Claim, err error) (again exec.Sender[int64], _ error) {
	src := op.objects[0]
	if op.held == 0 || src == nil || err != exec.ErrStopped || !claim.Ref(c).InRace() { //nolint:errorlint // The stepper's own.
		return nil, err
	}
	data, lost := op.unwritten()
	if lost == nil && src.undo(loop.Taken{Bytes: data}) {
		return nil, err
	}
	return nil, op.lost(errors.Join(err, lost), undeliveredBytes(data))
}

// unwritten takes out the bytes that are held.
func (op *copying) unwritten() (data []byte, lost error) {
	data = bytes.Clone(op.rest)
	if data == nil {
		data, lost = op.kernel.recall(op.held)
	}
	op.held, op.rest = 0, nil
	return data, lost
}

func (op *copying) end(err error) (int64, error) {
	if op.held > 0 {
		data, lost := op.unwritten()
		err = &UnwrittenError{Data: data, Err: fault.Join(op.cause(err), lost), source: op.objects[0]}
	}
	op.current = nil
	op.intake.giveBack()
	op.spare.clear()
	op.kernel.end()
	return op.progress, err
}
