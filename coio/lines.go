package coio

import (
	"bytes"
	"fmt"
	"io"

	"github.com/coio-go/senders/algo/stream"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/flow"
)

// linesBufferSize is what a buffer grows to while reads fill it, so that a file is not read
// in small pieces.
const linesBufferSize = 64 << 10

// Lines returns the stream of r's lines, each without its "\n" or "\r\n". The last need not
// have one. It reads only when a line is wanted, and does not close r.
//
// A line that is longer than b's limit, with its ending, fails the stream with an error that
// has its number and matches [ErrTooLong]. However the stream ends, what it has read and not
// given is still in b, and a later run goes on from there. If that does not matter, b may be
// nil, and the limit is [DefaultBufferLimit].
func Lines(r Reader, b *Buffer) stream.Stream[string] {
	if r == nil {
		panic("coio: Lines of a nil reader")
	}
	return stream.Stream[string](flow.New(func(s *flow.Scope, _ int, down flow.Sink[string]) flow.Source {
		l := &lines{scope: s, down: down, buffer: b, ownsBuffer: b == nil}
		if l.ownsBuffer {
			l.buffer = new(Buffer)
		}
		l.read = ReadUntil(r, l.buffer, "\n")
		s.Hold(l)
		return l
	}))
}

type lines struct {
	scope      *flow.Scope
	down       flow.Sink[string]
	buffer     *Buffer
	ownsBuffer bool
	read       exec.Sender[int]
	op         flow.Op[int]
	given      int
}

var newline = []byte("\n")

func (l *lines) Pump() (bool, error) {
	for !l.op.Running() && l.scope.Ready() {
		length, err := l.nextLength()
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped one is the reader's own failure.
			return true, nil
		case err == exec.ErrStopped: //nolint:errorlint // As the operation gives it.
			return true, err
		case err != nil:
			return true, fmt.Errorf("line %d: %w", l.given+1, err)
		case length == 0:
			continue
		}
		line, whole := bytes.CutSuffix(l.buffer.Next(length), newline)
		l.given++
		l.scope.Spend()
		more := l.down.Push(string(bytes.TrimSuffix(line, []byte("\r"))), flow.Receipt{})
		// A terminal reports its end only once, so the reader must not be asked again.
		if !more || !whole {
			return !whole, nil
		}
	}
	return false, nil
}

// nextLength returns the length of the next line, or starts a read and returns zero.
func (l *lines) nextLength() (int, error) {
	if l.op.Finished() {
		length, err := l.op.Take()
		return length.Value, err
	}
	// If another has the buffer, the read says so.
	if b := l.buffer; !b.busy.Load() {
		if length := b.find("\n"); length > 0 {
			return length, nil
		}
		if size := min(2*len(b.storage), linesBufferSize, b.limit()); b.end == len(b.storage) && size > len(b.storage) {
			allocator := l.scope.Env().Allocator()
			b.moveTo(allocator.Alloc(size), allocator)
		} else {
			b.moveToFront()
		}
	}
	l.op.Start(l.scope, l.read)
	return 0, nil
}

func (l *lines) Drop(s *flow.Scope) {
	if l.op.Finished() && l.op.Err() != io.EOF { //nolint:errorlint // As above.
		s.Note(l.op.Err()) // A line that it found is still in the buffer.
	}
	if l.ownsBuffer {
		l.buffer.Release()
	}
}
