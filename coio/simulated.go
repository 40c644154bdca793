package coio

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
)

// errSimulated refuses what would mix real descriptors with simulated ones.
var errSimulated = fmt.Errorf("a simulated context has no real descriptors: %w", errors.ErrUnsupported)

// isSimulated reports whether l's sockets are not the operating system's. Whatever
// goes round a loop's system calls must ask this first.
func isSimulated(l *loop.Loop) bool {
	system, err := l.System()
	return err == nil && !sock.IsOS(system)
}

// realLoop returns the loop behind sch, if it can take a real descriptor.
func realLoop(sch exec.Scheduler) (*loop.Loop, error) {
	l, _, err := ioLoop(sch)
	if err == nil && isSimulated(l) {
		return nil, errSimulated
	}
	return l, err
}

// lookupSimulated is the name service of a simulated host, which knows only itself.
func lookupSimulated(family, host string) ([]netip.Addr, error) {
	ips := []netip.Addr{loopback4, netip.IPv6Loopback()}
	if ip, err := netip.ParseAddr(host); err == nil {
		ips = []netip.Addr{ip}
	} else if !strings.EqualFold(host, "localhost") {
		return nil, &net.DNSError{Err: "no such host in the simulation", Name: host, IsNotFound: true}
	}
	var found []netip.Addr
	for _, ip := range ips {
		if ip = ip.Unmap(); family == "ip" || ip.Is4() == (family == "ip4") {
			found = append(found, ip)
		}
	}
	if found == nil {
		return nil, &net.AddrError{Err: "no suitable address found", Addr: host}
	}
	return found, nil
}

// literalSimulated returns address with any host name looked up in the simulation.
func literalSimulated(network, address string) (string, error) {
	host, service, err := net.SplitHostPort(address)
	if _, parseErr := netip.ParseAddr(host); err != nil || host == "" || parseErr == nil {
		return address, nil //nolint:nilerr // Package net judges it, and asks no one.
	}
	ips, err := lookupSimulated(familyOf(network), host)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(ips[0].String(), service), nil
}
