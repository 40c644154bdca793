package coio

import (
	"math"
	"syscall"
	"time"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// SetOption sets a socket option whose value is an integer. The level and name
// are the system's, such as [syscall.SOL_SOCKET] and [syscall.SO_BROADCAST]. For
// other options, use SyscallConn.
func (s *socket) SetOption(level, name, value int) error {
	return s.control("set", func(system driver.System, fd driver.FD) error {
		if int64(value) < math.MinInt32 || int64(value) > math.MaxUint32 {
			return syscall.EINVAL // The system would see only the low bits.
		}
		if level == syscall.SOL_SOCKET && name == syscall.SO_LINGER {
			s.handle.LingerSet.Store(value >= 0)
		}
		return system.SetOption(fd, level, name, value)
	})
}

// Option returns the value of a socket option that is an integer.
func (s *socket) Option(level, name int) (value int, err error) {
	err = s.control("get", func(system driver.System, fd driver.FD) error {
		value, err = system.Option(fd, level, name)
		return err
	})
	return value, err
}

// SetReadBuffer asks for the system's receive buffer to be that many bytes.
func (s *socket) SetReadBuffer(bytes int) error {
	return s.SetOption(syscall.SOL_SOCKET, syscall.SO_RCVBUF, bytes)
}

// SetWriteBuffer asks for the system's send buffer to be that many bytes.
func (s *socket) SetWriteBuffer(bytes int) error {
	return s.SetOption(syscall.SOL_SOCKET, syscall.SO_SNDBUF, bytes)
}

// SetNoDelay says whether TCP sends a small write at once, which is the default,
// or holds it back for more to come (Nagle's algorithm).
func (c *Conn) SetNoDelay(on bool) error {
	return c.SetOption(syscall.IPPROTO_TCP, syscall.TCP_NODELAY, flagValue(on))
}

// SetKeepAlive says whether TCP probes an idle peer, which is the default.
func (c *Conn) SetKeepAlive(on bool) error {
	return c.SetOption(syscall.SOL_SOCKET, syscall.SO_KEEPALIVE, flagValue(on))
}

// SetKeepAlivePeriod sets how long TCP is idle before a probe, and between
// probes. The default is 15 seconds. period must be positive, and is rounded up
// to whole seconds.
func (c *Conn) SetKeepAlivePeriod(period time.Duration) error {
	return c.control("set", func(system driver.System, fd driver.FD) error {
		seconds := (period-1)/time.Second + 1
		if period <= 0 || seconds > math.MaxInt32 {
			return syscall.EINVAL
		}
		return sock.SetKeepAlivePeriod(system, fd, int(seconds))
	})
}

// SetLinger is like [net.TCPConn.SetLinger]. With zero, Close drops unsent data
// and resets the connection. With a negative number, the default, the system
// sends it after Close. With a positive one, some systems make the call that
// closes the descriptor wait for up to that long, which can hold up the loop.
func (c *Conn) SetLinger(seconds int) error {
	return c.SetOption(syscall.SOL_SOCKET, syscall.SO_LINGER, seconds)
}

func flagValue(on bool) int {
	if on {
		return 1
	}
	return 0
}
