//go:build linux

package main

import (
	"iter"
	"runtime"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// These are from linux/io_uring.h.
type (
	ringParams struct {
		entries, completions, flags uint32
		_                           [7]uint32
		sqHead, sqTail              uint32
		_                           [4]uint32
		sqArray                     uint32
		_                           [3]uint32
		cqHead, cqTail              uint32
		_                           [3]uint32
		cqEntries                   uint32
		_                           [4]uint32
	}
	ringEntry struct {
		op           uint8
		_            [3]uint8
		fd           int32
		_, address   uint64
		length, mode uint32
		id           uint64
		_            [3]uint64
	}
	ringCompletion struct {
		id     uint64
		result int32
		_      uint32
	}
)

const (
	ringAccept, ringSend, ringReceive = 13, 26, 27

	ringSingleIssuer, ringDeferTaskRun = 1 << 12, 1 << 13
	ringEntriesOffset                  = 0x10000000
	ringGetEvents                      = 1
)

// bareRingEcho is the floor for tasks on io_uring: every call waits in a ring that has a thread of
// its own and DEFER_TASKRUN, and each connection has a coroutine and a buffer.
func bareRingEcho(spec serverSpec, listening func(string)) {
	runtime.LockOSThread()
	r, listener := newBareRing(), bareListen(listening)
	var (
		resume []func() (struct{}, bool) // by descriptor
		result int32
	)
	echo := func(fd int32) iter.Seq[struct{}] {
		return func(yield func(struct{}) bool) {
			buf := make([]byte, spec.size) // Its size is not constant, so it is on the heap, and stays in place.
			call := func(op uint8, length int32) bool {
				r.push(ringEntry{op: op, fd: fd, id: uint64(fd), address: uint64(uintptr(unsafe.Pointer(&buf[0]))), length: uint32(length), mode: unix.MSG_NOSIGNAL})
				return yield(struct{}{}) && result > 0
			}
			for call(ringReceive, int32(len(buf))) && call(ringSend, result) {
				continue
			}
			check(unix.Close(int(fd)))
		}
	}
	accept := ringEntry{op: ringAccept, fd: int32(listener), id: uint64(listener)}
	r.push(accept)
	for {
		for c := range r.exchange {
			fd := int32(c.id)
			result = c.result
			if c.id == accept.id {
				fd = c.result
				resume = append(resume, make([]func() (struct{}, bool), max(int(fd)+1-len(resume), 0))...)
				resume[fd], _ = iter.Pull(echo(fd))
				r.push(accept)
			}
			resume[fd]()
		}
	}
}

// A bareRing has room for an entry from every connection.
type bareRing struct {
	fd                     uintptr
	sqTail, cqHead, cqTail *atomic.Uint32
	entries                []ringEntry
	completions            []ringCompletion
	pushed                 uint32 // since the last exchange
}

func newBareRing() *bareRing {
	p := &ringParams{flags: ringSingleIssuer | ringDeferTaskRun}
	// The conversion in the argument list keeps p alive and in place.
	fd, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 2*manyConns, uintptr(unsafe.Pointer(p)), 0)
	if errno != 0 {
		check(errno)
	}
	// The mappings are never undone.
	mapped := func(offset int64, length uint32) unsafe.Pointer {
		return unsafe.Pointer(&must(unix.Mmap(int(fd), offset, int(length), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED))[0])
	}
	queues := mapped(0, p.sqArray+4*p.entries)
	word := func(offset uint32) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Add(queues, offset)) }
	for i := range p.entries {
		word(p.sqArray + 4*i).Store(i)
	}
	return &bareRing{
		fd: fd, sqTail: word(p.sqTail), cqHead: word(p.cqHead), cqTail: word(p.cqTail),
		entries:     unsafe.Slice((*ringEntry)(mapped(ringEntriesOffset, p.entries*uint32(unsafe.Sizeof(ringEntry{})))), p.entries),
		completions: unsafe.Slice((*ringCompletion)(unsafe.Add(queues, p.cqEntries)), p.completions),
	}
}

func (r *bareRing) push(e ringEntry) {
	r.entries[(r.sqTail.Load()+r.pushed)%uint32(len(r.entries))] = e
	r.pushed++
}

// exchange submits what has been pushed, waits, and yields every completion.
func (r *bareRing) exchange(yield func(ringCompletion) bool) {
	pushed := r.pushed
	r.sqTail.Add(pushed)
	r.pushed = 0
	_, _, errno := syscall.Syscall6(unix.SYS_IO_URING_ENTER, r.fd, uintptr(pushed), 1, ringGetEvents, 0, 0)
	if errno != 0 && errno != unix.EINTR {
		check(errno)
	}
	head := r.cqHead.Load()
	for tail := r.cqTail.Load(); head != tail && yield(r.completions[head%uint32(len(r.completions))]); {
		head++
	}
	r.cqHead.Store(head)
}
