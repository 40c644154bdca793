package coio

import (
	"errors"
	"io"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/ready"
)

// A Reader is a stream that can be read, as [Conn.ReadSome] does. A read that fails
// after it has filled some of its buffer says so with a [*PartialError].
type Reader interface {
	ReadSome([]byte) exec.Sender[int]
}

// A Writer is a stream that can be written, as [Conn.WriteSome] does. A write that
// fails after it has taken some of its buffer says so with a [*PartialError].
type Writer interface {
	WriteSome([]byte) exec.Sender[int]
}

// A ReaderAt can be read at any offset, as [File.ReadSomeAt] does.
type ReaderAt interface {
	ReadSomeAt([]byte, int64) exec.Sender[int]
}

// A WriterAt can be written at any offset, as [File.WriteSomeAt] does.
type WriterAt interface {
	WriteSomeAt([]byte, int64) exec.Sender[int]
}

// ReadFull reads until buf is full, and sends its length. If it fails or is
// stopped after some bytes have been read, it sends a [*PartialError], whose
// cause is [io.ErrUnexpectedEOF] if the stream ended. It completes where r's
// reads do, and a panic in r's method is sent as an error.
//
// In a race, one that loses or is stopped puts its bytes back. A Reader of your own
// cannot take them, so the race then fails, and [exec.Undelivered] of byte gives them.
func ReadFull(r Reader, buf []byte) exec.Sender[int] {
	return &whole[Reader]{kind: readWhole, stream: r, buf: buf}
}

// WriteAll writes all of buf, and sends its length. If it fails or is stopped
// after some bytes have been written, it sends a [*PartialError]. It completes
// where w's writes do, and a panic in w's method is sent as an error.
//
// In a race, another branch may win while it waits for room. If it has written some
// by then, the race fails with that PartialError, which matches [exec.ErrUndelivered].
func WriteAll(w Writer, buf []byte) exec.Sender[int] {
	return &whole[Writer]{kind: writeWhole, stream: w, buf: buf}
}

// ReadFullAt is like [ReadFull] for the bytes of r that begin at offset.
func ReadFullAt(r ReaderAt, buf []byte, offset int64) exec.Sender[int] {
	return &whole[ReaderAt]{kind: readWholeAt, stream: r, buf: buf, offset: offset}
}

// WriteAllAt is like [WriteAll] for the bytes of w that begin at offset.
func WriteAllAt(w WriterAt, buf []byte, offset int64) exec.Sender[int] {
	return &whole[WriterAt]{kind: writeWholeAt, stream: w, buf: buf, offset: offset}
}

// A whole moves all of a buffer to or from a stream, a part at a time. One is
// usually made for each call, so it is small, and its operations come from a pool.
type whole[S any] struct {
	kind   *wholeKind[S]
	stream S
	buf    []byte
	offset int64
}

type wholeKind[S any] struct {
	reads, atOffset bool
	part            func(spare *spareTransfer, stream S, rest []byte, offset int64) exec.Sender[int]
	ops             sync.Pool // of *wholeOp[S]
}

var (
	readWhole = &wholeKind[Reader]{reads: true, part: func(spare *spareTransfer, r Reader, rest []byte, _ int64) exec.Sender[int] {
		return spare.read(r, rest)
	}}
	writeWhole = &wholeKind[Writer]{part: func(spare *spareTransfer, w Writer, rest []byte, _ int64) exec.Sender[int] {
		return spare.write(w, rest)
	}}
	readWholeAt = &wholeKind[ReaderAt]{reads: true, atOffset: true, part: func(_ *spareTransfer, r ReaderAt, rest []byte, offset int64) exec.Sender[int] {
		return r.ReadSomeAt(rest, offset)
	}}
	writeWholeAt = &wholeKind[WriterAt]{atOffset: true, part: func(_ *spareTransfer, w WriterAt, rest []byte, offset int64) exec.Sender[int] {
		return w.WriteSomeAt(rest, offset)
	}}
)

func (s *whole[S]) Attributes() exec.Attributes {
	o := objectOf(s.stream)
	return stepsAttributes(o, o)
}

