package stream_test

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"weak"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/stream"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/syncwait"
)

func TestReadyItemsDoNotHoldTheLoop(t *testing.T) {
	for name, stage := range stages(newPool(t, 2)) {
		_, err := syncwait.SyncWait(algo.Timeout(stream.Reduce(stage(stream.Repeat(algo.Just(1))), 0, sum), ms))
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// An eagerScheduler runs work inline, but a stream cannot tell so from its type.
type eagerScheduler struct{ exec.InlineScheduler }

func TestReadyItemsUseConstantStack(t *testing.T) {
	const n = 20_000
	for name, stage := range stages(exec.InlineScheduler{}) {
		for _, e := range []env.Env{{}, exec.WithScheduler(env.Env{}, eagerScheduler{})} {
			deepest := 0
			r := exectest.Start(stream.Each(stage(of(count(n)...)), func(v int) done {
				if v >= n-10 {
					deepest = max(deepest, testenv.StackDepth())
				}
				return algo.Just(exec.Unit{})
			}), e)
			if got := r.Wait(); got.Channel != exec.Value || deepest > 40 {
				t.Errorf("%s: got %+v, at a depth of %d", name, got, deepest)
			}
		}
	}
}

func TestFunctionsRunOnTheScheduler(t *testing.T) {
	var sch exectest.ManualScheduler
	child := new(exectest.ManualSender[int])
	r := exectest.Start(stream.Collect(stream.Map(stream.Take(stream.Repeat(child), 2), func(int) bool { return sch.Running() })), sch.Env())
	for range 2 {
		sch.RunReady()
		child.Next().SetValue(1)
	}
	sch.RunReady()
	wantItems(t, "on the scheduler", r.Wait().Value, true, true)
}

// This test and the next need a bubble. On a real clock, Parallel takes a pause of the
// process for slow items, and splits its jobs into many new ones.
func TestReadyItemsAllocateNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("allocations are not counted under the race detector")
	}
	synctest.Test(t, func(t *testing.T) {
		one := algo.Just(1)
		all := stages(newPool(t, 2))
		all["Concurrent"] = func(s ints) ints { return stream.Concurrent(s, 4, func(int) exec.Sender[int] { return one }) }
		for name, stage := range all {
			if slices.Contains([]string{"FlatMap", "Batch", "Unordered"}, name) { // Their functions and items allocate.
				continue
			}
			for _, source := range []string{"Slice", "Seq", "Chan", "Queue"} {
				allocs := func(n int) float64 {
					inputs := []ints{sources[source](n), sources[source](n)} // One is for the warm-up run.
					return testing.AllocsPerRun(1, func() {
						if _, err := syncwait.SyncWait(stream.Reduce(stage(inputs[0]), 0, sum)); err != nil {
							t.Error(err)
						}
						inputs = inputs[1:]
					})
				}
				if few, many := allocs(2000), allocs(22_000); many > few+1000 { // In a bubble, each sleep of the loop allocates.
					t.Errorf("%s of %s: %v allocations, and %v for 20,000 more items", name, source, few, many)
				}
			}
		}
	})
}

func TestMemoryFollowsTheLimits(t *testing.T) {
	n := testenv.Scale(100_000, 10_000)
	eachStage(t, func(t *testing.T, stage func(ints) ints) {
		var early, late int64
		_, err := syncwait.SyncWait(stream.Reduce(stream.Take(stage(endless()), n), 0, func(_, v int) int {
			switch v {
			case n / 10:
				early = testenv.LiveHeap()
			case n - 1:
				late = testenv.LiveHeap()
			}
			return 0
		}))
		if err != nil || late-early > 256<<10 {
			t.Errorf("got %v, and the heap grew by %d bytes", err, late-early)
		}
	})
}

func BenchmarkThreeCheapStages(b *testing.B) {
	s := stream.Map(stream.Filter(stream.Map(stream.FromSeq(upTo(b.N)), func(v int) int { return v + 1 }), func(v int) bool { return v%8 > 0 }), same)
	if _, err := syncwait.SyncWait(stream.Reduce(s, 0, sum)); err != nil {
		b.Fatal(err)
	}
}

func TestAKeptStopTokenDoesNotKeepTheInput(t *testing.T) {
	t.Run("Shared", func(t *testing.T) { wantInputFreed(t, 0) })
	t.Run("OfOneSender", func(t *testing.T) { wantInputFreed(t, func() {}) })
}

// wantInputFreed keeps the first token of a sender of value, whose type decides whether that is shared.
func wantInputFreed[T any](t *testing.T, value T) {
	var token env.StopToken
	keep := func(int) exec.Sender[T] {
		return algo.Then(algo.ReadStopToken(), func(given env.StopToken) T { token = cmp.Or(token, given); return value })
	}
	input := make([]int, 100)
	first := weak.Make(&input[0])
	_, err := syncwait.SyncWait(stream.FromSlice(input).Concurrent(4, keep).Collect())
	wantErr(t, err, nil)
	for range 3 { // The pools let go in two cycles.
		runtime.GC()
	}
	if first.Value() != nil || !token.StopPossible() {
		t.Error("the input is still reachable, or the sender had no token")
	}
}
