package sock

import (
	"encoding/binary"
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

const (
	// maxHeaders bounds one call, and so the time that it keeps the loop.
	maxHeaders = 64
	// maxSegments is UDP_MAX_SEGMENTS in the first kernel to have it, 4.18.
	maxSegments = 64
	// maxSegmented is the most that one UDP packet holds over IPv4.
	maxSegmented = 65507
	// maxSegmentSize is what Ethernet carries over IPv4. The kernel refuses a
	// segment that its route would have to fragment.
	maxSegmentSize = 1472
	maxVectors     = 4 * maxSegments
)

// datagrams moves many datagrams for each system call, with recvmmsg(2) and
// sendmmsg(2).
//
// Most of a datagram's cost is its trip through the network stack, which those
// calls do not save. UDP_SEGMENT does (udp(7)): a run of equal datagrams for one
// destination makes the trip as one packet, and is cut up at the far end of it.
type datagrams struct{ scratch *datagramScratch }

// A datagramScratch is what the kernel reads during a call. It is on the heap, as
// are the buffers that it points to, so none of them moves. The pointers are
// typed, and keep them alive.
type datagramScratch struct {
	headers  [maxHeaders]mmsghdr
	names    [maxHeaders]unix.RawSockaddrAny
	controls [maxHeaders]Control
	vectors  [maxVectors]unix.Iovec
}

type mmsghdr struct {
	unix.Msghdr
	moved uint32
}

func (h *mmsghdr) setControl(control []byte) {
	h.Control = unsafe.SliceData(control)
	h.SetControllen(len(control))
}

func (d *datagrams) room() *datagramScratch {
	if d.scratch == nil {
		d.scratch = new(datagramScratch)
	}
	return d.scratch
}

// call passes the first headers to the kernel, and then lets go of the buffers
// in the first vectors.
func (s *datagramScratch) call(number uintptr, fd driver.FD, headers, vectors int) (int, error) {
	n, _, errno := unix.Syscall6(number, uintptr(fd), uintptr(unsafe.Pointer(&s.headers)), uintptr(headers), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
	clear(s.vectors[:vectors])
	if errno != 0 {
		return 0, errno
	}
	return int(n), nil
}

// point has header i stand for the buffers of messages, from vector first on.
func (s *datagramScratch) point(i, first int, messages []driver.Message) *mmsghdr {
	for j := range messages {
		v, buf := &s.vectors[first+j], messages[j].Buf
		v.Base = unsafe.SliceData(buf)
		v.SetLen(len(buf))
	}
	h := &s.headers[i]
	*h = mmsghdr{Iov: &s.vectors[first]}
	h.SetIovlen(len(messages))
	return h
}

// receive loses no error: the kernel keeps one that follows a datagram for the
// next call.
func (d *datagrams) receive(h *driver.Handle, messages []driver.Message) (int, error) {
	s, count := d.room(), min(len(messages), maxHeaders)
	for i := range count {
		header := s.point(i, i, messages[i:i+1])
		header.Name, header.Namelen = (*byte)(unsafe.Pointer(&s.names[i])), unix.SizeofSockaddrAny
		if h.Wildcard {
			header.setControl(s.controls[i].Bytes[:])
		}
	}
	n, err := s.call(unix.SYS_RECVMMSG, h.FD, count, count)
	for i := range n {
		m, header := &messages[i], &s.headers[i]
		m.N, m.Truncated = int(header.moved), header.Flags&unix.MSG_TRUNC != 0
		m.Addr, m.Local = decodeAddr(&s.names[i], header.Namelen), DecodeLocal(s.controls[i].Bytes[:header.Controllen])
	}
	return n, err
}

func (d *datagrams) send(h *driver.Handle, messages []driver.Message) (int, error) {
	s := d.room()
	segment := hasRun(messages) && canSegment(h.FD)
	n, err := s.send(h, messages, segment)
	// The route, the device or an option of the socket may rule segments out. Any
	// other error must not be tried again, for the kernel may report it only once.
	if segment && (errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EMSGSIZE)) {
		return s.send(h, messages, false)
	}
	return n, err
}

func (s *datagramScratch) send(h *driver.Handle, messages []driver.Message, segment bool) (sent int, err error) {
	messages = messages[:min(len(messages), maxVectors)]
	headers, taken := 0, 0
	for ; headers < maxHeaders && taken < len(messages); headers++ {
		run := messages[taken : taken+1]
		if segment {
			run = leadingRun(messages[taken:])
		}
		err = s.describe(headers, taken, run, h.IPv6)
		if err != nil {
			break // Those before it are sent, and the next call meets the error.
		}
		taken += len(run)
	}
	if headers == 0 {
		return 0, err
	}
	n, err := s.call(unix.SYS_SENDMMSG, h.FD, headers, taken)
	for i := range n {
		sent += int(s.headers[i].Iovlen)
	}
	return sent, err
}

// describe has header i stand for run, from vector first on.
func (s *datagramScratch) describe(i, first int, run []driver.Message, mapped bool) error {
	size, err := encodeAddr(&s.names[i], run[0].Addr, mapped)
	if err != nil {
		return err
	}
	control := s.controls[i].Bytes[:0]
	if run[0].Local.IsValid() {
		control, err = AppendLocal(control, run[0].Local)
		if err != nil {
			return err
		}
	}
	if len(run) > 1 {
		var segmentSize [2]byte
		binary.NativeEndian.PutUint16(segmentSize[:], uint16(len(run[0].Buf)))
		control = appendControl(control, controlMessage{unix.IPPROTO_UDP, unix.UDP_SEGMENT, segmentSize[:]})
	}
	header := s.point(i, first, run)
	header.setControl(control)
	if size > 0 {
		header.Name, header.Namelen = (*byte)(unsafe.Pointer(&s.names[i])), size
	}
	return nil
}

// leadingRun returns the first of messages and those that can share its packet.
func leadingRun(messages []driver.Message) []driver.Message {
	size, n := len(messages[0].Buf), 1
	if 0 < size && size <= maxSegmentSize {
		limit := min(len(messages), maxSegments, maxSegmented/size)
		for n < limit && len(messages[n].Buf) == size && messages[n].Addr == messages[0].Addr && messages[n].Local == messages[0].Local {
			n++
		}
	}
	return messages[:n]
}

// hasRun reports whether segments would help the part of messages that one call
// would take without them.
func hasRun(messages []driver.Message) bool {
	for i := range min(len(messages)-1, maxHeaders) {
		if len(leadingRun(messages[i:i+2])) > 1 {
			return true
		}
	}
	return false
}

// canSegment must be asked, because a Unix socket or an older kernel ignores the
// control message, and would send a run as one long datagram.
func canSegment(fd driver.FD) bool {
	_, err := unix.GetsockoptInt(int(fd), unix.IPPROTO_UDP, unix.UDP_SEGMENT)
	return err == nil
}
