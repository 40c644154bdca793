//go:build linux

package main

import (
	"log"
	"time"

	"golang.org/x/sys/unix"
)

const loopback = "127.0.0.1:0"

// A load is a closed-loop client: each of its connections sends a request, waits
// for the whole reply and sends again. It is a bare epoll loop, so that it costs
// less than any server that it drives.
type load struct {
	poller    *epoll
	flights   map[int32]*flight
	request   []byte
	reply     []byte     // scratch of the reply's length
	latencies *[]float64 // if set, it is given that of each exchange
}

// A flight is one connection's exchange.
type flight struct {
	began          time.Duration
	sent, received int
	active         bool
}

func newLoad(address string, conns int, request []byte, replySize int) *load {
	l := &load{poller: newEpoll(), flights: make(map[int32]*flight), request: request, reply: make([]byte, replySize)}
	for range conns {
		fd := tcpSocket()
		for err := unix.Connect(fd, sockaddr(address)); err != nil && err != unix.EISCONN; { //nolint:errorlint // Bare errnos.
			if err != unix.EINTR && err != unix.EALREADY { //nolint:errorlint // As above.
				check(err)
			}
			err = unix.Connect(fd, sockaddr(address))
		}
		// A reset leaves no port waiting, of which many runs would use up all.
		check(unix.SetsockoptLinger(fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}))
		l.poller.add(fd, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLET)
		l.flights[int32(fd)] = new(flight)
	}
	return l
}

func (l *load) close() {
	for fd := range l.flights {
		check(unix.Close(int(fd)))
	}
	check(unix.Close(l.poller.fd))
}

// run keeps every connection busy for d, and at least for one exchange. It
// returns how many exchanges there were.
func (l *load) run(d time.Duration) (exchanges int) {
	defer pin(1)()
	end := wallClock() + d
	for fd, f := range l.flights {
		l.begin(fd, f, wallClock())
	}
	for active := len(l.flights); active > 0; {
		for _, e := range l.poller.wait() {
			f := l.flights[e.Fd]
			if !f.active || !l.advance(e.Fd, f) {
				continue
			}
			now := wallClock()
			exchanges++
			if l.latencies != nil {
				*l.latencies = append(*l.latencies, float64(now-f.began))
			}
			if now < end {
				l.begin(e.Fd, f, now)
			} else {
				f.active = false
				active--
			}
		}
	}
	return exchanges
}

func (l *load) begin(fd int32, f *flight, now time.Duration) {
	*f = flight{began: now, active: true}
	f.sent = moved(raw(unix.SYS_SENDTO, fd, l.request))
}

// advance reports whether the exchange is complete.
func (l *load) advance(fd int32, f *flight) bool {
	if f.sent < len(l.request) {
		f.sent += moved(raw(unix.SYS_SENDTO, fd, l.request[f.sent:]))
	}
	f.received += moved(raw(unix.SYS_RECVFROM, fd, l.reply[f.received:]))
	return f.received == len(l.reply)
}

func moved(n int) int {
	if n == 0 {
		log.Panic("the server hung up")
	}
	return max(n, 0)
}
