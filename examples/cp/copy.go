package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/task"
)

const (
	blockSize = 256 << 10
	inFlight  = 4
)

// A job is one copy.
type job struct {
	from, to string
	flag     int // for opening to
	perm     fs.FileMode
	size     int64 // of from, if both files have offsets
}

func (j job) run(t *task.Task) error {
	src, err := j.openSource(t)
	if err != nil {
		return err
	}
	defer src.Discard()
	file, err := task.Await(t, coio.OpenFile(t.Scheduler(), j.to, j.flag, j.perm))
	if err != nil {
		return err
	}
	defer file.Discard()
	dst := &meter{file: file}

	// A small size may not be true, as in /proc, so such a file is read to its end.
	work := algo.Void(coio.Copy(dst, src, coio.CopyBufferSize(blockSize)))
	if j.size > blockSize {
		work = copyBlocks(dst, src, j.size)
	}
	if info, err := os.Stderr.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		work = algo.WhenAny(work, dst.show(j.size))
	}
	if _, err := task.Await(t, work); err != nil {
		return err
	}
	if j.flag&os.O_CREATE != 0 { // Or a crash could leave the new name with no data.
		if _, err := task.Await(t, file.Sync()); err != nil {
			return err
		}
	}
	return file.Close()
}

func (j job) openSource(t *task.Task) (*coio.File, error) {
	if j.from == "-" {
		return coio.AdoptFile(t.Scheduler(), os.Stdin)
	}
	return task.Await(t, coio.OpenFile(t.Scheduler(), j.from, os.O_RDONLY, 0))
}

// copyBlocks has several tasks each take the next block. They share a context,
// and so need no lock. If one fails, WhenAll stops the others.
func copyBlocks(dst coio.WriterAt, src *coio.File, size int64) exec.Sender[exec.Unit] {
	var next int64
	workers := make([]exec.Sender[exec.Unit], inFlight)
	for i := range workers {
		workers[i] = task.Do(func(t *task.Task) error {
			buf := make([]byte, blockSize)
			for next < size {
				if t.StopToken().StopRequested() { // A disk may never make us wait.
					return exec.ErrStopped
				}
				offset, block := next, buf[:min(blockSize, size-next)]
				next += blockSize
				if _, err := task.Await(t, coio.ReadFullAt(src, block, offset)); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
					return fmt.Errorf("%s shrank while it was being copied", src.Name())
				} else if err != nil {
					return err
				}
				if _, err := task.Await(t, coio.WriteAllAt(dst, block, offset)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return algo.Void(algo.WhenAll(workers...))
}

// A meter counts what is written to a file.
type meter struct {
	file    *coio.File
	written int64
}

func (m *meter) WriteSome(buf []byte) exec.Sender[int] {
	return algo.Then(m.file.WriteSome(buf), m.count)
}

func (m *meter) WriteSomeAt(buf []byte, offset int64) exec.Sender[int] {
	return algo.Then(m.file.WriteSomeAt(buf, offset), m.count)
}

func (m *meter) count(n int) int {
	m.written += int64(n)
	return n
}

// show keeps a line of progress up to date until it is stopped.
func (m *meter) show(size int64) exec.Sender[exec.Unit] {
	draw := func(end string) {
		if size > blockSize {
			end = fmt.Sprintf(" (%d%%)%s", 100*m.written/size, end)
		}
		fmt.Fprintf(os.Stderr, "\r%d bytes%s", m.written, end)
	}
	return task.Do(func(t *task.Task) error {
		defer draw("\n")
		for {
			t.Sleep(100 * time.Millisecond)
			draw("")
		}
	})
}
