package coio

import (
	"cmp"
	"errors"
	"net"
	"os"
	"strings"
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
}

// A boundSocket is one that may have been given an address to receive at.
type boundSocket struct {
	socket
	removeFile *func() // that binding made, or nil; a pointer keeps the public types comparable
}

// attach makes s, whose network is set, the owner of fd. If that fails, fd is
// closed through system.
func (s *socket) attach(l *loop.Loop, system driver.System, fd driver.FD) error {
	kind, err := sock.Kind(s.network)
	if err == nil {
		s.describer, s.handle.Unix = s, sock.IsUnix(s.network)
		err = l.Attach(&s.handle, fd, kind)
	}
	if err != nil {
		return errors.Join(err, system.Release(fd, kind))
	}
	s.closeWhenCollected()
	return nil
}

// bind makes s a new socket on sch's context, bound to address.
func (s *boundSocket) bind(sch exec.Scheduler, class networkClass, network, address string) (err error) {
	s.network = network
	defer func() {
		if err != nil {
			err = &net.OpError{Op: "listen", Net: network, Addr: netAddr(network, s.local), Err: err}
		}
	}()
	l, system, err := ioLoop(sch)
	err = cmp.Or(err, class.check(network))
	if err != nil {
		return err
	}
	s.local = driver.Addr{Path: address}
	if !sock.IsUnix(network) {
		s.local, err = system.ListenAddr(network, address)
		if err != nil {
			return err
		}
	}
	fd, err := system.Listen(network, s.local)
	if err != nil {
		return err
	}
	s.removeFile = new(system.OwnPath(s.local.Path))
	err = s.attach(l, system, fd)
	if err == nil {
		err = s.learnLocalAddr()
	}
	if err != nil {
		(*s.removeFile)()
	}
	return err
}

// learnLocalAddr asks the system what s is bound to, and closes s if that fails.
func (s *socket) learnLocalAddr() error {
	local, err := s.handle.System().LocalAddr(s.handle.FD)
	if err != nil {
		return errors.Join(err, s.object.Close())
	}
	s.local, s.handle.IPv6 = local, local.IP.Addr().Is6()
	s.handle.Wildcard = s.handle.Kind == driver.Datagram && local.IP.Addr().IsUnspecified() && s.remote == driver.Addr{}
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
// before the last is completed. A second Close returns [net.ErrClosed].
func (s *socket) Close() error { return s.object.Close() }

// Discard closes the socket.
func (s *socket) Discard() { _ = s.Close() }

// Close is like [Conn.Close]. If binding the socket made a file, it also removes that.
func (s *boundSocket) Close() error {
	if s.removeFile != nil {
		(*s.removeFile)()
	}
	return s.socket.Close()
}

// Discard closes the socket.
func (s *boundSocket) Discard() { _ = s.Close() }