func (s *whole[S]) String() string { return awaitedOn(s.stream, s.kind.reads) }

// TryAwait implements [ready.Awaitable].
func (s *whole[S]) TryAwait(a ready.Attempt, result any) bool {
	conn, ok := any(s.stream).(*Conn)
	if !ok || a.Loop() != conn.handle.Loop() {
		return false
	}
	op := driver.Write
	if s.kind.reads {
		op = driver.Read
	}
	c := conn.park(a, result)
	c.whole = s
	c.start(op, s.buf)
	return false
}

func (s *whole[S]) goOn(r exec.Receiver[int], cancel env.StopToken, first exec.Sender[int]) {
	op := s.connect(r)
	op.runAfter(op, objectOf(s.stream), cancel, first)
}

func (s *whole[S]) Connect(r exec.Receiver[int]) exec.Operation { return s.connect(r) }

func (s *whole[S]) connect(r exec.Receiver[int]) *wholeOp[S] {
	op, ok := s.kind.ops.Get().(*wholeOp[S])
	if !ok {
		op = new(wholeOp[S])
		op.pool, op.atOffset, op.writes = &s.kind.ops, s.kind.atOffset, !s.kind.reads
	}
	op.Bind(r)
	op.whole = *s
	return op
}

type wholeOp[S any] struct {
	stepper[int]
	whole whole[S]
	spare spareTransfer
	pool  *sync.Pool
}

func (op *wholeOp[S]) recycle() { op.pool.Put(op) }

func (op *wholeOp[S]) Start() {
	o := objectOf(op.whole.stream)
	op.run(op, o, o)
}

func (op *wholeOp[S]) next(int) (step, error) {
	w := &op.whole
	rest := w.buf[op.progress:]
	if len(rest) == 0 && op.stepped {
		return step{}, nil
	}
	return newStep(w.kind.part(&op.spare, w.stream, rest, w.offset+op.progress), step{size: len(rest), reads: w.kind.reads, counts: true})
}

func (*wholeOp[S]) moved(int) {} // The stepper's progress says it all.

func (op *wholeOp[S]) complete() bool {
	return op.progress > 0 && op.progress == int64(len(op.whole.buf))
}

func (op *wholeOp[S]) settle(c env.Claim, err error) (again exec.Sender[int], _ error) {
	switch {
	case op.writes:
		return nil, op.settleWrites(c, err)
	case op.atOffset:
		return nil, err
	}
	return op.settleReads(c, err)
}

func (op *wholeOp[S]) settleReads(c env.Claim, err error) (again exec.Sender[int], _ error) {
	o, taken := op.objects[0], loop.Taken{Bytes: op.whole.buf[:op.progress]}
	if err == io.ErrUnexpectedEOF { //nolint:errorlint // The stepper's own.
		taken.Err = io.EOF
	} else if err != nil && isFromKernel(err) {
		taken.Err = err
	}
	// A race drops a report of a stop, so there the bytes go back instead.
	stopped := err == exec.ErrStopped //nolint:errorlint // The stepper's own.
	switch {
	case op.progress == 0 && (taken.Err == nil || o == nil), stopped && !claim.Ref(c).InRace():
		return nil, err
	case !stopped && err != nil && op.progress > 0 && claim.Ref(c).InRaceBeyondGathering():
		if o == nil || errors.Is(err, ErrBusy) || !o.undo(taken) {
			return nil, op.lost(err, undeliveredBytes(taken.Bytes))
		}
		op.progress = 0
		return nil, err
	case !stopped && c.Take():
		if err == nil && o != nil && c.Reversible() {
			o.offer(c, taken)
		}
		return nil, err
	case o == nil || errors.Is(err, ErrBusy) || !o.undo(taken):
		return nil, op.lost(err, undeliveredBytes(taken.Bytes))
	}
	op.progress = 0
	if !stopped {
		again = new(op.whole)
	}
	return again, exec.ErrStopped
}

func (op *wholeOp[S]) end(err error) (int, error) {
	op.whole = whole[S]{}
	op.spare.clear()
	return int(op.progress), err
}
