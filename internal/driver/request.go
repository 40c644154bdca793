package driver

import "github.com/coio-go/senders/internal/list"

// An Op is what a [Request] asks for.
type Op uint8

// The operations. A stream's Read or Write never has an empty buffer.
const (
	// Read fills some of Buf, from Offset if the handle is a File. N is zero at
	// the end of the stream.
	Read Op = iota
	// Accept sets Accepted, which is closed on exec and not yet attached, and
	// Addr. It passes over a connection that was aborted while it queued.
	Accept
	// Receive fills N of Messages, at least one.
	Receive
	// WhenReadable calls Attempt at once, or when the handle may have something
	// to read, and again until it reports true.
	WhenReadable

	// Write writes N bytes of Buf, at least one, at Offset if the handle is a
	// File. On Windows it never is.
	Write
	// WriteVector is like Write for the concatenation of Bufs, on a handle that
	// is no File. Some may be empty, and there may be more than one call takes.
	WriteVector
	// Connect connects to Addr.
	Connect
	// Send sends the first N of Messages, at least one.
	Send
	// WhenWritable is like WhenReadable, for room to write.
	WhenWritable
)

// AtPosition stands for a File's own position, in place of an offset. No driver is
// given it: only a plain system call locks a position that others may share. A
// handle that is no File ignores Offset.
const AtPosition = -1

// Inbound reports whether op waits for something to read.
func (op Op) Inbound() bool { return op < Write }

// A Request is one operation on a handle, and its result.
type Request struct {
	Op Op
	// Together says that this read of a File had better wait for others, if the driver can make
	// them in one call.
	Together bool
	// Begun and Tag are the driver's, and zero at Submit.
	Begun bool
	Tag   uint32

	Handle *Handle
	Buf    []byte
	Offset int64
	// Attempt makes a call that does not wait, and reports false if it would
	// have had to. It may set the request's Buf, N and Err.
	Attempt func(*Request) (done bool)
	*Extra  // may be nil for Read, Write and the two that make attempts

	N   int
	Err error // the system's own error number, or ErrCanceled

	// Owner is the core's.
	Owner interface{ Completed() }
	// Link is for the driver's queues.
	Link list.Link[*Request]
}

// Extra is what only the less common operations need.
type Extra struct {
	Bufs     [][]byte
	Messages []Message
	Addr     Addr
	Accepted FD
}

// Complete hands r, with its result, back to the core. It runs no user's code,
// but may close the descriptor if r was its last request.
func (r *Request) Complete() { r.Owner.Completed() }

// A Prefetcher can load the memory that its completion will touch, to no other effect. An
// Owner may be one.
//
// With thousands of busy connections, each one's state has left the caches by its next turn.
// Go has no prefetch instruction, but plain loads for many connections in a row overlap, where
// the same misses would otherwise come one after another.
type Prefetcher interface{ Prefetch() }
