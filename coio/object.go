package coio

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/sock"
)

// An object is what every I/O object has: a descriptor on a context.
type object struct {
	handle     loop.Handle
	cleanup    runtime.Cleanup        // closes the descriptor if no one else does
	directions atomic.Pointer[duplex] // made for the first adapter
	lastOffer  *offer                 // consumer only
	// describer is the object's outer type, which knows its name or addresses.
	describer interface {
		// describe wraps an error of the operation op as net or os would.
		describe(op string, err error) error
	}
}

// Scheduler returns the scheduler of the context that the object belongs to.
func (o *object) Scheduler() exec.Scheduler { return o.handle.Loop().Scheduler() }

// Cancel stops the operations that have been started on the object, as a stop
// request to each would. The object stays open, and later operations run.
func (o *object) Cancel() { o.handle.Cancel() }

// Close ends the object's pending operations with a closed error, and never
// waits. The descriptor is closed at once if there are none, and otherwise
// before the last is completed. A second Close returns a closed error.
//
// An object that nobody closes is closed once it has been collected.
func (o *object) Close() error {
	o.cleanup.Stop()
	return o.fail("close", o.handle.Close())
}

// closeWhenCollected follows the attaching of a descriptor.
func (o *object) closeWhenCollected() {
	if o.isOS() {
		o.cleanup = runtime.AddCleanup(o, descriptor.release, descriptor{o.handle.FD, o.handle.Kind})
	}
}

type descriptor struct {
	fd   driver.FD
	kind driver.Kind
}

func (d descriptor) release() { _ = sock.OS{}.Release(d.fd, d.kind) }

// isOS reports whether the descriptor is the operating system's, as it must be for
// any call that goes round the driver.
func (o *object) isOS() bool { return sock.IsOS(o.handle.System()) }

// objectOf returns the object that stream is, or nil. For a type that embeds one it
// is nil, since that type may do more in its methods.
func objectOf(stream any) *object {
	switch s := stream.(type) {
	case *Conn:
		return &s.object
	case *File:
		return &s.object
	case *TLSConn:
		return &s.plain
	}
	return nil
}

func (o *object) attributes() exec.Attributes { return o.handle.Loop().Attributes() }

// fail returns the error that a user should see for err, or nil for nil.
func (o *object) fail(op string, err error) error {
	switch err := err.(type) { //nolint:errorlint // The loop does not wrap it.
	case nil:
		return nil
	case loop.LeftError:
		return err.Err
	}
	return o.describer.describe(op, err)
}

// awaited names a pending op for a dump of tasks, in the words of its errors.
func (o *object) awaited(op string) string {
	return strings.TrimSuffix(o.fail(op, errors.New("")).Error(), ": ")
}

// awaitedOn is like [object.awaited] for any stream.
func awaitedOn(stream any, reads bool) string {
	if o := objectOf(stream); o != nil {
		return o.awaited(directionName(reads))
	}
	return fmt.Sprintf("%s %T", directionName(reads), stream)
}

// tryRead is an attempt that reads into r's buffer.
func (o *object) tryRead(r *driver.Request) (done bool) {
	n, err := o.readAtOnce(r.Buf)
	if errors.Is(err, driver.ErrWouldBlock) {
		return false
	}
	r.N, r.Err = n, err
	return true
}

// readAtOnce makes one read that does not wait. The descriptor must be held open.
func (o *object) readAtOnce(buf []byte) (int, error) {
	n, err := o.handle.ReadLeftovers(buf)
	if n > 0 || err != nil {
		return n, err
	}
	return o.handle.System().TryRead(&o.handle.Handle, buf)
}

// control calls f while the descriptor is held open.
func (o *object) control(op string, f func(driver.System, driver.FD) error) error {
	if !o.handle.Acquire() {
		return o.fail(op, loop.ErrHandleClosed)
	}
	defer o.handle.Release()
	return o.fail(op, f(o.handle.System(), o.handle.FD))
}

// sendFailure completes r for a call on o that ended with err.
func sendFailure[T any](r exec.Receiver[T], o *object, op string, err error) {
	if errors.Is(err, exec.ErrStopped) {
		r.SetStopped()
	} else {
		r.SetError(o.fail(op, err))
	}
}
