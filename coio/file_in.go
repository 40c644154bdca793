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
	return &fileIn{file: f, task: t, later: lane{object: &f.object, name: "write"}}
}

type fileIn struct {
	file *File
	task *task.Task
	// Kept so that a call allocates nothing. The task makes one at a time.
	streamed streamed
	later    lane // for the parts of a Write after its first
}

func (f *fileIn) Close() error { return f.file.Close() }

func (f *fileIn) Read(buf []byte) (int, error) {
	return f.move(motion{op: driver.Read, buf: buf}, true)
}

func (f *fileIn) Write(buf []byte) (int, error) {
	f.later.relay.vigil = f.file.vigil()
	return f.later.relay.vigil.writeEvery(buf, func(rest []byte) (int, error) {
		return f.move(motion{op: driver.Write, buf: rest}, len(rest) == len(buf))
	})
}

func (f *fileIn) move(m motion, first bool) (int, error) {
	if err := f.file.admit(f.task, m.name()); err != nil {
		return 0, err
	}
	f.streamed.file, f.streamed.motion = f.file, m
	if !first {
		return f.later.run(f.task, &f.streamed)
	}
	n, err := task.Try(f.task, &f.streamed)
	if fault.IsStopped(err) {
		err = f.file.fail(m.name(), err)
	}
	return n, err
}
