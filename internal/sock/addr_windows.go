package sock

import (
	"math/bits"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The casts here view a RawSockaddrAny as one of the smaller structures that it
// has room for. None holds a pointer. Ports are big-endian, and Windows is not.

// AddrSize is the room that any address needs.
const AddrSize = int32(unsafe.Sizeof(windows.RawSockaddrAny{}))

// EncodeIP is like [ToSockaddr] for an IP endpoint, but allocates nothing. It
// returns the size of what it stored in raw.
func EncodeIP(raw *windows.RawSockaddrAny, a netip.AddrPort, mapped bool) (size int32, err error) {
	ip, port := a.Addr(), bits.ReverseBytes16(a.Port())
	switch {
	case !ip.IsValid():
		return 0, windows.WSAEAFNOSUPPORT
	case ip.Is4() && !mapped:
		v4 := (*windows.RawSockaddrInet4)(unsafe.Pointer(raw))
		*v4 = windows.RawSockaddrInet4{Family: windows.AF_INET, Port: port, Addr: ip.As4()}
		return int32(unsafe.Sizeof(*v4)), nil
	default:
		zone, err := ZoneIndex(ip.Zone())
		v6 := (*windows.RawSockaddrInet6)(unsafe.Pointer(raw))
		*v6 = windows.RawSockaddrInet6{Family: windows.AF_INET6, Port: port, Addr: ip.As16(), Scope_id: zone}
		return int32(unsafe.Sizeof(*v6)), err
	}
}

// DecodeIP is the reverse of [EncodeIP]. It returns zero for another family.
func DecodeIP(raw *windows.RawSockaddrAny) netip.AddrPort {
	switch raw.Addr.Family {
	case windows.AF_INET:
		v4 := (*windows.RawSockaddrInet4)(unsafe.Pointer(raw))
		return netip.AddrPortFrom(netip.AddrFrom4(v4.Addr), bits.ReverseBytes16(v4.Port))
	case windows.AF_INET6:
		v6 := (*windows.RawSockaddrInet6)(unsafe.Pointer(raw))
		return netip.AddrPortFrom(IPv6(v6.Addr, v6.Scope_id), bits.ReverseBytes16(v6.Port))
	default:
		return netip.AddrPort{}
	}
}
