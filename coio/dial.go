package coio

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
	"github.com/coio-go/senders/task"
)

// Dial is like [net.Dial], for a connection on sch's context. The network is
// "tcp", "tcp4", "tcp6" or "unix". A host name is looked up off the loop, and
// its addresses are tried in turn. If none answers, the first one's error is
// sent. A socket that is not delivered is closed.
func Dial(sch exec.Scheduler, network, address string) exec.Sender[*Conn] {
	describe := func(err error) error { return &net.OpError{Op: "dial", Net: network, Err: err} }
	return hostedOn(sch, describe, func(l *loop.Loop) exec.Sender[*Conn] {
		return task.New(func(t *task.Task) (*Conn, error) {
			remotes, err := task.Await(t, resolveRemote(network, address))
			if err != nil {
				return nil, describe(err)
			}
			var firstErr error
			for _, remote := range remotes {
				c := &Conn{socket{network: network, remote: remote}}
				if err := c.connect(t, l); err == nil {
					return c, nil
				} else if firstErr == nil {
					firstErr = err
				}
			}
			return nil, firstErr
		})
	})
}

// connect makes s a new socket on l, connected to s.remote.
func (s *socket) connect(t *task.Task, l *loop.Loop) error {
	system, _ := l.System()
	fd, err := system.Socket(s.network, s.remote)
	if err == nil {
		err = s.attach(l, system, fd)
	}
	if err != nil {
		return s.describe("dial", err)
	}
	connected := false
	defer func() {
		if !connected {
			s.Discard()
		}
	}()
	if _, err := task.Await(t, newRequest(&s.object, connecting{s})); err != nil {
		return err
	}
	connected = true
	return s.fail("dial", s.learnLocalAddr())
}

type connecting struct{ socket *socket }

func (connecting) name() string                              { return "dial" }
func (connecting) result(*driver.Request) (exec.Unit, error) { return exec.Unit{}, nil }

func (c connecting) prepare(r *driver.Request, _ env.Env) {
	r.Op, r.Addr = driver.Connect, c.socket.remote
}

func resolveRemote(network, address string) exec.Sender[[]driver.Addr] {
	if sock.IsUnix(network) {
		return algo.Just([]driver.Addr{{Path: address}})
	}
	if literal, err := netip.ParseAddrPort(address); err == nil {
		return algo.Just([]driver.Addr{ipAddr(literal.Addr(), literal.Port())})
	}
	return algo.Go(func(ctx context.Context) ([]driver.Addr, error) {
		host, service, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		port, err := net.DefaultResolver.LookupPort(ctx, network, service)
		if err != nil {
			return nil, err
		}
		if host == "" {
			host = "localhost"
		}
		ips, err := net.DefaultResolver.LookupNetIP(ctx, "ip"+strings.TrimLeft(network, "tcpud"), host)
		addrs := make([]driver.Addr, len(ips))
		for i, ip := range ips {
			addrs[i] = ipAddr(ip, uint16(port))
		}
		return addrs, err
	})
}
