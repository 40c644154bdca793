//go:build unix

package poll

import (
	"errors"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/backend/internal/readiness"
	"github.com/coio-go/senders/internal/driver"
)

// poll is the driver for poll(2), which every Unix has. Each wait takes time in
// proportion to the descriptors waited for, and is timed in milliseconds.
type poll struct {
	readiness.Table
	wakeReader, wakeWriter *os.File
	// fds begins with wakeReader. The rest are the subscribed descriptors, and
	// stay until a wait finds that nothing is waiting for them.
	fds    []unix.PollFd
	listed map[int32]bool
	// muted has those that reported an event which let no request go on, as a socket
	// with an entry in its error queue does, or on macOS a device. They would do so
	// again at once, so they are left out while they are tried by the clock.
	muted map[int32]bool
}

// New returns the driver.
func New() (driver.Driver, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	d := &poll{wakeReader: r, wakeWriter: w, listed: make(map[int32]bool), muted: make(map[int32]bool)}
	d.fds = []unix.PollFd{{Fd: int32(r.Fd()), Events: unix.POLLIN}}
	d.Subscribe = d.list
	return d, nil
}

func (d *poll) list(w *readiness.Watch) error {
	if fd := int32(w.FD); !d.listed[fd] { // A closed descriptor with this number may still be listed.
		d.listed[fd] = true
		d.fds = append(d.fds, unix.PollFd{Fd: fd})
	}
	w.Subscribed = true
	return nil
}

// endUnreported is the flag of a handle whose end poll(2) never reports. On macOS
// those are the named FIFOs (go.dev/issue/24164), which unlike pipes have a device
// number. A read that waits on one is also tried by the clock.
const endUnreported = 1

func (d *poll) Attach(h *driver.Handle) error {
	var stat unix.Stat_t
	if runtime.GOOS == "darwin" && h.Kind == driver.Pipe && unix.Fstat(int(h.FD), &stat) == nil &&
		stat.Mode&unix.S_IFMT == unix.S_IFIFO && stat.Dev != 0 {
		h.Flags = endUnreported
	}
	return d.Table.Attach(h)
}

// refresh makes fds ask for what the waiting requests need.
func (d *poll) refresh() {
	for i := range d.fds[1:] {
		entry := &d.fds[1+i]
		w := &d.Watches[entry.Fd]
		entry.Events = 0
		if !w.Retrying {
			delete(d.muted, entry.Fd)
		}
		if !w.Readers.Empty() {
			entry.Events |= unix.POLLIN
			if w.Readers.Front().Item.Handle.Flags&endUnreported != 0 {
				d.RetryLater(w)
			}
		}
		if !w.Writers.Empty() {
			entry.Events |= unix.POLLOUT
		}
		if entry.Events == 0 {
			w.Subscribed = false
			delete(d.listed, entry.Fd)
			delete(d.muted, entry.Fd)
		}
	}
	d.fds = slices.DeleteFunc(d.fds, func(entry unix.PollFd) bool { return entry.Events == 0 })
}

// unmuted returns fds, less the muted ones.
func (d *poll) unmuted() []unix.PollFd {
	if len(d.muted) == 0 {
		return d.fds
	}
	return slices.DeleteFunc(slices.Clone(d.fds), func(entry unix.PollFd) bool { return d.muted[entry.Fd] })
}

func (d *poll) Wait(timeout time.Duration) error {
	completed, err := d.Flush()
	if err != nil || !d.PollDue(len(d.fds)) {
		return err
	} else if completed {
		timeout = 0
	}
	d.refresh()
	timeout = d.Limit(timeout)
	milliseconds := -1
	if timeout != driver.Forever {
		milliseconds = int((timeout + time.Millisecond - 1) / time.Millisecond)
	}
	if timeout != 0 {
		runtime.Gosched() // Goroutines that the loop readied would wait for this thread's processor.
	}
	fds := d.unmuted()
	_, err = pollInParts(fds, milliseconds)
	if errors.Is(err, unix.EINTR) || errors.Is(err, unix.EAGAIN) {
		return nil // EAGAIN is a passing lack of kernel memory, on macOS and the BSDs.
	} else if err != nil {
		return os.NewSyscallError("poll", err)
	}
	for _, entry := range fds[1:] {
		if entry.Revents != 0 {
			d.dispatch(entry)
		}
	}
	if fds[0].Revents != 0 {
		var wakes [64]byte
		if _, err := d.wakeReader.Read(wakes[:]); err != nil {
			return err
		}
	}
	_, err = d.Flush()
	return err
}

func (d *poll) dispatch(entry unix.PollFd) {
	progress := d.Dispatch(int(entry.Fd), readiness.Event{
		Readable:  entry.Revents&unix.POLLIN != 0,
		Writable:  entry.Revents&unix.POLLOUT != 0,
		Irregular: entry.Revents&(unix.POLLERR|unix.POLLHUP|unix.POLLNVAL) != 0,
	})
	if !progress {
		d.muted[entry.Fd] = true
		d.RetryLater(&d.Watches[entry.Fd])
	}
}

// partMilliseconds is the longest sleep on only a part of the descriptors.
const partMilliseconds = 5

// pollInParts is [unix.Poll] for any number of descriptors. One call refuses
// more than RLIMIT_NOFILE, and on macOS more than 10,240. It then sleeps only
// on the first part, and so may return early.
func pollInParts(fds []unix.PollFd, milliseconds int) (ready int, err error) {
	ready, err = unix.Poll(fds, milliseconds)
	if !errors.Is(err, unix.EINVAL) || len(fds) == 1 {
		return ready, err
	}
	first, rest := fds[:len(fds)/2], fds[len(fds)/2:]
	ready, err = pollInParts(rest, 0)
	if err != nil {
		return 0, err
	}
	if ready > 0 {
		milliseconds = 0
	} else if milliseconds < 0 || milliseconds > partMilliseconds {
		milliseconds = partMilliseconds
	}
	more, err := pollInParts(first, milliseconds)
	return ready + more, err
}

func (d *poll) Wake() {
	_, _ = d.wakeWriter.Write([]byte{0}) // Each Wait empties the pipe, and both ends are open.
}

func (*poll) Yield() { runtime.Gosched() }

func (d *poll) Close() error { return errors.Join(d.wakeReader.Close(), d.wakeWriter.Close()) }
