package coio

import (
	"errors"
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// SyscallConn gives access to the descriptor, as in package net. The descriptor
// stays open while a function that was given it runs.
//
// Control may be called from anywhere. Read and Write are for ordinary
// goroutines: they block as those of [Conn.NetConn] do, under the same deadlines.
// They call their function again whenever the socket is ready. Read fails while
// the socket holds input that the loser of a race has put back.
func (s *socket) SyscallConn() (syscall.RawConn, error) {
	if !s.isOS() {
		return nil, s.fail("raw-control", errNotOS)
	}
	return rawConn{s}, nil
}

var errLeftovers = errors.New("input that was put back must be read first, and is not in the descriptor")

type rawConn struct{ socket *socket }

func (c rawConn) Control(f func(fd uintptr)) error {
	return c.socket.control("raw-control", func(_ driver.System, fd driver.FD) error {
		f(uintptr(fd))
		return nil
	})
}

func (c rawConn) Read(f func(fd uintptr) bool) error {
	return c.repeat(&c.socket.duplex().in, driver.WhenReadable, f)
}

func (c rawConn) Write(f func(fd uintptr) bool) error {
	return c.repeat(&c.socket.duplex().out, driver.WhenWritable, f)
}

// repeat calls f on the calling goroutine, since a driver runs no user's code.
func (c rawConn) repeat(d *direction, wait driver.Op, f func(fd uintptr) bool) error {
	if err := d.enter(nil); err != nil {
		return err
	}
	defer d.lock.unlock()
	if wait.Inbound() && d.object.handle.BeginTaking() {
		return d.object.fail("raw-read", errLeftovers)
	}
	for {
		done := false
		err := c.Control(func(fd uintptr) { done = f(fd) })
		if err != nil || done {
			return err
		}
		if _, err := d.run(nil, newRequest(d.object, awaitingReady{d.name, wait.Inbound(), socketIsReady})); err != nil {
			return err
		}
		if err := d.admit(nil); err != nil {
			return err
		}
	}
}
