package stream_test

import (
	"reflect"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/stream"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
)

func TestMethodsForward(t *testing.T) {
	s := endless().
		Map(func(v int) int { return v + 1 }).
		MapErr(noError[int]).
		Filter(func(v int) bool { return v%2 == 1 }).
		Scan(0, sum).
		Concurrent(2, algo.Just[int]).
		ConcurrentUnordered(1, algo.Just[int]).
		Parallel(exec.InlineScheduler{}, noError[int]).
		Buffer(2).
		Batch(2, sec).
		FlatMap(stream.FromSlice[int]).
		Throttle(0).
		Timeout(60*sec).
		TakeUntil(env.StopToken{}).
		Take(3).
		Zip(of(10, 20, 30), sum).
		Merge(stream.Fail[int](errBoom).Recover(func(error) ints { return ints{} }))
	got, err := syncwait.SyncWait(s.Collect())
	wantItems(t, "items", got, 11, 24, 39)
	wantErr(t, err, nil)

	total, err := syncwait.SyncWait(s.Debounce(60*sec).Reduce(1, sum))
	add := func(v int) done { total += v; return algo.Just(exec.Unit{}) }
	if _, err2 := syncwait.SyncWait(algo.Sequence(s.Each(add), s.ForEach(2, add))); total != 40+2*74 || err != nil || err2 != nil {
		t.Errorf("got %d, %v and %v", total, err, err2)
	}
}

// Reflection lists the methods that are compiled for every T, whether or not they are called.
func TestAStreamBringsNoStageWithIt(t *testing.T) {
	for method := range reflect.TypeFor[ints]().Methods() {
		t.Errorf("%s is not generic", method.Name)
	}
}
