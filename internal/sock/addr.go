package sock

import (
	"net"
	"net/netip"
	"strconv"
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// ToSockaddr returns a in the system's form. With mapped set, an IPv4 address
// is written as an IPv6 socket needs it.
func ToSockaddr(a driver.Addr, mapped bool) (syscall.Sockaddr, error) {
	switch ip, port := a.IP.Addr(), int(a.IP.Port()); {
	case !ip.IsValid():
		return &syscall.SockaddrUnix{Name: a.Path}, nil
	case ip.Is4() && !mapped:
		return &syscall.SockaddrInet4{Addr: ip.As4(), Port: port}, nil
	default:
		zone, err := ZoneIndex(ip.Zone())
		return &syscall.SockaddrInet6{Addr: ip.As16(), Port: port, ZoneId: zone}, err
	}
}

// FromSockaddr is the reverse of [ToSockaddr].
func FromSockaddr(sa syscall.Sockaddr) driver.Addr {
	switch sa := sa.(type) {
	case *syscall.SockaddrInet4:
		return driver.Addr{IP: netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))}
	case *syscall.SockaddrInet6:
		return driver.Addr{IP: netip.AddrPortFrom(IPv6(sa.Addr, sa.ZoneId), uint16(sa.Port))}
	case *syscall.SockaddrUnix:
		if sa.Name != "@" { // That is how syscall spells an unnamed socket.
			return driver.Addr{Path: sa.Name}
		}
	}
	return driver.Addr{}
}

// IPv6 returns the address that an IPv6 socket reported. Its zone is a number,
// since looking up an interface's name is too slow for each datagram.
func IPv6(addr [16]byte, zone uint32) netip.Addr {
	ip := netip.AddrFrom16(addr).Unmap()
	if zone != 0 {
		ip = ip.WithZone(strconv.FormatUint(uint64(zone), 10))
	}
	return ip
}

// ZoneIndex returns the index of the interface that zone names or numbers.
func ZoneIndex(zone string) (uint32, error) {
	if zone == "" {
		return 0, nil
	}
	if index, err := strconv.ParseUint(zone, 10, 32); err == nil {
		return uint32(index), nil
	}
	named, err := net.InterfaceByName(zone)
	if err != nil {
		return 0, err
	}
	return uint32(named.Index), nil
}
