//go:build linux

package main

import (
	"bytes"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	osexec "os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/destel/rill"
	concstream "github.com/sourcegraph/conc/stream"

	"github.com/coio-go/senders/algo/stream"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/examples/etl/job"
)

func streamRows() []row {
	return []row{
		{
			name: "Three cheap stream stages, an item", target: 30, ours: timed("ours", cheapStages),
			peers: []side{timed("rill", rillCheapStages), timed("channels", channelCheapStages)},
		},
		{
			name: "Ordered parallel map of 0.3 µs items, an item", target: 4.5, ours: timed("ours", parallelMap),
			peers: []side{timed("rill", rillParallelMap), timed("conc", concParallelMap)},
			floor: timed("the jobs alone, shared out evenly", bareParallelMap),
		},
		{
			name: "The ETL example, a line", target: 1.3, ours: etl("ours", "github.com/coio-go/senders/examples/etl"),
			peers: []side{etl("plain Go", "./etl/plain"), etl("rill", "./etl/rill")},
			floor: etl("the lookups alone", "./etl/bare"),
		},
	}
}

func isOdd(v int) bool { return v%2 == 1 }
func double(v int) int { return 2 * v }

// wantCheapSum checks the sum of twice each odd number up to n.
func wantCheapSum(got, n int) { want(got, 2*((n+1)/2)*((n+1)/2)) }

func cheapStages(n int) {
	s := stream.Map(stream.Filter(stream.Map(stream.FromSeq(upTo(n)), increment), isOdd), double)
	wantCheapSum(wait(stream.Reduce(s, 0, func(sum, v int) int { return sum + v })), n)
}

func rillCheapStages(n int) {
	s := rill.Map(rill.FromSeq(upTo(n), nil), 1, func(v int) (int, error) { return increment(v), nil })
	s = rill.Filter(s, 1, func(v int) (bool, error) { return isOdd(v), nil })
	s = rill.Map(s, 1, func(v int) (int, error) { return double(v), nil })
	sum := 0
	check(rill.ForEach(s, 1, func(v int) error { sum += v; return nil }))
	wantCheapSum(sum, n)
}

func channelCheapStages(n int) {
	stage := func(produce func(out chan<- int)) <-chan int {
		out := make(chan int)
		go func() {
			defer close(out)
			produce(out)
		}()
		return out
	}
	mapped := func(in <-chan int, f func(int) int) <-chan int {
		return stage(func(out chan<- int) {
			for v := range in {
				out <- f(v)
			}
		})
	}
	incremented := mapped(stage(func(out chan<- int) {
		for v := range upTo(n) {
			out <- v
		}
	}), increment)
	sum := 0
	for v := range mapped(stage(func(out chan<- int) {
		for v := range incremented {
			if isOdd(v) {
				out <- v
			}
		}
	}), double) {
		sum += v
	}
	wantCheapSum(sum, n)
}

// A numbered result lets each side check its order.
type numbered struct{ number, result int }

func numberedJob(i int) (numbered, error) { return numbered{i, smallJob(i)}, nil }

func inOrder(next int, v numbered) int {
	want(v.number, next)
	return next + 1
}

func parallelMap(n int) {
	pool := backend.NewPool(0)
	defer pool.Close()
	want(wait(stream.Reduce(stream.Parallel(stream.FromSeq(upTo(n)), pool.Scheduler(), numberedJob), 0, inOrder)), n)
}

func rillParallelMap(n int) {
	next := 0
	results := rill.OrderedMap(rill.FromSeq(upTo(n), nil), runtime.GOMAXPROCS(0), numberedJob)
	check(rill.ForEach(results, 1, func(v numbered) error { next = inOrder(next, v); return nil }))
	want(next, n)
}

func concParallelMap(n int) {
	next, s := 0, concstream.New().WithMaxGoroutines(runtime.GOMAXPROCS(0))
	for i := range upTo(n) {
		s.Go(func() concstream.Callback {
			v := must(numberedJob(i))
			return func() { next = inOrder(next, v) }
		})
	}
	s.Wait()
	want(next, n)
}

func bareParallelMap(n int) {
	var (
		group sync.WaitGroup
		total atomic.Int64 // keeps the compiler from leaving the jobs out
	)
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		group.Go(func() {
			sum := 0
			for i := w; i < n; i += workers {
				sum += smallJob(i)
			}
			total.Add(int64(sum))
		})
	}
	group.Wait()
}

// etlLines is enough for a process's start to be lost in its work.
const etlLines = 20_000

// etl returns the side that builds a program and times it from start to exit. Its service
// is in this process, and answers at once.
func etl(name, program string) side {
	return side{name: name, sample: func() sample {
		dir := must(os.MkdirTemp("", "etl"))
		defer func() { check(os.RemoveAll(dir)) }()
		binary, input := filepath.Join(dir, "etl"), filepath.Join(dir, "input")
		must(osexec.Command("go", "build", "-o", binary, program).Output())
		check(os.WriteFile(input, etlInput(), 0o644))
		mux := http.NewServeMux()
		mux.HandleFunc("GET /users/{name}", job.Profile)
		service := httptest.NewServer(mux)
		defer service.Close()

		command := osexec.Command(binary, "-url", service.URL+"/users/{}", input)
		command.Stderr = os.Stderr
		began := wallClock()
		output := must(command.Output())
		took := wallClock() - began
		if etlOutput == nil {
			etlOutput = output
		}
		want(bytes.Equal(output, etlOutput) && bytes.Count(output, []byte("\n")) == etlLines, true)
		return sample{float64(took) / etlLines, math.NaN()}
	}}
}

// etlOutput is that of the first side to run, which the others must match.
var etlOutput []byte

var etlInput = sync.OnceValue(func() []byte {
	var b bytes.Buffer
	check(job.WriteOrders(&b, etlLines))
	return b.Bytes()
})
