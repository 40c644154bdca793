package coio

import (
	"io"
	"sync/atomic"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// A motion describes one read or write of a file.
type motion struct {
	op     driver.Op // Read, Write or WriteVector
	buf    []byte
	bufs   [][]byte // for WriteVector; the first is not empty
	offset int64    // or driver.AtPosition
}

func (m motion) name() string { return transferName(m.op) }
func (m motion) empty() bool  { return len(m.buf) == 0 && len(m.bufs) == 0 }

// count returns what the user is told of a call that moved n bytes.
func (m motion) count(n int) (int, error) {
	if n == 0 && m.op == driver.Read && !m.empty() {
		return 0, io.EOF
	}
	return n, nil
}

// stream returns the sender of m at f's position.
func (f *File) stream(m motion) exec.Sender[int] {
	if m.offset = driver.AtPosition; f.kind != driver.File && !f.blocking {
		return f.move(m) // The loop keeps the turns.
	}
	return &streamed{file: f, motion: m}
}

// move returns the sender of m, by way of the driver if that can do it.
func (f *File) move(m motion) exec.Sender[int] { return f.moveUsing(nil, m) }

// moveUsing is like move, and builds a plain transfer in spare unless that is nil.
func (f *File) moveUsing(spare *transfer, m motion) exec.Sender[int] {
	switch {
	case f.blocking, f.kind != driver.File && m.offset != driver.AtPosition:
		return f.moveOffLoop(m)
	case m.op == driver.WriteVector:
		return newRequest(&f.object, gathering{m.bufs, m.offset})
	case m.op == driver.Read && f.early && !m.empty():
		return newRequest(&f.object, attempting{driver.WhenReadable, func(r *driver.Request) bool {
			r.Buf = m.buf
			return f.tryRead(r)
		}})
	case spare == nil:
		spare = new(transfer)
	}
	*spare = transfer{object: &f.object, op: m.op, buf: m.buf, offset: m.offset}
	return spare
}

// turn returns the flag that a stream's op holds while it runs. Where there is a
// position, both directions need the same one.
func (f *File) turn(op driver.Op) *atomic.Bool {
	if f.kind == driver.File || op.Inbound() {
		return &f.turns[0]
	}
	return &f.turns[1]
}

// A streamed is a motion that takes its turn, and its offset, when it starts.
type streamed struct {
	exec.Slot[int]
	file   *File
	motion motion

	turn     *atomic.Bool // nil unless held
	transfer transfer
}

func (op *streamed) Attributes() exec.Attributes { return op.file.attributes() }

func (op *streamed) String() string { return op.file.awaited(op.motion.name()) }

func (op *streamed) Connect(r exec.Receiver[int]) exec.Operation {
	for !op.Claim(r) {
		op = &streamed{file: op.file, motion: op.motion}
	}
	return op
}

func (op *streamed) Start() {
	op.Begin()
	f, m := op.file, op.motion
	if turn := f.turn(m.op); turn.CompareAndSwap(false, true) {
		op.turn, m.offset = turn, f.streamOffset(m.op)
		f.moveUsing(&op.transfer, m).Connect(op).Start()
	} else {
		refuse[int](&f.object, m.name(), ErrBusy).Connect(op).Start()
	}
}

func (op *streamed) SetValue(n int) {
	op.file.advance(op.motion.op, n)
	op.end().SetValue(n)
}

func (op *streamed) SetError(err error) { op.end().SetError(err) }
func (op *streamed) SetStopped()        { op.end().SetStopped() }

func (op *streamed) end() exec.Receiver[int] {
	if op.turn != nil {
		op.turn.Store(false)
		op.turn = nil
	}
	return op.Release()
}

// canTry reports whether f can be read by an attempt, on the consumer.
func (f *File) canTry() bool { return canAwaitBlocking && f.kind != driver.File && !f.blocking }

// tryRead is an attempt that reads into r's buffer. A FIFO that has never had a
// writer would seem to have ended, but is not ready.
func (f *File) tryRead(r *driver.Request) (done bool) {
	return (!f.early || isReady(r.Handle.FD, driver.Read)) && f.object.tryRead(r)
}

type syncing struct{}

func (syncing) name() string                              { return "sync" }
func (syncing) prepare(r *driver.Request, _ env.Env)      { r.Op = driver.Sync }
func (syncing) result(*driver.Request) (exec.Unit, error) { return exec.Unit{}, nil }
