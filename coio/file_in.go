package coio

import (
	"io"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/task"
)

// In is like [Conn.In] for a file, which has no deadlines. Its calls allocate
// nothing, unless the context must make them off the loop.
func (f *File) In(t *task.Task) io.ReadWriteCloser {
	mustHaveTask(t)
	return &fileIn{file: f, task: t}
}

type fileIn struct {
	file *File
	task *task.Task
	// Kept so that a call allocates nothing. The task makes one at a time.
	streamed streamed
}

func (f *fileIn) Close() error { return f.file.Close() }

func (f *fileIn) Read(buf []byte) (int, error) { return f.move(motion{op: driver.Read, buf: buf}) }

func (f *fileIn) Write(buf []byte) (int, error) {
	return f.file.writeEvery(buf, func(rest []byte) (int, error) { return f.move(motion{op: driver.Write, buf: rest}) })
}

func (f *fileIn) move(m motion) (int, error) {
	if err := f.file.admit(f.task, m.name()); err != nil {
		return 0, err
	}
	f.streamed.file, f.streamed.motion = f.file, m
	n, err := task.Try(f.task, &f.streamed)
	if fault.IsStopped(err) {
		err = f.file.fail(m.name(), err)
	}
	return n, err
}
