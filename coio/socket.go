package coio

import (
	"cmp"
	"errors"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
)

// A socket is what connections, listeners and datagram sockets have in common.
type socket struct {
	object
	network       string
	local, remote driver.Addr
	lanes         atomic.Pointer[duplex] // made for the first adapter
	file          socketFile
}

// ioLoop returns the loop behind sch and its socket calls, or [ErrNoIO].
func ioLoop(sch exec.Scheduler) (*loop.Loop, driver.System, error) {
	l := loopOf(sch)
	if l == nil {
		return nil, nil, ErrNoIO
	}
	system, err := l.System()
	return l, system, err
}

// attach makes s, whose network is set, the owner of fd. If that fails, fd is
// closed through system.
func (s *socket) attach(l *loop.Loop, system driver.System, fd driver.FD) error {
	kind, err := sock.Kind(s.network)
	if err == nil {
		s.describer = s
		err = l.Attach(&s.handle, fd, kind)
	}
	if err != nil {
		return errors.Join(err, system.Release(fd, kind))
	}
	return nil
}

// bind makes s a new socket on sch's context, bound to address.
func (s *socket) bind(sch exec.Scheduler, class networkClass, network, address string) (err error) {
	s.network = network
	defer func() {
		if err != nil {
			err = &net.OpError{Op: "listen", Net: network, Addr: netAddr(network, s.local), Err: err}
		}
	}()
	l, system, err := ioLoop(sch)
	if err = cmp.Or(err, class.check(network)); err != nil {
		return err
	}
	if s.local, err = resolveLocal(l, network, address); err != nil {
		return err
	}
	fd, err := system.Listen(network, s.local)
	if err != nil {
		return err
	}
	if !isSimulated(l) {
		s.file.claim(s.local.Path)
	}
	if err = s.attach(l, system, fd); err == nil {
		err = s.learnLocalAddr()
	}
	if err != nil {
		s.file.remove()
	}
	return err
}

// learnLocalAddr asks the system what s is bound to, and closes s if that fails.
func (s *socket) learnLocalAddr() error {
	local, err := s.handle.System().LocalAddr(s.handle.FD)
	if err != nil {
		return errors.Join(err, s.handle.Close())
	}
	s.local, s.handle.IPv6 = local, local.IP.Addr().Is6()
	return nil
}

func (s *socket) describe(op string, err error) error { return s.describeWith(s.remote, op, err) }

func (s *socket) describeWith(peer driver.Addr, op string, err error) error {
	if errors.Is(err, loop.ErrHandleClosed) {
		err = net.ErrClosed
	} else if errno, ok := err.(syscall.Errno); ok { //nolint:errorlint // Only a bare one lacks its call's name.
		err = os.NewSyscallError(strings.Replace(op, "dial", "connect", 1), errno)
	}
	described := &net.OpError{Op: op, Net: s.network, Addr: netAddr(s.network, s.local), Err: err}
	if remote := netAddr(s.network, peer); remote != nil {
		described.Source, described.Addr = described.Addr, remote
	}
	return described
}

// Close ends the socket's pending operations with [net.ErrClosed], and never
// waits. The descriptor is closed at once if there are none, and otherwise
// before the last is completed. If binding the socket made a file, Close removes
// it. A second Close returns [net.ErrClosed].
func (s *socket) Close() error {
	s.file.remove()
	return s.object.Close()
}

// Discard closes the socket.
func (s *socket) Discard() { _ = s.Close() }
