package coio

import (
	"errors"
	"fmt"
	"io"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/trampoline"
)

// A Reader is a stream that can be read, as [Conn.ReadSome] does.
type Reader interface {
	ReadSome([]byte) exec.Sender[int]
}

// A Writer is a stream that can be written, as [Conn.WriteSome] does.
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

// A PartialError says that a composed operation moved N bytes, at least one,
// before Err ended it. If it was stopped, Err is [exec.ErrStopped].
type PartialError struct {
	N   int
	Err error
}

var _ exec.ProgressError = (*PartialError)(nil)

// Error returns the count and the cause.
func (e *PartialError) Error() string { return fmt.Sprintf("after %d bytes: %v", e.N, e.Err) }

// Unwrap returns Err.
func (e *PartialError) Unwrap() error { return e.Err }

// WithCause implements [exec.ProgressError].
func (e *PartialError) WithCause(err error) error {
	if inner, ok := errors.AsType[*UnwrittenError](e.Err); ok {
		err = inner.WithCause(err)
	}
	return &PartialError{N: e.N, Err: err}
}

// ReadFull reads until buf is full, and sends its length. If it fails or is
// stopped after some bytes have been read, it sends a [*PartialError], whose
// cause is [io.ErrUnexpectedEOF] if the stream ended. It completes where r's
// reads do.
func ReadFull(r Reader, buf []byte) exec.Sender[int] {
	return newWhole(r, buf, 0, func(r Reader, rest []byte, _ int64) exec.Sender[int] { return r.ReadSome(rest) })
}

// WriteAll writes all of buf, and sends its length. If it fails or is stopped
// after some bytes have been written, it sends a [*PartialError]. It completes
// where w's writes do.
func WriteAll(w Writer, buf []byte) exec.Sender[int] {
	return newWhole(w, buf, 0, func(w Writer, rest []byte, _ int64) exec.Sender[int] { return w.WriteSome(rest) })
}

// ReadFullAt is like [ReadFull] for the bytes of r that begin at offset.
func ReadFullAt(r ReaderAt, buf []byte, offset int64) exec.Sender[int] {
	return newWhole(r, buf, offset, ReaderAt.ReadSomeAt)
}

// WriteAllAt is like [WriteAll] for the bytes of w that begin at offset.
func WriteAllAt(w WriterAt, buf []byte, offset int64) exec.Sender[int] {
	return newWhole(w, buf, offset, WriterAt.WriteSomeAt)
}

// A whole moves all of a buffer to or from a target, a part at a time.
type whole[T any] struct {
	exec.Slot[int]
	target T
	buf    []byte
	offset int64
	part   func(target T, rest []byte, offset int64) exec.Sender[int]
	first  exec.Sender[int] // usually the only part

	env   env.Env
	vigil vigil
	moved int
	steps trampoline.Trampoline
}

func newWhole[T any](target T, buf []byte, offset int64, part func(T, []byte, int64) exec.Sender[int]) exec.Sender[int] {
	return &whole[T]{target: target, buf: buf, offset: offset, part: part, first: part(target, buf, offset)}
}

func (op *whole[T]) Attributes() exec.Attributes { return partsAttributes(op.first) }

// partsAttributes takes each part to complete where the first does.
func partsAttributes(first exec.Sender[int]) exec.Attributes {
	a := exec.AttributesOf(first)
	if a.OnError != a.OnValue || a.OnError != a.OnStopped {
		a.OnError = nil
	}
	return a
}

// PostsTo vouches for the later parts only if the target is one of this package's.
func (op *whole[T]) PostsTo() *loop.Loop {
	if objectOf(op.target) == nil {
		return nil
	}
	return loop.PostsTo(op.first)
}

func (op *whole[T]) String() string { return describe.Sender(op.first) }

func (op *whole[T]) Connect(r exec.Receiver[int]) exec.Operation {
	for !op.Claim(r) {
		op = &whole[T]{target: op.target, buf: op.buf, offset: op.offset, part: op.part, first: op.first}
	}
	return op
}

func (op *whole[T]) Start() {
	op.Begin()
	op.env, op.vigil, op.moved = op.Slot.Env(), vigilOver(op.target), 0
	op.steps.Run(op)
}

func (op *whole[T]) Step() {
	next := op.first
	if op.moved > 0 {
		next = op.vigil.guard(op.part(op.target, op.buf[op.moved:], op.offset+int64(op.moved)))
	}
	next.Connect(op).Start()
}

func (op *whole[T]) Env() env.Env { return op.env }

func (op *whole[T]) SetValue(n int) {
	switch op.moved += n; {
	case op.moved >= len(op.buf):
		op.Slot.SetValue(op.moved)
	case n <= 0:
		op.SetError(io.ErrNoProgress)
	default:
		op.steps.Next(op)
	}
}

func (op *whole[T]) SetError(err error) {
	if op.moved > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	moved := op.moved
	sendPartial(op.Release(), moved, err)
}

func (op *whole[T]) SetStopped() { op.SetError(exec.ErrStopped) }

// sendPartial completes r for an operation that err ended after n bytes.
func sendPartial[T any](r exec.Receiver[T], n int, err error) {
	switch {
	case n > 0:
		r.SetError(&PartialError{N: n, Err: err})
	case fault.IsStopped(err):
		r.SetStopped()
	default:
		r.SetError(err)
	}
}
