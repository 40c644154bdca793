package coio

import (
	"context"
	"net"
	"net/netip"
	"strings"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
)

// LookupIP sends the addresses of host, as [net.Resolver.LookupNetIP] finds
// them, but with no IPv4 address in its IPv6-mapped form. The network is "ip",
// "ip4" or "ip6", and a nil resolver means [net.DefaultResolver]. The lookup is
// made off the loop, and completes on sch's context. It is coio's resolver.
func LookupIP(sch exec.Scheduler, resolver *net.Resolver, network, host string) exec.Sender[[]netip.Addr] {
	describe := func(err error) error { return &net.DNSError{UnwrapErr: err, Err: err.Error(), Name: host} }
	return hostedOn(sch, describe, func(l *loop.Loop) exec.Sender[[]netip.Addr] {
		return resolving(l, func(ctx context.Context) ([]netip.Addr, error) { return lookupIP(ctx, l, resolver, network, host) })
	})
}

// resolving runs lookup off the loop, except in a simulation, where it never waits.
func resolving[T any](l *loop.Loop, lookup func(context.Context) (T, error)) exec.Sender[T] {
	if isSimulated(l) {
		return algo.ThenErr(algo.Just(context.Background()), lookup)
	}
	return algo.Go(lookup)
}

func familyOf(network string) string { return "ip" + strings.TrimLeft(network, "tcpud") }

func lookupIP(ctx context.Context, l *loop.Loop, resolver *net.Resolver, network, host string) ([]netip.Addr, error) {
	if isSimulated(l) {
		return lookupSimulated(network, host)
	}
	if resolver == nil {
		resolver = net.DefaultResolver
	}
	ips, err := resolver.LookupNetIP(ctx, network, host)
	for i, ip := range ips {
		ips[i] = ip.Unmap()
	}
	return ips, err
}

// resolveRemote sends the addresses to connect to, at least one, in order.
func resolveRemote(l *loop.Loop, resolver *net.Resolver, network, address string) exec.Sender[[]driver.Addr] {
	if sock.IsUnix(network) {
		return algo.Just([]driver.Addr{{Path: address}})
	}
	family := familyOf(network)
	if literal, err := netip.ParseAddrPort(address); err == nil {
		remotes, err := destinations(family, []netip.Addr{literal.Addr()}, literal.Port())
		if err != nil {
			return algo.JustError[[]driver.Addr](err)
		}
		return algo.Just(remotes)
	}
	return resolving(l, func(ctx context.Context) ([]driver.Addr, error) {
		host, service, err := net.SplitHostPort(address)
		if err != nil {
			return nil, err
		}
		port, err := resolver.LookupPort(ctx, network, service)
		if err != nil {
			return nil, err
		}
		ips := []netip.Addr{loopback4, netip.IPv6Loopback()}
		if ip, parseErr := netip.ParseAddr(host); parseErr == nil {
			ips = []netip.Addr{ip} // A lookup would drop its zone.
		} else if host != "" {
			if ips, err = lookupIP(ctx, l, resolver, family, host); err != nil {
				return nil, err
			}
		}
		return destinations(family, ips, uint16(port))
	})
}

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

// destinations returns those of ips that are of family, with IPv4 and IPv6 taking
// turns, so that a host which cannot reach one soon tries the other.
func destinations(family string, ips []netip.Addr, port uint16) ([]driver.Addr, error) {
	var preferred, other []driver.Addr
	add := func(ip netip.Addr) {
		switch {
		case family == "ip4" && !ip.Is4(), family == "ip6" && ip.Is4():
		case len(preferred) == 0 || preferred[0].IP.Addr().Is4() == ip.Is4():
			preferred = append(preferred, ipAddr(ip, port))
		default:
			other = append(other, ipAddr(ip, port))
		}
	}
	for _, ip := range ips {
		// An unspecified address, which a listener on every address reports, means
		// this host. Not every system takes it so.
		switch ip = ip.Unmap(); ip {
		case netip.IPv6Unspecified():
			add(netip.IPv6Loopback())
			add(loopback4)
		case netip.IPv4Unspecified():
			add(loopback4)
		default:
			add(ip)
		}
	}
	if len(preferred) == 0 {
		return nil, &net.AddrError{Err: "no suitable address found", Addr: ips[0].String()}
	}
	all := make([]driver.Addr, 0, len(preferred)+len(other))
	for i, a := range preferred {
		if all = append(all, a); i < len(other) {
			all = append(all, other[i])
		}
	}
	return append(all, other[min(len(preferred), len(other)):]...), nil
}

// resolveLocal returns the address to bind to. It blocks if it must look up a name.
func resolveLocal(l *loop.Loop, network, address string) (_ driver.Addr, err error) {
	if sock.IsUnix(network) {
		return driver.Addr{Path: address}, nil
	}
	if isSimulated(l) {
		if address, err = literalSimulated(network, address); err != nil {
			return driver.Addr{}, err
		}
	}
	if packetNetwork.check(network) == nil {
		a, err := net.ResolveUDPAddr(network, address)
		return driverAddr(a), err
	}
	a, err := net.ResolveTCPAddr(network, address)
	return driverAddr(a), err
}
