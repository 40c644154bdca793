package algo_test

import (
	"runtime"
	"testing"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/testing/testenv"
)

// A tally is a receiver that serves any number of runs and allocates nothing.
type tally[T any] struct {
	env         env.Env
	completions int
}

func (r *tally[T]) Env() env.Env   { return r.env }
func (r *tally[T]) SetValue(T)     { r.completions++ }
func (r *tally[T]) SetError(error) { r.completions++ }
func (r *tally[T]) SetStopped()    { r.completions++ }

// wantRerunAllocs wants each further run of s, which completes inside Start, to
// allocate at most limit times under a token that could stop.
func wantRerunAllocs[T any](t *testing.T, limit float64, s exec.Sender[T]) {
	t.Helper()
	r := &tally[T]{env: env.Env{}.WithStopToken(new(env.StopSource).Token())}
	wantAllocs(t, limit, func() {
		r.completions = 0
		s.Connect(r).Start()
		if r.completions != 1 {
			t.Fatalf("%d completions inside Start, want 1", r.completions)
		}
	})
}

// A depthGauge notes the deepest stack among every thousandth of its calls.
type depthGauge struct{ calls, deepest int }

func (g *depthGauge) sample() {
	g.calls++
	if g.calls%1000 == 0 {
		var frames [400]uintptr
		g.deepest = max(g.deepest, runtime.Callers(0, frames[:]))
	}
}

func (g *depthGauge) wantFlat(t *testing.T, calls int) {
	t.Helper()
	if g.calls != calls || g.deepest > 50 {
		t.Errorf("%d calls up to %d frames deep, want %d on a flat stack", g.calls, g.deepest, calls)
	}
}

// collectUntil runs the garbage collector until cond holds.
func collectUntil(t *testing.T, what string, cond func() bool) {
	t.Helper()
	testenv.Eventually(t, what, func() bool {
		runtime.GC()
		return cond()
	})
}

// collectFully returns once the cleanups of what is unreachable now have had
// their chance: it waits for two later ones in turn.
func collectFully(t *testing.T) {
	t.Helper()
	for range 2 {
		ran := make(chan struct{}, 1)
		runtime.AddCleanup(new(*int), func(ran chan struct{}) { ran <- struct{}{} }, ran)
		collectUntil(t, "a cleanup has run", func() bool { return len(ran) > 0 })
	}
}
