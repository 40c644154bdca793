package uring

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/backend/internal/epoll"
	"github.com/coio-go/senders/backend/internal/uring/ring"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// ioUring needs Linux 5.13.
//
// A request that waits in a ring belongs to the thread that submitted it: only that
// thread can finish it, and it fails if the thread exits. Go lends a loop's thread
// to any goroutine, which may then sit in fsync(2). So nothing ever waits in the
// loop's own ring. Sockets wait in epoll, and the ring makes a turn's reads and
// writes, none of which can block, in one system call. That measures no slower than
// a ring on a locked thread, and leaves the loop an ordinary goroutine.
//
// Files must wait in a ring, so they have one on a thread of its own.
type ioUring struct {
	epoll.Driver
	ring  *ring.Ring
	store func(ring.Completion) // d.storeResult, bound once

	// batch keeps the buffers of the ring's entries on the heap: alive and in place.
	batch []*driver.Request

	cached  []*driver.Request // reads of files, to be tried together
	entries int
	files   *fileThread // started by the first request that needs it
}

// New returns the driver, whose ring takes that many entries in one system call.
func New(entries int) (driver.Driver, error) {
	r, err := ring.New(entries)
	if err != nil {
		return nil, err
	}
	d := &ioUring{ring: r, entries: entries}
	if err := d.Open(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	d.TransferAll, d.store = d.transferAll, d.storeResult
	return d, nil
}

// Attach takes files too.
func (d *ioUring) Attach(h *driver.Handle) error {
	if err := d.Driver.Attach(h); !errors.Is(err, driver.ErrBlocking) {
		return err
	}
	return nil
}

func (d *ioUring) Submit(r *driver.Request) (done bool) {
	if r.Handle.Kind != driver.File {
		return d.Driver.Submit(r)
	}
	if r.Together && !r.Handle.Direct {
		d.cached = append(d.cached, r)
		return false
	}
	r.N = sock.TransferAtOnce(r)
	return r.N > 0 || d.passToThread(r)
}

// readCached completes the reads that find their bytes in the page cache, and passes on the
// rest. It reports whether any was completed.
func (d *ioUring) readCached() (completed bool, err error) {
	if len(d.cached) == 0 {
		return false, nil
	}
	if err := d.transferAll(d.cached); err != nil {
		return false, err
	}
	for _, r := range d.cached {
		if r.N > 0 || d.passToThread(r) {
			r.Complete()
			completed = true
		}
	}
	clear(d.cached)
	d.cached = d.cached[:0]
	return completed, nil
}

// passToThread reports true if r has failed instead.
func (d *ioUring) passToThread(r *driver.Request) (done bool) {
	if d.files == nil {
		d.files, r.Err = startFileThread(d.entries, d.Interrupt)
		if r.Err != nil {
			return true
		}
	}
	d.files.add(r)
	return false
}

// Cancel leaves a file's request alone. It ends by itself, and its result stands.
func (d *ioUring) Cancel(r *driver.Request) {
	if r.Handle.Kind != driver.File {
		d.Driver.Cancel(r)
	}
}

func (d *ioUring) Wait(timeout time.Duration) error {
	completed, err := d.readCached()
	if err != nil {
		return err
	} else if completed {
		timeout = 0
	}
	if d.files == nil {
		return d.Driver.Wait(timeout)
	}
	completed, err = d.files.exchange()
	if err != nil {
		return err
	} else if completed {
		timeout = 0
	}
	if err := d.Driver.Wait(timeout); err != nil {
		return err
	}
	_, err = d.files.exchange()
	return err
}

// transferAll goes a ringful at a time, so that a burst leaves no backlog's memory behind.
func (d *ioUring) transferAll(batch []*driver.Request) error {
	for ringful := range slices.Chunk(batch, d.entries) {
		if err := d.transferRingful(ringful); err != nil {
			return err
		}
	}
	return nil
}

func (d *ioUring) transferRingful(batch []*driver.Request) error {
	d.batch = batch
	for i, r := range batch {
		raceBeforeTransfer(r)
		switch fd := int(r.Handle.FD); {
		case r.Handle.Kind == driver.File:
			d.ring.Push(uint64(i), ring.ReadCached(fd, r.Buf, r.Offset))
		case r.Op == driver.Read:
			d.ring.Push(uint64(i), ring.Receive(fd, r.Buf))
		default:
			d.ring.Push(uint64(i), ring.Send(fd, r.Buf))
		}
	}
	// One round is enough, unless the kernel is short of memory or gives an entry
	// to a worker.
	for owed := len(batch); ; {
		n, err := d.ring.Exchange(d.store)
		owed -= n
		if err == nil && owed > 0 {
			err = d.ring.Await()
		}
		if err != nil || owed == 0 {
			return err
		}
	}
}

func (d *ioUring) storeResult(c ring.Completion) {
	r := d.batch[c.ID]
	n, errno := c.Result()
	if errno != 0 && r.Handle.Kind == driver.File {
		return // As for sock.TransferAtOnce, a call that may wait finds the failure or the end.
	}
	switch errno {
	case 0:
		r.N = n
		raceAfterTransfer(r)
	case unix.EAGAIN:
		r.Err = driver.ErrWouldBlock
	case unix.EINTR, unix.ECANCELED, unix.ENOMEM: // The ring's trouble, not the socket's.
		r.N, r.Err = sock.Transfer(r)
	default:
		r.Err = errno
	}
}

func (d *ioUring) Close() (err error) {
	if d.files != nil {
		err = d.files.stop()
	}
	return errors.Join(err, d.Driver.Close(), d.ring.Close())
}
