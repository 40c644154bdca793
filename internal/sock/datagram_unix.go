//go:build unix && !linux

package sock

import (
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// datagrams moves one datagram for each system call.
type datagrams struct{}

func (datagrams) receive(h *driver.Handle, messages []driver.Message) (int, error) {
	// An error is reported only once, so going on to a second datagram could
	// lose it behind the first.
	m := &messages[0]
	n, _, flags, from, err := syscall.Recvmsg(int(h.FD), m.Buf, nil, 0)
	if err != nil {
		return 0, err
	}
	m.N, m.Addr, m.Truncated = n, FromSockaddr(from), flags&syscall.MSG_TRUNC != 0
	return 1, nil
}

func (datagrams) send(h *driver.Handle, messages []driver.Message) (int, error) {
	m := &messages[0]
	if m.Addr == (driver.Addr{}) {
		_, err := syscall.Write(int(h.FD), m.Buf)
		return 1, err
	}
	to, err := ToSockaddr(m.Addr, h.IPv6)
	if err != nil {
		return 0, err
	}
	return 1, syscall.Sendto(int(h.FD), m.Buf, 0, to)
}
