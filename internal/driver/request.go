package driver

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
	// File.
	Write
	// WriteVector is like Write for the concatenation of Bufs. Some may be
	// empty, and there may be more than one system call takes.
	WriteVector
	// Connect connects to Addr.
	Connect
	// Send sends the first N of Messages, at least one. If the first names a Unix
	// socket that has no room, it fails with EAGAIN, since no event tells of room.
	Send
	// WhenWritable is like WhenReadable, for room to write.
	WhenWritable
	// Sync flushes a File to its device.
	Sync
)

// AtPosition is the Offset of a stream's request. On a Unix File it stands for
// the kernel's position, which the request advances. On a Windows File only a
// write has it, and goes to the end. A handle that is no File ignores Offset.
const AtPosition = -1

// Inbound reports whether op waits for something to read.
func (op Op) Inbound() bool { return op < Write }

// A Request is one operation on a handle, and its result.
type Request struct {
	Op Op
	// Begun and Tag are the driver's, and zero at Submit.
	Begun bool
	Tag   uint32

	Handle *Handle
	Buf    []byte
	Offset int64
	*Extra // nil for Read, Write and Sync

	N   int
	Err error // the system's own error number, or ErrCanceled

	// Owner is the core's.
	Owner      interface{ Completed() }
	prev, next *Request
}

// Extra is what only the less common operations need.
type Extra struct {
	Bufs     [][]byte
	Messages []Message
	Addr     Addr
	Accepted FD
	// Attempt makes a call that does not wait, and reports false if it would
	// have had to. It may set the request's Buf, N and Err.
	Attempt func(*Request) (done bool)
}

// Complete hands r, with its result, back to the core. It runs no user's code,
// but may close the descriptor if r was its last request.
func (r *Request) Complete() { r.Owner.Completed() }

// A Queue is a first-in, first-out list of requests, for a driver's use. A
// request is in at most one. The zero value is empty, and may be copied.
type Queue struct{ head, tail *Request }

// Front returns the oldest request, or nil.
func (q *Queue) Front() *Request { return q.head }

// Push appends r.
func (q *Queue) Push(r *Request) {
	r.prev = q.tail
	if q.tail == nil {
		q.head = r
	} else {
		q.tail.next = r
	}
	q.tail = r
}

// Remove takes out r, which must be in q.
func (q *Queue) Remove(r *Request) {
	if r.prev == nil {
		q.head = r.next
	} else {
		r.prev.next = r.next
	}
	if r.next == nil {
		q.tail = r.prev
	} else {
		r.next.prev = r.prev
	}
	r.prev, r.next = nil, nil
}
