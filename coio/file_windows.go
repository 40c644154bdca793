package coio

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/coio-go/senders/internal/driver"
)

// canAwaitBlocking is false, as nothing tells when a synchronous handle is ready.
const canAwaitBlocking = false

// A position is where an overlapped file's stream has got to, since the system
// does not keep that. It belongs to the holder of the file's turn.
type position struct{ at int64 }

func (f *File) ownsPosition() bool { return f.kind == driver.File && !f.blocking }

// streamOffset returns the offset for a stream's next op. To an overlapped
// write, driver.AtPosition means the end of the file.
func (f *File) streamOffset(op driver.Op) int64 {
	if !f.ownsPosition() || f.appending && !op.Inbound() {
		return driver.AtPosition
	}
	return f.position.at
}

// advance moves the position past the n bytes that op has moved.
func (f *File) advance(op driver.Op, n int) {
	if !f.ownsPosition() {
		return
	}
	f.position.at += int64(n)
	if f.appending && !op.Inbound() && n > 0 {
		if size, err := f.Size(); err == nil {
			f.position.at = size
		}
	}
}

func (f *File) seek(fd driver.FD, offset int64, whence int) (int64, error) {
	if f.kind != driver.File {
		return 0, windows.ERROR_SEEK_ON_DEVICE
	}
	if f.ownsPosition() && whence == io.SeekCurrent {
		offset, whence = f.position.at+offset, io.SeekStart
	}
	at, err := windows.Seek(windows.Handle(fd), offset, whence)
	if err != nil {
		return 0, err
	}
	f.position.at = at
	return at, nil
}

func openFile(_ context.Context, name string, flag int, perm fs.FileMode) (driver.FD, traits, error) {
	h, err := syscall.Open(name, flag|syscall.O_CLOEXEC|windows.FILE_FLAG_OVERLAPPED, uint32(perm.Perm()))
	if err != nil {
		return 0, traits{}, err
	}
	return driver.FD(h), traits{kind: kindOf(windows.Handle(h)), appending: flag&syscall.O_APPEND != 0}, nil
}

func kindOf(h windows.Handle) driver.Kind {
	if fileType, _ := windows.GetFileType(h); fileType == windows.FILE_TYPE_DISK {
		return driver.File
	}
	return driver.Pipe
}

func isStandardStream(fd driver.FD) bool {
	h := windows.Handle(fd)
	return h == windows.Stdin || h == windows.Stdout || h == windows.Stderr
}

// adoptDescriptor returns a duplicate of original, to be used off the loop.
func adoptDescriptor(original driver.FD) (driver.FD, traits, error) {
	var h windows.Handle
	self := windows.CurrentProcess()
	if err := windows.DuplicateHandle(self, windows.Handle(original), self, &h, 0, false, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return 0, traits{}, err
	}
	return driver.FD(h), traits{kind: kindOf(h), blocking: true}, nil
}

const pipeCapacity = 64 << 10

// newPipe makes a named pipe, as an anonymous one cannot be overlapped.
func newPipe() (r, w driver.FD, err error) {
	name := windows.StringToUTF16Ptr(`\\.\pipe\senders-` + rand.Text())
	server, err := windows.CreateNamedPipe(name,
		windows.PIPE_ACCESS_INBOUND|windows.FILE_FLAG_OVERLAPPED|windows.FILE_FLAG_FIRST_PIPE_INSTANCE,
		windows.PIPE_TYPE_BYTE|windows.PIPE_REJECT_REMOTE_CLIENTS, 1, pipeCapacity, pipeCapacity, 0, nil)
	if err != nil {
		return 0, 0, err
	}
	client, err := windows.CreateFile(name, windows.GENERIC_WRITE, 0, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OVERLAPPED, 0)
	if err != nil {
		return 0, 0, errors.Join(err, windows.CloseHandle(server))
	}
	return driver.FD(server), driver.FD(client), nil
}

func fileSize(fd driver.FD) (int64, error) {
	var info windows.ByHandleFileInformation
	err := windows.GetFileInformationByHandle(windows.Handle(fd), &info)
	return int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow), err
}

func truncateFile(fd driver.FD, size int64) error { return syscall.Ftruncate(syscall.Handle(fd), size) }
func syncFile(fd driver.FD) error                 { return windows.FlushFileBuffers(windows.Handle(fd)) }

// isReady is asked only of an early FIFO or under canAwaitBlocking, so never here.
func isReady(driver.FD, driver.Op) bool { return true }

// moveAtOnce moves nothing, as no call here is sure not to block.
func moveAtOnce(*driver.Handle, motion) int { return 0 }

// moveBlocking makes m's system call on a synchronous handle.
func moveBlocking(h *driver.Handle, m motion) (int, error) {
	handle := windows.Handle(h.FD)
	var at *windows.Overlapped
	if m.offset != driver.AtPosition {
		if h.Kind != driver.File {
			return 0, syscall.ESPIPE
		}
		// The call moves the position even when it is given an offset.
		position, err := windows.Seek(handle, 0, io.SeekCurrent)
		if err != nil {
			return 0, err
		}
		defer func() { _, _ = windows.Seek(handle, position, io.SeekStart) }()
		at = &windows.Overlapped{Offset: uint32(m.offset), OffsetHigh: uint32(m.offset >> 32)}
	}
	if m.op == driver.WriteVector {
		m.buf = m.bufs[0]
	}
	buf := m.buf[:min(len(m.buf), 1<<30)]
	var n uint32
	if m.op != driver.Read {
		err := windows.WriteFile(handle, buf, &n, at)
		return int(n), err
	}
	err := windows.ReadFile(handle, buf, &n, at)
	if errors.Is(err, windows.ERROR_HANDLE_EOF) || errors.Is(err, windows.ERROR_BROKEN_PIPE) {
		err = nil
	}
	return int(n), err
}
