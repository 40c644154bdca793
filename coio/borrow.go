package coio

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
)

// A Chunk is bytes that were read into a buffer on loan from an allocator. It is
// an [exec.Discarder]. Its copies stand for the same loan, and the zero value is
// one that has been released.
type Chunk struct {
	loan   *loan
	serial uint64
}

// A loan is recycled. Release moves its serial on, so a Chunk with an older one has
// been released.
type loan struct {
	serial    atomic.Uint64
	bytes     []byte
	allocator env.Allocator
}

var loans = sync.Pool{New: func() any { return new(loan) }}

// Bytes returns what was read, which is valid until Release, or nil after that.
func (c Chunk) Bytes() []byte {
	if c.loan == nil || c.loan.serial.Load() != c.serial {
		return nil
	}
	return c.loan.bytes
}

// Release gives the buffer back. Further calls do nothing.
func (c Chunk) Release() {
	if l := c.loan; l != nil && l.serial.CompareAndSwap(c.serial, c.serial+1) {
		l.allocator.Free(l.bytes)
		l.bytes, l.allocator = nil, nil
		loans.Put(l)
	}
}

// Discard releases the chunk.
func (c Chunk) Discard() { c.Release() }

// ReadBorrowed is like [Conn.ReadSome] with a buffer of size bytes that it takes
// from its environment's allocator only once there is something to read, so that
// an idle connection holds none. The chunk is never empty, and its receiver must
// release it. A size below one is an error.
func (c *Conn) ReadBorrowed(size int) exec.Sender[Chunk] { return readBorrowed(c, &c.object, size) }

// ReadBorrowed is like [Conn.ReadBorrowed]. Only a Unix pipe or terminal that is
// not in blocking mode waits without the buffer.
func (f *File) ReadBorrowed(size int) exec.Sender[Chunk] { return readBorrowed(f, &f.object, size) }

var errBufferSize = errors.New("buffer size must be at least one")

func readBorrowed(source Reader, o *object, size int) exec.Sender[Chunk] {
	if size < 1 {
		return refuse[Chunk](o, "read", errBufferSize)
	}
	return &borrowing{source: source, size: size}
}

// A borrowing is small and has pooled operations, as a [transfer] does.
type borrowing struct {
	source Reader
	size   int
}

func (s *borrowing) Attributes() exec.Attributes { return objectOf(s.source).attributes() }

func (s *borrowing) String() string { return objectOf(s.source).awaited("read") }

func (s *borrowing) Connect(r exec.Receiver[Chunk]) exec.Operation {
	op, _ := borrowOps.Get().(*borrowOp)
	if op == nil {
		op = new(borrowOp)
		op.init(op.attempt)
	}
	op.Bind(r)
	op.source, op.size = s.source, s.size
	return op
}

var borrowOps sync.Pool

type borrowOp struct {
	exec.Slot[Chunk]
	intake
	claim env.Claim
}

func (op *borrowOp) Start() {
	op.Begin()
	e := op.Slot.Env()
	op.allocator, op.claim = e.Allocator(), e.Claim()
	op.claim.Keep()
	op.read().Connect(op).Start()
}

func (op *borrowOp) Env() env.Env { return op.Slot.Env().EarlierStep() }

func (op *borrowOp) SetValue(n int) {
	c, taken := op.claim, loop.Taken{Bytes: op.borrowed()[:n]}
	if !isFree(c) && !c.Take() {
		op.refused(taken)
		return
	}
	l := loans.Get().(*loan)
	l.bytes, l.allocator = op.handOver()[:n], op.allocator
	chunk := Chunk{l, l.serial.Load()}
	if c.Reversible() {
		o := objectOf(op.source)
		ticket := o.handle.Ticket()
		c.OnDrop(func() bool {
			done := o.putBackLater(ticket, taken)
			if done {
				chunk.Release()
			}
			return done
		})
	}
	op.end().SetValue(chunk)
}

func (op *borrowOp) SetError(err error) {
	if isFree(op.claim) || !isFromKernel(err) || op.claim.Take() {
		op.end().SetError(err)
	} else {
		op.refused(loop.Taken{Err: err})
	}
}

func (op *borrowOp) SetStopped() { op.end().SetStopped() }

func (op *borrowOp) refused(taken loop.Taken) {
	o, c, again := objectOf(op.source), op.claim, &borrowing{op.source, op.size}
	if o.undo(taken) || taken.Err != nil {
		standBy(o, c, op.end(), again)
		return
	}
	err := undeliveredBytes(taken.Bytes)
	op.end().SetError(err)
}

func (op *borrowOp) end() exec.Receiver[Chunk] {
	op.clear()
	op.claim = env.Claim{}
	r := op.Release()
	borrowOps.Put(op)
	return r
}

// attempting is a read or write that an attempt makes when the object is ready.
type attempting struct {
	op      driver.Op // WhenReadable or WhenWritable
	attempt func(*driver.Request) bool
}

func (a attempting) prepare(r *driver.Request, _ env.Env) { r.Op, r.Attempt = a.op, a.attempt }
func (a attempting) name() string                         { return transferName(a.op) }

func (a attempting) result(r *driver.Request) (int, error) {
	if r.N == 0 && a.op.Inbound() {
		return 0, io.EOF
	}
	return r.N, nil
}
