package ring

import (
	"math"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An Entry is a request to the kernel: a struct io_uring_sqe.
type Entry struct {
	opcode  uint8
	flags   uint8
	_       uint16
	fd      int32
	offset  uint64
	address uint64
	length  uint32
	opFlags uint32
	id      uint64
	_       [3]uint64
}

const (
	opRead    = 22
	opWrite   = 23
	opSend    = 26
	opReceive = 27

	entryAsync = 1 << 4 // IOSQE_ASYNC
)

// Read is pread(2), or read(2) if offset is -1.
func Read(fd int, buf []byte, offset int64) Entry { return transfer(opRead, fd, buf, offset, 0) }

// ReadCached is a Read of only what is in the page cache.
func ReadCached(fd int, buf []byte, offset int64) Entry {
	return transfer(opRead, fd, buf, offset, unix.RWF_NOWAIT)
}

// Write is pwrite(2), or write(2) if offset is -1.
func Write(fd int, buf []byte, offset int64) Entry { return transfer(opWrite, fd, buf, offset, 0) }

// Receive is recv(2). It does not wait for bytes.
func Receive(fd int, buf []byte) Entry { return transfer(opReceive, fd, buf, 0, unix.MSG_DONTWAIT) }

// Send is send(2). It does not wait for room, and raises no signal.
func Send(fd int, buf []byte) Entry {
	return transfer(opSend, fd, buf, 0, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
}

// transfer cuts a length that a result could not express. The kernel moves less
// than that in one call anyway.
func transfer(opcode uint8, fd int, buf []byte, offset int64, flags uint32) Entry {
	return Entry{
		opcode: opcode, fd: int32(fd), offset: uint64(offset), opFlags: flags,
		address: addressOf(unsafe.SliceData(buf)), length: uint32(min(len(buf), math.MaxInt32)),
	}
}

// addressOf hides p from the collector. The entry's maker keeps it alive and in
// place, as the package's comment requires.
func addressOf[T any](p *T) uint64 { return uint64(uintptr(unsafe.Pointer(p))) }

// OnWorker returns e, to be run by a kernel thread that may block.
func (e Entry) OnWorker() Entry {
	e.flags |= entryAsync
	return e
}

// A Completion is the kernel's answer to an entry: a struct io_uring_cqe.
type Completion struct {
	ID     uint64
	result int32
	_      uint32
}

// Result returns what the entry's system call would have.
func (c Completion) Result() (int, syscall.Errno) {
	if c.result < 0 {
		return 0, syscall.Errno(-c.result)
	}
	return int(c.result), 0
}
