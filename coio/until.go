package coio

import (
	"errors"
	"fmt"
	"io"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
	"github.com/coio-go/senders/internal/trampoline"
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
// goes on from there. A second on the same b meanwhile fails with [ErrBusy].
//
// It completes where r's reads do, if they advertise that. Otherwise a line that
// b already holds is sent inside Start. A panic in r's method is sent as an error.
func ReadUntil(r Reader, b *Buffer, delimiter string) exec.Sender[int] {
	op := &until{reader: r, buffer: b, delimiter: delimiter, pattern: []byte(delimiter)}
	op.attributes = exec.AttributesOf(r.ReadSome(nil))
	if soleScheduler(op.attributes) == nil {
		op.attributes = exec.Attributes{Allocator: op.attributes.Allocator}
	}
	return op
}

type until struct {
	exec.Slot[int]
	reader     Reader
	buffer     *Buffer
	delimiter  string
	pattern    []byte // delimiter again
	attributes exec.Attributes

	read  exec.Sender[int] // made by the first run that reads
	env   env.Env
	vigil vigil
	next  exec.Sender[int] // read, and from a run's second step, under the vigil
	owner bool             // of buffer
	early exec.Result[int] // known without reading
	steps trampoline.Trampoline
}

func (op *until) Attributes() exec.Attributes { return op.attributes }

func (op *until) String() string { return describe.Sender(op.reader.ReadSome(nil)) }

func (op *until) Connect(r exec.Receiver[int]) exec.Operation {
	for !op.Claim(r) {
		op = &until{reader: op.reader, buffer: op.buffer, delimiter: op.delimiter, pattern: op.pattern, attributes: op.attributes}
	}
	return op
}

func (op *until) Start() {
	op.Begin()
	op.env, op.vigil, op.next = op.Slot.Env(), vigilOver(op.reader), nil
	n, err := op.begin()
	if n == 0 && err == nil {
		op.steps.Run(op)
		return
	}
	if op.early = (exec.Result[int]{Value: n}); err != nil {
		op.early = exec.Result[int]{Channel: exec.Error, Err: err}
	}
	if sch := op.attributes.OnValue; sch != nil {
		sch.Schedule().Connect((*untilHop)(op)).Start()
	} else {
		op.finish(op.early)
	}
}

func (op *until) begin() (int, error) {
	if op.delimiter == "" {
		return 0, errEmptyDelimiter
	}
	if op.owner = op.buffer.busy.CompareAndSwap(false, true); !op.owner {
		return 0, fmt.Errorf("coio: the buffer is in use: %w", ErrBusy)
	}
	return op.search()
}

// search returns the result, or zero and nil if there is more to read.
func (op *until) search() (int, error) {
	b := op.buffer
	n := b.find(op.delimiter, op.pattern)
	if n == 0 && len(b.contents()) >= b.limit() {
		return 0, fmt.Errorf("%w of %d bytes", ErrTooLong, b.limit())
	}
	return n, nil
}

func (op *until) Step() {
	if op.read == nil {
		op.read = algo.Defer(func() exec.Sender[int] { return op.reader.ReadSome(op.buffer.room(op.env.Allocator())) })
	}
	switch op.next {
	case nil:
		op.next = op.read
	case op.read:
		op.next = op.vigil.guard(op.read)
	}
	op.next.Connect(op).Start()
}

func (op *until) Env() env.Env { return op.env }

func (op *until) SetValue(read int) {
	if read <= 0 {
		op.SetError(io.ErrNoProgress)
		return
	}
	op.buffer.end += read
	switch n, err := op.search(); {
	case err != nil:
		op.SetError(err)
	case n > 0:
		op.finish(exec.Result[int]{Value: n})
	default:
		op.steps.Next(op)
	}
}

func (op *until) SetError(err error) {
	if n := len(op.buffer.contents()); n > 0 && err == io.EOF { //nolint:errorlint // A wrapped one is a failure.
		op.finish(exec.Result[int]{Value: n})
	} else {
		op.finish(exec.Result[int]{Channel: exec.Error, Err: err})
	}
}

func (op *until) SetStopped() { op.finish(exec.Result[int]{Channel: exec.Stopped}) }

func (op *until) finish(result exec.Result[int]) {
	if op.owner {
		op.owner = false
		op.buffer.busy.Store(false)
	}
	result.Send(op.Release())
}

// An untilHop is an until as the receiver of the hop that takes an early result
// to where a read would have completed. The hop cannot be stopped.
type untilHop until

func (h *untilHop) Env() env.Env       { return h.env.WithStopToken(env.StopToken{}) }
func (h *untilHop) SetValue(exec.Unit) { (*until)(h).finish(h.early) }
func (h *untilHop) SetStopped()        { (*until)(h).SetStopped() }

func (h *untilHop) SetError(err error) {
	(*until)(h).finish(exec.Result[int]{Channel: exec.Error, Err: err})
}
