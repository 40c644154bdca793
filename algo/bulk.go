package algo

import (
	"cmp"
	"fmt"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/lockfree/atomic"
	"github.com/coio-go/senders/internal/where"
)

// Bulk calls f with each index in [0, n) and s's value, then sends that value.
// It is P2300's bulk, and in all else like [BulkChunked].
func Bulk[T any](s exec.Sender[T], n int, f func(i int, v T)) exec.Sender[T] {
	refuseNilStage(s == nil, f == nil, "Bulk")
	return &bulk[T]{child: s, n: n, each: f, onValue: where.Value(s)}
}

// BulkChunked splits [0, n) into ranges, calls f with each range and s's value,
// then sends that value. f only borrows the value. A negative n is an error. It
// is P2300's bulk_chunked.
//
// The calls run in parallel, and BulkChunked completes on the pool, if s
// advertises that it sends its value on a pool, or advertises nothing and the
// environment's scheduler is a pool's. Workers take ranges as they become free,
// so uneven work is shared out too. Any scheduler with a method Parallelism() int
// counts as a pool. Otherwise the calls are made in order, where s completes.
//
// After a stop request, or a panic or [runtime.Goexit] in f, no further range
// begins. When those under way have ended, the value is discarded and the first
// failure is sent, or stopped if there is none. A stop request that comes after
// the last range has begun changes nothing. Nor does one over a value that s has taken
// from somewhere, such as a queue, since that must be delivered.
func BulkChunked[T any](s exec.Sender[T], n int, f func(begin, end int, v T)) exec.Sender[T] {
	refuseNilStage(s == nil, f == nil, "BulkChunked")
	return &bulk[T]{child: s, n: n, chunk: f, onValue: where.Value(s)}
}

// A parallelScheduler runs up to Parallelism jobs at once.
type parallelScheduler interface {
	exec.Scheduler
	Parallelism() int
}

// Each worker of a bulk counts itself out of pending when it finds no range to
// take. The last has therefore seen all that f wrote.
type bulk[T any] struct {
	watched[T]
	child exec.Sender[T]
	n     int
	each  func(int, T) // in place of chunk, to spare Bulk a closure
	chunk func(int, int, T)

	onValue    exec.Scheduler // the child's
	attributes knownAttributes

	value   T
	workers int32

	pending  atomic.Int32
	next     atomic.Int64 // the first index that no worker has taken
	failure  firstError   // of f
	hopError firstError   // matters only if it leaves work undone
}

func (op *bulk[T]) Attributes() exec.Attributes {
	return op.attributes.get(func() exec.Attributes {
		a := valueMayFail(exec.AttributesOf(op.child))
		a.OnStopped = common(a.OnStopped, a.OnValue)
		return a
	})
}

func (op *bulk[T]) ValueScheduler(where.Query) exec.Scheduler { return op.onValue }

func (op *bulk[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		op = &bulk[T]{child: op.child, n: op.n, each: op.each, chunk: op.chunk, onValue: op.onValue}
		op.Bind(r)
	}
	return op
}

func (op *bulk[T]) Start() {
	op.begin()
	op.child.Connect(op).Start()
}

func (op *bulk[T]) SetValue(v T) {
	if op.n < 0 {
		op.failInstead(op.watch.Close(), exec.Result[T]{Value: v}, fmt.Errorf("algo: bulk work over a negative count, %d", op.n))
		return
	}
	if op.watch.Receipt().Taken() {
		op.env = op.env.Shielded()
	}
	sch := op.onValue
	onScheduler := sch != nil
	if !onScheduler {
		sch, _ = exec.GetScheduler(op.env)
	}
	// The caller is a worker too, unless it may be some loop that must go on.
	workers, callerWorks := 1, true
	if pool, ok := sch.(parallelScheduler); ok && op.n > 0 {
		workers, callerWorks = max(min(pool.Parallelism(), op.n), 1), onScheduler
	}
	op.value, op.workers = v, int32(workers)
	op.next.Store(0)
	op.pending.Store(op.workers)
	if callerWorks {
		workers--
	}
	for range workers {
		sch.Schedule().Connect((*bulkWorker[T])(op)).Start()
	}
	if callerWorks {
		op.work()
	}
}

func (op *bulk[T]) work() {
	fault.Guard(op.runRanges, func(panicked error) {
		op.failure.record(panicked)
		op.leave()
	})
}

func (op *bulk[T]) runRanges() {
	token, each, v := op.env.StopToken(), op.each, op.value
	for {
		begin := int(op.next.Load())
		if begin == op.n || token.StopRequested() || op.failure.recorded() {
			return
		}
		end := begin + rangeSize(begin, op.n, int(op.workers))
		switch {
		case !op.next.CompareAndSwap(int64(begin), int64(end)):
		case op.chunk != nil:
			op.chunk(begin, end, v)
		default:
			for i := begin; i < end; i++ {
				each(i, v)
			}
		}
	}
}

// rangeSize returns the length of the range that starts at begin. Ranges are
// short at the end, so that workers finish together, and at the start, in case
// the cost is all there. Between, each is a small part of a worker's share, and
// never so long that a stop request waits for much of a huge n.
func rangeSize(begin, n, workers int) int {
	const taper, rangesPerShare, longest = 2, 32, 1 << 16
	return max(min(min(begin, n-begin)/taper/workers, n/rangesPerShare/workers, longest), 1)
}

func (op *bulk[T]) leave() {
	if op.pending.Add(-1) > 0 {
		return
	}
	receipt, result := op.watch.Close(), exec.Result[T]{Value: op.value}
	op.value = *new(T)
	err, hopError := op.failure.take(), op.hopError.take()
	if err == nil && int(op.next.Load()) == op.n {
		op.passOn(receipt, result)
	} else {
		op.failInstead(receipt, result, cmp.Or(err, hopError))
	}
}

// A bulkWorker is a bulk as the receiver of a hop to its pool.
type bulkWorker[T any] bulk[T]

func (w *bulkWorker[T]) Env() env.Env       { return w.env.EarlierStep() }
func (w *bulkWorker[T]) SetValue(exec.Unit) { (*bulk[T])(w).work() }
func (w *bulkWorker[T]) SetStopped()        { (*bulk[T])(w).leave() }

func (w *bulkWorker[T]) SetError(err error) {
	w.hopError.record(err)
	(*bulk[T])(w).leave()
}

// A firstError keeps the earliest of the errors that goroutines give it.
type firstError struct{ err atomic.Pointer[error] }

// record ignores a nil err.
func (f *firstError) record(err error) {
	if err != nil {
		f.err.CompareAndSwap(nil, new(err))
	}
}

func (f *firstError) recorded() bool { return f.err.Load() != nil }

// take returns the error and forgets it. Every record must have returned.
func (f *firstError) take() error {
	if !f.recorded() {
		return nil
	}
	return *f.err.Swap(nil)
}
