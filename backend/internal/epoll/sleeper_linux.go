package epoll

import (
	"encoding/binary"
	"errors"
	"os"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/epoch"
)

// A sleeper owns an epoll instance, and waits for its events in one of two ways.
//
// Parked in Go's poller, a loop gives up its processor at once and is woken
// without a system call, which is what the goroutines around it need. But each
// event then takes four more system calls to reach it. So a loop that has had
// only brief sleeps for a while, none ended by a goroutine, blocks in the kernel
// instead, for at most maxBlock at a time.
//
// The instance holds a timerfd, because epoll and the runtime both round a short
// timeout up to a millisecond, and an eventfd for wake-ups. Neither is ever read: each
// expiry or write is a new edge.
type sleeper struct {
	fd, timer, wakeup int
	parker            *parker

	// inKernel says how the next sleep will wait. It changes only as a sleep ends.
	// So if Wake reads a stale value, the sleep that it was meant for is over.
	inKernel atomic.Bool

	briefSleeps int           // in a row
	givesWay    int           // how many more parks begin by letting other goroutines run
	waited      bool          // in the last sleep, or may have
	parked      bool          // since the last Yield
	yielded     bool          // since the last sleep, so a wake-up event may be Yield's own
	timerAt     time.Duration // since epoch: when the timer goes off, or last did
}

const (
	briefSleep         = 250 * time.Microsecond
	briefSleepsToBlock = 16
	maxBlock           = time.Millisecond

	// parksAfterWake is how many parks after a Wake give way, expecting more of them.
	parksAfterWake = 4
)

// blockers counts the loops of the process whose inKernel is set.
var blockers atomic.Int32

