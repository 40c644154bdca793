package coio

import (
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
)

// An intake reads a source into a buffer that it borrows as late as it can. It is the largest part
// of an idle connection.
type intake struct {
	source    Reader
	size      int
	allocator env.Allocator
	// whenReady is the request that calls attempt once the source is readable. Its Buf is the
	// buffer, however that is filled, and is nil unless borrowed.
	whenReady request[int, *intake]
}

// init takes in.attempt, or a function that may call that.
func (in *intake) init(attempt func(*driver.Request) bool) {
	in.whenReady.kind, in.whenReady.call.Attempt = in, attempt
}

// The next three make in its request's kind.

func (*intake) name() string                         { return "read" }
func (*intake) prepare(r *driver.Request, _ env.Env) { r.Op = driver.WhenReadable }

func (*intake) result(r *driver.Request) (int, error) {
	return attempting{op: driver.WhenReadable}.result(r)
}

// read returns the sender of the next read, which leaves its bytes in the buffer.
func (in *intake) read() exec.Sender[int] {
	if _, isTLS := in.source.(*TLSConn); isTLS {
		return (*tlsIntake)(in)
	}
	if f, isFile := in.source.(*File); !isFile || f.canTry() {
		in.whenReady.object = objectOf(in.source)
		if in.whenReady.object != nil {
			return &in.whenReady
		}
	}
	return in.source.ReadSome(in.borrow())
}

func (in *intake) attempt(r *driver.Request) (done bool) {
	r.Buf = in.borrow()
	if f, isFile := in.source.(*File); isFile {
		done = f.tryRead(r)
	} else {
		done = in.whenReady.object.tryRead(r)
	}
	if !done {
		in.giveBack()
	}
	return done
}

func (in *intake) borrow() []byte {
	in.whenReady.call.Buf = in.allocator.Alloc(in.size)
	return in.borrowed()
}

func (in *intake) borrowed() []byte { return in.whenReady.call.Buf }

// handOver returns the buffer, which the caller must now free.
func (in *intake) handOver() (buf []byte) {
	buf, in.whenReady.call.Buf = in.borrowed(), nil
	return buf
}

func (in *intake) giveBack() {
	if buf := in.handOver(); buf != nil {
		in.allocator.Free(buf)
	}
}

// clear lets go of the buffer and the source.
func (in *intake) clear() {
	in.giveBack()
	in.source, in.allocator, in.whenReady.object = nil, nil, nil
}
