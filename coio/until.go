package coio

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// ErrTooLong is matched by the error of a [ReadUntil] whose buffer has reached
// its limit without a delimiter.
var ErrTooLong = errors.New("coio: no delimiter within the buffer's limit")

var errEmptyDelimiter = errors.New("coio: ReadUntil needs a delimiter that is not empty")

// ReadUntil reads from r into b until b holds delimiter, and sends the length of
// the line: the bytes up to and including the first delimiter. The line is still
// in b, to be taken with [Buffer.Next], and so is whatever was read after it. If
// b already holds a line, nothing is read. It is coio's async_read_until.
//
// If the stream ends after bytes with no delimiter, they are sent as the last
// line, so check the line's end where a cut one would do harm. If it ends with b
// empty, the error is [io.EOF]. If b fills up first, it matches [ErrTooLong].
// However it fails or stops, all that it has read is in b, and a later ReadUntil
// goes on from there. A second on the same b meanwhile fails with [ErrBusy]. While it
// waits for a connection with b empty, b holds no memory.
//
// It completes where r's reads do, except that with a Reader of your own, a line
// that b already holds is sent inside Start. A panic in r's method is sent as an error.
func ReadUntil(r Reader, b *Buffer, delimiter string) exec.Sender[int] {
	return &until{reader: r, buffer: b, delimiter: delimiter}
}

type until struct {
	stepper[int]
	reader    Reader
	buffer    *Buffer
	delimiter string

	line   int            // its length, or notOwner
	spare  *spareTransfer // made on demand, since an idle connection needs none
	intake *intake        // during a read into an empty buffer
}

// notOwner says that another operation has the buffer.
const notOwner = -1

func (op *until) Attributes() exec.Attributes {
	o := objectOf(op.reader)
	return stepsAttributes(o, o)
}

func (op *until) String() string { return awaitedOn(op.reader, true) }

func (op *until) Connect(r exec.Receiver[int]) exec.Operation {
	if !op.Claim(r) {
		op = op.fresh()
		op.Bind(r)
	}
	return op
}

func (op *until) Start() {
	op.line = notOwner
	if op.buffer.busy.CompareAndSwap(false, true) {
		op.line = 0
	}
	o := objectOf(op.reader)
	op.run(op, o, o)
}

func (op *until) next(n int) (step, error) {
	if op.delimiter == "" {
		return step{}, errEmptyDelimiter
	} else if op.line == notOwner {
		return step{}, fmt.Errorf("coio: the buffer is in use: %w", ErrBusy)
	}
	b := op.buffer
	op.moved(n)
	op.line = b.find(op.delimiter)
	if op.line > 0 {
		return step{}, nil
	}
	if o := op.objects[0]; len(b.contents()) == 0 && o != nil && o.handle.Kind.IsSocket() {
		return op.readUnbuffered(), nil
	}
	room := b.room(op.env.Allocator())
	if len(room) == 0 {
		return step{}, fmt.Errorf("%w of %d bytes", ErrTooLong, b.limit())
	}
	if op.spare == nil {
		op.spare = new(spareTransfer)
	}
	return newStep(op.spare.read(op.reader, room), step{size: len(room), reads: true})
}

var intakes = sync.Pool{New: func() any {
	in := new(intake)
	in.init(in.attempt)
	return in
}}

// readUnbuffered gives up the empty buffer's memory until there is something to put in it.
func (op *until) readUnbuffered() step {
	b, in := op.buffer, intakes.Get().(*intake)
	in.source, in.allocator = op.reader, op.env.Allocator()
	in.size = min(max(len(b.storage), firstBufferSize), b.limit())
	b.moveTo(nil, nil)
	op.intake = in
	return step{sender: in.read(), size: in.size, reads: true}
}

func (op *until) moved(n int) {
	if in := op.intake; in != nil {
		if n > 0 {
			op.buffer.moveTo(in.handOver(), in.allocator)
		}
		in.clear()
		op.intake = nil
		intakes.Put(in)
	}
	op.buffer.end += n
}

func (op *until) complete() bool {
	op.line = cmp.Or(op.buffer.find(op.delimiter), len(op.buffer.contents()))
	return op.line > 0
}

// settle only has to win, since the line stays in the buffer.
func (op *until) settle(c env.Claim, err error) (again exec.Sender[int], _ error) {
	o := op.objects[0]
	if err == nil && !c.Win() || err != nil && o != nil && !o.takeRead(c, nil, err) {
		return op.fresh(), exec.ErrStopped
	}
	return nil, err
}

func (op *until) fresh() *until {
	return &until{reader: op.reader, buffer: op.buffer, delimiter: op.delimiter}
}

func (op *until) end(err error) (int, error) {
	if op.spare != nil {
		op.spare.clear()
	}
	if op.line != notOwner {
		op.moved(0)
		op.buffer.busy.Store(false)
	}
	return op.line, err
}