func newSleeper() (_ *sleeper, err error) {
	s := &sleeper{fd: -1, timer: -1, wakeup: -1}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	s.fd, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	s.timer, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	s.wakeup, err = unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("eventfd", err)
	}
	s.parker, err = newParker(s.fd)
	if err != nil {
		return nil, err
	}
	for _, fd := range []int{s.timer, s.wakeup} {
		if err := control(s.fd, unix.EPOLL_CTL_ADD, fd, unix.EPOLLIN|unix.EPOLLET); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// sleep returns events once there are some, Wake is called or timeout has passed.
// It may return sooner. Unless events are awaited, it need not look for them.
func (s *sleeper) sleep(timeout time.Duration, awaited bool, room []unix.EpollEvent) ([]unix.EpollEvent, error) {
	yielded := s.yielded
	s.yielded, s.waited = false, true
	if timeout != 0 && !yielded && s.inKernel.Load() {
		return s.block(timeout, room)
	}
	if timeout != 0 && !yielded && (s.parker.armed || !awaited) { // If armed, the park takes a look of its own.
		return s.park(timeout, awaited, room)
	}
	events, err := poll(s.fd, room)
	if len(events) > 0 {
		s.waited = false
		return events, s.parker.disarm()
	} else if err != nil || timeout == 0 || yielded {
		return nil, err
	}
	return s.park(timeout, false, room)
}

func (s *sleeper) park(timeout time.Duration, mustLook bool, room []unix.EpollEvent) ([]unix.EpollEvent, error) {
	s.parked = true
	began := time.Since(epoch.Start)
	// Go runs a goroutine that was just woken before all others. So if many goroutines
	// post to the loop, it would run a turn for each. Going to the back of the run
	// queue first lets them all post, and one turn serves them.
	if s.givesWay > 0 {
		s.givesWay--
		runtime.Gosched()
	}
	if timeout != driver.Forever {
		due, err := s.setTimer(began + timeout)
		if err != nil {
			return nil, err
		} else if due {
			return poll(s.fd, room)
		}
	}
	ready, err := s.parker.park()
	if !ready {
		s.givesWay = parksAfterWake
	}
	s.noteSleep(began)
	// A Wake that came before the park has kept it from looking at the source.
	if err == nil && (ready || mustLook && !s.parker.entered) {
		return poll(s.fd, room)
	}
	return nil, err
}

func (s *sleeper) block(timeout time.Duration, room []unix.EpollEvent) ([]unix.EpollEvent, error) {
	if err := s.parker.disarm(); err != nil {
		return nil, err
	}
	began := time.Since(epoch.Start)
	if timeout == driver.Forever || timeout > maxBlock {
		timeout = maxBlock
	}
	// With no processor to spare, goroutines that the loop readied would wait for
	// the runtime to take this one back.
	if int(blockers.Load()) >= runtime.GOMAXPROCS(0) {
		runtime.Gosched()
	}
	due, err := s.setTimer(began + timeout)
	if err != nil {
		return nil, err
	} else if due {
		return poll(s.fd, room)
	}
	n, err := unix.EpollWait(s.fd, room, -1)
	if errors.Is(err, unix.EINTR) {
		return nil, nil
	} else if err != nil {
		return nil, os.NewSyscallError("epoll_wait", err)
	}
	for _, e := range room[:n] {
		if int(e.Fd) == s.wakeup {
			s.givesWay = parksAfterWake
		}
	}
	s.noteSleep(began)
	return room[:n], nil
}

// noteSleep chooses how the next sleep will wait.
func (s *sleeper) noteSleep(began time.Duration) {
	if s.givesWay == 0 && time.Since(epoch.Start)-began < briefSleep {
		s.briefSleeps = min(s.briefSleeps+1, briefSleepsToBlock)
	} else {
		s.briefSleeps = 0
	}
	s.setInKernel(s.briefSleeps == briefSleepsToBlock)
}

func (s *sleeper) setInKernel(inKernel bool) {
	if inKernel == s.inKernel.Load() {
		return
	}
	s.inKernel.Store(inKernel)
	if inKernel {
		blockers.Add(1)
	} else {
		blockers.Add(-1)
	}
}

// setTimer has the timer go off by at, unless that is due already. It leaves alone
// a timer that will go off soon enough, which under a steady stream of timeouts
// that never fire is nearly always.
func (s *sleeper) setTimer(at time.Duration) (due bool, err error) {
	now := time.Since(epoch.Start)
	if at <= now || now < s.timerAt && s.timerAt <= at {
		return at <= now, nil
	}
	s.timerAt = at
	value := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(at - now))}
	return false, os.NewSyscallError("timerfd_settime", unix.TimerfdSettime(s.timer, 0, &value, nil))
}

// Interrupt ends the sleep in progress, or else the next one or the next look for
// events. Any goroutine may call it.
func (s *sleeper) Interrupt() {
	var one [8]byte
	binary.NativeEndian.PutUint64(one[:], 1)
	_, _ = unix.Write(s.wakeup, one[:]) // It fails only after 2^64 writes.
}

// Wake implements [driver.Driver].
func (s *sleeper) Wake() {
	if s.inKernel.Load() {
		s.Interrupt()
	} else {
		s.parker.wake()
	}
}

// Yield parks for no time. Unlike after [runtime.Gosched], the scheduler then
// finds nothing to run, and so polls the network for the other goroutines. A park
// since the last Yield has done as much.
func (s *sleeper) Yield() {
	if s.parked {
		s.parked = false
		return
	}
	s.yielded = true
	s.Interrupt() // A timer would end the park too, but setting one that soon takes microseconds.
	err := s.parker.disarm()
	if err == nil {
		_, err = s.parker.park()
	}
	if err != nil {
		runtime.Gosched()
	}
}

// Close implements [driver.Driver].
func (s *sleeper) Close() (err error) {
	s.setInKernel(false)
	if s.parker != nil {
		err = s.parker.gate.Close()
	}
	for _, fd := range []int{s.fd, s.timer, s.wakeup} {
		if fd >= 0 {
			err = errors.Join(err, os.NewSyscallError("close", unix.Close(fd)))
		}
	}
	return err
}
