//go:build unix

package coio

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

const errRefused = syscall.ECONNREFUSED

// hangUps are the errors of using a connection that its peer has abandoned.
var hangUps = []error{syscall.ECONNRESET, syscall.EPIPE}

// socketIsReady is the attempt of a request that only waits.
func socketIsReady(r *driver.Request) bool { return isReady(r.Handle.FD, r.Op) }

// duplicateSocket returns a duplicate of original that is closed on exec.
func duplicateSocket(original syscall.Conn) (driver.FD, error) {
	return withDescriptor(original, func(fd uintptr) (driver.FD, error) {
		duplicate, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, syscall.Stderr+1)
		if err != nil {
			return 0, os.NewSyscallError("fcntl", err)
		}
		// Package net's sockets are in this mode, unless someone has undone that.
		if err := syscall.SetNonblock(duplicate, true); err != nil {
			return 0, errors.Join(os.NewSyscallError("fcntl", err), syscall.Close(duplicate))
		}
		return driver.FD(duplicate), nil
	})
}
