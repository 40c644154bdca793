package epoll

import (
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/backend/internal/readiness"
	"github.com/coio-go/senders/internal/driver"
)

// A Driver needs Linux 3.2, as Go does.
//
// A descriptor is added, edge-triggered in both directions, the first time that
// a request must wait for it, and leaves when it is closed. If a duplicate keeps
// it open, its events go to the next descriptor with that number, whose requests are
// only tried once too often.
type Driver struct {
	readiness.Table
	*sleeper

	polled bool // the last Wait asked for events
	events [readiness.MaxReads]unix.EpollEvent

	// The last streak polls have each found, at once, only input on streakFD.
	streak   int
	streakFD int32
}

// New returns a [Driver].
func New() (driver.Driver, error) {
	d := new(Driver)
	if err := d.Open(); err != nil {
		return nil, err
	}
	return d, nil
}

// Open readies d.
func (d *Driver) Open() (err error) {
	d.Subscribe = d.add
	d.sleeper, err = newSleeper()
	return err
}

const irregularEvents = unix.EPOLLERR | unix.EPOLLHUP | unix.EPOLLRDHUP | unix.EPOLLPRI

const allEvents = unix.EPOLLIN | unix.EPOLLOUT | irregularEvents | unix.EPOLLET

func (d *Driver) add(w *readiness.Watch) (err error) {
	if !w.Muted {
		err = control(d.fd, unix.EPOLL_CTL_ADD, int(w.FD), allEvents)
	}
	if w.Muted || errors.Is(err, unix.EEXIST) { // The same file had this number before.
		err = control(d.fd, unix.EPOLL_CTL_MOD, int(w.FD), allEvents)
	}
	if err == nil {
		w.Subscribed, w.Muted = true, false
	}
	return err
}

// maxUnheeded events cost about as much as muting a descriptor and adding it again.
const maxUnheeded = 4

// mute keeps each packet from waking the loop while no one reads, as when a proxy's other side
// is the slower. The kernel announces all input as possibly urgent too. When a read next waits,
// changing the events back reports whatever has come meanwhile.
func (d *Driver) mute(w *readiness.Watch) {
	// It fails if the descriptor has been closed.
	w.Muted = control(d.fd, unix.EPOLL_CTL_MOD, int(w.FD), allEvents&^(unix.EPOLLIN|unix.EPOLLPRI)) == nil
	w.Unheeded = 0
}

// minToPrefetch is how many loads it takes for overlapping them to pay.
const minToPrefetch = 8

// maxIdleEvents bounds those that one Wait passes over, since they may keep coming.
const maxIdleEvents = 128

// Wait implements [driver.Driver].
func (d *Driver) Wait(timeout time.Duration) error {
	completed, err := d.Flush()
	if err != nil || completed && d.Waiting() == 0 {
		return err
	}
	if served, err := d.tryLoneRead(); served || err != nil {
		return err
	}
	// If Flush completed anything, the loop has a turn to run and will call again soon.
	// So the system call for events is skipped, but never twice running, lest a stream
	// of ready writes starve the requests that wait.
	d.polled = (!completed || !d.polled) && d.PollDue(len(d.events))
	if !d.polled {
		return nil
	}
	if completed {
		timeout = 0
	}
	// Events that no request waits for may fill the room. To return then would have a Poll
	// end with work ready.
	for seen := 0; seen < maxIdleEvents; timeout = 0 {
		events, err := d.sleep(d.Limit(timeout), d.Waiting() > 0, d.events[:])
		if err != nil {
			return err
		}
		d.noteStreak(events)
		served, err := d.serve(events)
		if err != nil || completed || served || len(events) < len(d.events) {
			return err
		}
		seen += len(events)
	}
	return nil
}

// streakToSkipPolls makes a read that would block rare among those that it allows.
const streakToSkipPolls = 8

func (d *Driver) noteStreak(events []unix.EpollEvent) {
	switch {
	case d.waited || len(events) != 1 || events[0].Events&unix.EPOLLIN == 0:
		d.streak = 0
	case events[0].Fd == d.streakFD:
		d.streak = min(d.streak+1, streakToSkipPolls)
	default:
		d.streak, d.streakFD = 1, events[0].Fd
	}
}

// tryLoneRead spares a poll when the only request that waits is a read whose sender keeps
// ahead of it. Its event stays in the kernel for the next poll, and one too many does no harm.
func (d *Driver) tryLoneRead() (served bool, err error) {
	fd := int(d.streakFD)
	if d.streak < streakToSkipPolls || d.Waiting() != 1 || fd >= len(d.Watches) || d.Watches[fd].Readers.Empty() {
		return false, nil
	}
	d.Dispatch(fd, readiness.Event{Readable: true})
	_, err = d.Flush()
	served = d.Waiting() == 0
	if !served {
		d.streak = 0
	}
	return served, err
}

// serve reports whether any request was completed, or came nearer to that.
func (d *Driver) serve(events []unix.EpollEvent) (progress bool, err error) {
	if len(events) >= minToPrefetch {
		for _, e := range events {
			if int(e.Fd) < len(d.Watches) {
				d.Prefetch(int(e.Fd))
			}
		}
	}
	for _, e := range events {
		if fd := int(e.Fd); fd != d.timer && fd != d.wakeup && fd < len(d.Watches) {
			progress = d.Dispatch(fd, readiness.Event{
				Readable:  e.Events&unix.EPOLLIN != 0,
				Writable:  e.Events&unix.EPOLLOUT != 0,
				Irregular: e.Events&irregularEvents != 0,
			}) || progress
			if w := &d.Watches[fd]; w.Unheeded >= maxUnheeded && w.Subscribed && w.Readers.Empty() {
				d.mute(w)
			}
		}
	}
	completed, err := d.Flush()
	return progress || completed, err
}

func control(epoll, op, fd int, events uint32) error {
	return os.NewSyscallError("epoll_ctl", unix.EpollCtl(epoll, op, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}))
}

// poll returns the events that an epoll instance has ready, without waiting.
func poll(epoll int, room []unix.EpollEvent) ([]unix.EpollEvent, error) {
	// The conversion in the argument list keeps room alive and in place. With no
	// timeout the call cannot block, so the scheduler need not hear of it.
	n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(epoll),
		uintptr(unsafe.Pointer(&room[0])), uintptr(len(room)), 0, 0, 0)
	if errno != 0 {
		return nil, os.NewSyscallError("epoll_pwait", errno)
	}
	return room[:n], nil
}
