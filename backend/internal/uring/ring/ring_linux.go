package ring

import (
	"errors"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A Ring is an io_uring instance that is never full. It is not safe for
// concurrent use.
type Ring struct {
	fd       int
	mappings [][]byte
	sq       queue[Entry]      // the kernel moves its head
	cq       queue[Completion] // the kernel moves its tail
	flags    *atomic.Uint32
	dropped  *atomic.Uint32

	// backlog[next:] are the entries that came when sq was full, in order.
	backlog []Entry
	next    int

	// failure is final. Whoever met it cannot tell which entries are still queued, and would
	// push them again.
	failure error
}

// A queue is shared with the kernel. Storing tail publishes the slots before it,
// and storing head gives them back. Both count up forever, and wrap.
type queue[T any] struct {
	head, tail *atomic.Uint32
	slots      []T // a power of two
}

func (q *queue[T]) len() int { return int(q.tail.Load() - q.head.Load()) }

func (q *queue[T]) at(position uint32) *T { return &q.slots[position&uint32(len(q.slots)-1)] }

// put reports false if q is full.
func (q *queue[T]) put(v *T) bool {
	if q.len() == len(q.slots) {
		return false
	}
	tail := q.tail.Load()
	*q.at(tail) = *v
	q.tail.Store(tail + 1)
	return true
}

const (
	enterGetEvents = 1 << 0 // IORING_ENTER_GETEVENTS
	flagOverflow   = 1 << 1 // IORING_SQ_CQ_OVERFLOW
)

var errDropped = errors.New("io_uring: the kernel ran out of memory and dropped a completion")

// Push queues e for the next Exchange. Its completion will carry id. The kernel
// sees entries in the order in which they were pushed.
func (r *Ring) Push(id uint64, e Entry) {
	e.id = id
	if len(r.backlog) > 0 || !r.sq.put(&e) {
		r.backlog = append(r.backlog, e)
	}
}

// Queued returns how many entries the kernel has yet to take.
func (r *Ring) Queued() int { return r.sq.len() + len(r.backlog) - r.next }

// Exchange submits the queued entries and passes each completion to handle,
// without waiting. It returns how many there were. That takes one system call
// for each ringful of entries, and none if there are none.
//
// Entries may be left queued: those that handle pushes, and those that the
// kernel has no memory for just now.
func (r *Ring) Exchange(handle func(Completion)) (completions int, err error) {
	for owed := r.Queued(); ; {
		taken := 0
		if owed > 0 {
			taken, err = r.submit()
			if err != nil {
				return completions, err
			}
		}
		n, err := r.reap(handle)
		completions += n
		owed -= taken
		if err != nil || owed <= 0 || taken+n == 0 {
			return completions, err
		}
	}
}

// submit offers the kernel a ringful. It takes less if an entry is malformed.
func (r *Ring) submit() (taken int, err error) {
	for r.next < len(r.backlog) && r.sq.put(&r.backlog[r.next]) {
		r.next++
	}
	if r.next > len(r.backlog)/2 {
		r.backlog, r.next = append(r.backlog[:0], r.backlog[r.next:]...), 0
	}
	offered := r.sq.len()
	err = r.enter(offered, 0, 0)
	return offered - r.sq.len(), err
}

// reap takes the completions that are there. The kernel keeps those that did not
// fit, and moves them into the queue only when it is asked to.
func (r *Ring) reap(handle func(Completion)) (n int, err error) {
	for {
		if head, tail := r.cq.head.Load(), r.cq.tail.Load(); head != tail {
			for ; head != tail; head++ {
				handle(*r.cq.at(head))
				n++
			}
			r.cq.head.Store(head)
		}
		if r.flags.Load()&flagOverflow == 0 {
			break
		}
		if err := r.enter(0, 0, enterGetEvents); err != nil {
			return n, err
		}
	}
	if r.dropped.Load() != 0 {
		return n, errDropped
	}
	return n, nil
}

// Await submits a ringful, and returns once there is a completion for Exchange to
// take, or a signal has come. While entries are left over for Exchange to submit, it
// does not wait: theirs may be the only completions to come.
func (r *Ring) Await() error {
	if r.next < len(r.backlog) {
		return r.enter(r.sq.len(), 0, enterGetEvents)
	}
	return r.enter(r.sq.len(), 1, enterGetEvents)
}

func (r *Ring) enter(submit, await int, flags uintptr) error {
	if r.failure != nil {
		return r.failure
	}
	_, _, errno := unix.Syscall6(unix.SYS_IO_URING_ENTER, uintptr(r.fd), uintptr(submit), uintptr(await), flags, 0, 0)
	switch errno {
	case 0, unix.EINTR, unix.EAGAIN, unix.EBUSY: // What was not done is still in the queues.
		return nil
	default:
		r.failure = os.NewSyscallError("io_uring_enter", errno)
		return r.failure
	}
}

// Close releases r. No entry that points to memory may be pending, since the
// kernel takes the ring down in its own time.
func (r *Ring) Close() error {
	err := os.NewSyscallError("close", unix.Close(r.fd))
	for _, mapping := range r.mappings {
		err = errors.Join(err, os.NewSyscallError("munmap", unix.Munmap(mapping)))
	}
	r.fd, r.mappings = -1, nil
	return err
}
