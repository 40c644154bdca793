package coio

import (
	"io"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/trampoline"
)

// A VectorWriter is a stream that can be written from several buffers at once,
// as [Conn.WriteSomeVector] does.
type VectorWriter interface {
	WriteSomeVector([][]byte) exec.Sender[int]
}

// WriteSomeVector is like [Conn.WriteSome] for the concatenation of bufs, which
// it neither copies nor changes. [WriteAllVector] writes the rest too.
func (c *Conn) WriteSomeVector(bufs [][]byte) exec.Sender[int] {
	if bufs = skipEmpty(bufs); len(bufs) == 0 {
		return c.WriteSome(nil)
	}
	return newRequest(&c.object, gathering{bufs: bufs})
}

// WriteSomeVector is like [File.WriteSome] for the concatenation of bufs, which
// it neither copies nor changes. [WriteAllVector] writes the rest too.
func (f *File) WriteSomeVector(bufs [][]byte) exec.Sender[int] {
	if bufs = skipEmpty(bufs); len(bufs) == 0 {
		return f.WriteSome(nil)
	}
	return f.stream(motion{op: driver.WriteVector, bufs: bufs})
}

func skipEmpty(bufs [][]byte) [][]byte {
	for len(bufs) > 0 && len(bufs[0]) == 0 {
		bufs = bufs[1:]
	}
	return bufs
}

type gathering struct {
	bufs   [][]byte
	offset int64
}

func (gathering) name() string                          { return "write" }
func (gathering) result(r *driver.Request) (int, error) { return r.N, nil } //nolint:unparam // As requestKind has it.

func (g gathering) prepare(r *driver.Request, _ env.Env) {
	r.Op, r.Bufs, r.Offset = driver.WriteVector, g.bufs, g.offset
}

// WriteAllVector is like [WriteAll] for the concatenation of bufs, which it
// neither copies nor changes.
func WriteAllVector(w VectorWriter, bufs [][]byte) exec.Sender[int] {
	return &wholeVector{writer: w, bufs: bufs, first: w.WriteSomeVector(bufs)}
}

// maxWindow is as many buffers as a system call takes.
const maxWindow = 1024

type wholeVector struct {
	exec.Slot[int]
	writer VectorWriter
	bufs   [][]byte
	first  exec.Sender[int] // usually the only part

	env    env.Env
	vigil  vigil
	moved  int
	rest   [][]byte // of bufs, less skip bytes of the first
	skip   int
	window [][]byte // a copy of the start of rest, which can be cut
	steps  trampoline.Trampoline
}

func (op *wholeVector) Attributes() exec.Attributes { return partsAttributes(op.first) }

func (op *wholeVector) String() string { return describe.Sender(op.first) }

func (op *wholeVector) Connect(r exec.Receiver[int]) exec.Operation {
	for !op.Claim(r) {
		op = &wholeVector{writer: op.writer, bufs: op.bufs, first: op.first}
	}
	return op
}

func (op *wholeVector) Start() {
	op.Begin()
	op.env, op.vigil, op.moved, op.rest, op.skip = op.Slot.Env(), vigilOver(op.writer), 0, op.bufs, 0
	op.steps.Run(op)
}

func (op *wholeVector) Step() {
	next := op.first
	if op.moved > 0 {
		op.window = append(op.window[:0], op.rest[:min(len(op.rest), maxWindow)]...)
		op.window[0] = op.window[0][op.skip:]
		next = op.vigil.guard(op.writer.WriteSomeVector(op.window))
	}
	next.Connect(op).Start()
}

func (op *wholeVector) Env() env.Env { return op.env }

func (op *wholeVector) SetValue(n int) {
	op.moved += n
	for op.skip += n; len(op.rest) > 0 && op.skip >= len(op.rest[0]); op.rest = op.rest[1:] {
		op.skip -= len(op.rest[0])
	}
	switch {
	case len(op.rest) == 0:
		op.Slot.SetValue(op.moved)
	case n <= 0:
		op.SetError(io.ErrNoProgress)
	default:
		op.steps.Next(op)
	}
}

func (op *wholeVector) SetError(err error) {
	moved := op.moved
	sendPartial(op.Release(), moved, err)
}

func (op *wholeVector) SetStopped() { op.SetError(exec.ErrStopped) }
