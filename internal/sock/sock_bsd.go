//go:build unix && !linux

package sock

import (
	"errors"
	"runtime"
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// keepAliveOptions are the options for the idle time and the interval, from each
// system's netinet/tcp.h. Elsewhere the system's own timing applies.
var keepAliveOptions = map[string][]int{
	"darwin":  {0x10, 0x101},
	"freebsd": {0x100, 0x200},
}[runtime.GOOS]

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

// lostInQueue reports whether an error of accept concerns only one connection.
func lostInQueue(err error, _ driver.Kind) bool { return errors.Is(err, syscall.ECONNABORTED) }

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
