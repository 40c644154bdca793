//go:build unix && !linux

package sock

import (
	"errors"
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// The options that time keep-alive probes have another number on each of these
// systems, so the system's own timing applies.
var keepAliveOptions []int

// NewSocket returns a socket that does not block and is closed on exec.
func NewSocket(family, sotype int) (driver.FD, error) {
	return configured(func() (int, error) { return syscall.Socket(family, sotype, 0) })
}

func accept(listener *driver.Handle) (fd driver.FD, peer syscall.Sockaddr, err error) {
	fd, err = configured(func() (fd int, err error) {
		fd, peer, err = syscall.Accept(int(listener.FD))
		return fd, err
	})
	if err == nil && listener.Kind == driver.TCP {
		TuneTCP(fd)
	}
	return fd, peer, err
}

// configured sets the flags of a new descriptor. macOS cannot set them as it
// makes one, so forks are held off meanwhile.
func configured(open func() (int, error)) (driver.FD, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fd, err := open()
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(fd)
	if err := syscall.SetNonblock(fd, true); err != nil {
		return 0, errors.Join(err, syscall.Close(fd))
	}
	return driver.FD(fd), nil
}
