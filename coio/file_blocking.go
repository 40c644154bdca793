package coio

import (
	"context"
	"errors"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
)

// blockingCall returns the sender that makes call on a goroutine, with f's
// descriptor held open.
func blockingCall[T any](f *File, name string, call func(context.Context, driver.FD) (T, error)) exec.Sender[T] {
	return algo.Go(func(ctx context.Context) (result T, err error) {
		err = f.control(name, func(_ driver.System, fd driver.FD) (err error) {
			result, err = call(ctx, fd)
			return err
		})
		if errors.Is(err, exec.ErrStopped) {
			err = exec.ErrStopped
		}
		return result, err
	})
}

// offLoopDo returns the operation of a call that may block.
func (f *File) offLoopDo(name string, call func(driver.FD) error) exec.Sender[exec.Unit] {
	return onObject(&f.object, name, blockingCall(f, name, func(_ context.Context, fd driver.FD) (exec.Unit, error) {
		return exec.Unit{}, call(fd)
	}))
}

// offLoop returns the operation of a read or write that may block.
func (f *File) offLoop(m fileCall) exec.Sender[int] {
	return &loopOp[int]{loop: f.handle.Loop(), object: &f.object, name: m.name(), writes: !m.op.Inbound(), child: algo.Defer(func() exec.Sender[int] {
		n := f.transferAtOnce(m.op, m.buf, m.offset)
		if n > 0 || m.empty() {
			return algo.Just(n)
		}
		call := blockingCall(f, m.name(), func(ctx context.Context, _ driver.FD) (int, error) { return f.callBlocking(ctx, m) })
		if f.kind != driver.File && m.offset == driver.AtPosition && canAwaitBlocking {
			call = algo.Sequence(newRequest(&f.object, awaitingReady{m.name(), m.op.Inbound(), fileIsReady}), call)
		}
		return algo.ThenErr(call, m.count)
	})}
}

func (o *object) transferAtOnce(op driver.Op, buf []byte, offset int64) int {
	if !o.handle.Acquire() {
		return 0
	}
	n := sock.TransferAtOnce(&driver.Request{Op: op, Handle: &o.handle.Handle, Buf: buf, Offset: offset})
	o.handle.Release()
	return n
}

func fileIsReady(r *driver.Request) bool { return isReady(r.Handle.FD, r.Op) }
