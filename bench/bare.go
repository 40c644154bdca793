//go:build linux

package main

import (
	"errors"
	"iter"
	"net/netip"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// raw makes a recvfrom or sendto call that cannot block. It returns -1 if the
// call would have, and zero for an error, which ends a connection.
func raw(call uintptr, fd int32, buf []byte) int {
	// The conversion in the argument list keeps buf alive and in place.
	n, _, errno := syscall.RawSyscall6(call, uintptr(fd), uintptr(unsafe.Pointer(&buf[0])), uintptr(len(buf)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	if errno != 0 && errno != unix.EAGAIN {
		return 0
	}
	return int(n)
}

// An epoll is a bare epoll instance.
type epoll struct {
	fd     int
	events [256]unix.EpollEvent
}

func newEpoll() *epoll { return &epoll{fd: must(unix.EpollCreate1(unix.EPOLL_CLOEXEC))} }

func (e *epoll) add(fd int, events uint32) {
	check(unix.EpollCtl(e.fd, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: events, Fd: int32(fd)}))
}

// wait tells the scheduler of the call only when it has to block.
func (e *epoll) wait() []unix.EpollEvent {
	// The conversion in the argument list keeps the events alive and in place.
	ready, _, _ := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, uintptr(e.fd), uintptr(unsafe.Pointer(&e.events[0])), uintptr(len(e.events)), 0, 0, 0)
	if int(ready) > 0 {
		return e.events[:ready]
	}
	n, err := unix.EpollWait(e.fd, e.events[:], -1)
	if errors.Is(err, unix.EINTR) {
		return nil
	}
	return e.events[:must(n, err)]
}

func tcpSocket() int {
	fd := must(unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0))
	check(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1))
	return fd
}

func sockaddr(address string) *unix.SockaddrInet4 {
	a := netip.MustParseAddrPort(address)
	return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
}

// bareEcho is the floor for short messages: one receive and one send for each,
// and nothing else. It is no server, since it takes every send to be whole.
func bareEcho(spec serverSpec, listening func(string)) {
	buf := make([]byte, spec.size)
	bareLoop(listening, func(fd int32) { echoOnce(fd, buf) })
}

// bareCoroutineEcho is the floor for tasks: each connection also has a coroutine, with a buffer
// of its own.
func bareCoroutineEcho(spec serverSpec, listening func(string)) {
	var resume []func() (struct{}, bool) // by descriptor
	bareLoop(listening, func(fd int32) {
		for int(fd) >= len(resume) {
			own, buf := int32(len(resume)), make([]byte, spec.size)
			next, _ := iter.Pull(func(yield func(struct{}) bool) {
				for more := true; more; more = yield(struct{}{}) {
					echoOnce(own, buf)
				}
			})
			resume = append(resume, next)
		}
		resume[fd]()
	})
}

func echoOnce(fd int32, buf []byte) {
	if n := raw(unix.SYS_RECVFROM, fd, buf); n > 0 {
		raw(unix.SYS_SENDTO, fd, buf[:n])
	} else if n == 0 {
		check(unix.Close(int(fd)))
	}
}

func bareListen(listening func(string)) (listener int) {
	listener = tcpSocket()
	check(unix.Bind(listener, sockaddr(loopback)))
	check(unix.Listen(listener, unix.SOMAXCONN))
	bound := must(unix.Getsockname(listener)).(*unix.SockaddrInet4)
	listening(netip.AddrPortFrom(netip.AddrFrom4(bound.Addr), uint16(bound.Port)).String())
	return listener
}

func bareLoop(listening func(string), readable func(fd int32)) {
	listener, poller := bareListen(listening), newEpoll()
	poller.add(listener, unix.EPOLLIN)
	for {
		for _, e := range poller.wait() {
			if int(e.Fd) == listener {
				conn, _, err := unix.Accept4(listener, unix.SOCK_CLOEXEC)
				poller.add(must(conn, err), unix.EPOLLIN|unix.EPOLLET)
			} else {
				readable(e.Fd)
			}
		}
	}
}
