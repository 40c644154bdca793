package coio

import (
	"net"
	"net/netip"
	"strings"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// netAddr returns a as package net would for network, or nil if a is empty.
func netAddr(network string, a driver.Addr) net.Addr {
	switch {
	case a == driver.Addr{}:
		return nil
	case sock.IsUnix(network):
		return &net.UnixAddr{Name: a.Path, Net: network}
	case strings.HasPrefix(network, "udp"):
		return net.UDPAddrFromAddrPort(a.IP)
	default:
		return net.TCPAddrFromAddrPort(a.IP)
	}
}

// endpoint is like netAddr for an end of an open socket, which has an address
// even if it is an unnamed Unix socket.
func endpoint(network string, a driver.Addr) net.Addr {
	if sock.IsUnix(network) {
		return &net.UnixAddr{Name: a.Path, Net: network}
	}
	return netAddr(network, a)
}

func ipAddr(ip netip.Addr, port uint16) driver.Addr {
	return driver.Addr{IP: netip.AddrPortFrom(ip.Unmap(), port)}
}

// resolveLocal returns the address to bind to. It blocks if it must look up a name.
func resolveLocal(network, address string) (driver.Addr, error) {
	var found netip.AddrPort
	switch kind, err := sock.Kind(network); {
	case err != nil:
		return driver.Addr{}, err
	case sock.IsUnix(network):
		return driver.Addr{Path: address}, nil
	case kind == driver.TCP:
		a, err := net.ResolveTCPAddr(network, address)
		if err != nil {
			return driver.Addr{}, err
		}
		found = a.AddrPort()
	default:
		a, err := net.ResolveUDPAddr(network, address)
		if err != nil {
			return driver.Addr{}, err
		}
		found = a.AddrPort()
	}
	return ipAddr(found.Addr(), found.Port()), nil
}
