package algo_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
)

func ExampleStoppedAsOptional() {
	maybe, err := syncwait.SyncWait(algo.StoppedAsOptional(algo.JustStopped[int]()))
	fmt.Println(maybe.OK, err)
	// Output: false <nil>
}

func ExampleMaterialize() {
	logged := algo.Tap(algo.Materialize(algo.JustError[int](io.EOF)), func(r exec.Result[int]) {
		fmt.Println("completed on the", r.Channel, "channel")
	})
	fmt.Println(syncwait.SyncWait(algo.Dematerialize(logged)))
	// Output:
	// completed on the error channel
	// 0 EOF
}

func ExampleRepeatN() {
	tick := algo.Tap(algo.After(time.Millisecond), func(exec.Unit) { fmt.Print("tick ") })
	fmt.Println(syncwait.SyncWait(algo.Sequence(algo.RepeatN(tick, 3), algo.Just("boom"))))
	// Output: tick tick tick boom <nil>
}

func ExampleSplit() {
	config := algo.Split(algo.Go(func(context.Context) (string, error) {
		fmt.Println("loading")
		return "Verbose", nil
	}))
	fmt.Println(syncwait.SyncWait(algo.WhenAll(algo.Then(config, strings.ToUpper), algo.Then(config, strings.ToLower))))
	// Output:
	// loading
	// [VERBOSE verbose] <nil>
}

func ExampleFromCallback() {
	alarm := algo.FromCallback(func(done func(string, error)) (cancel func()) {
		timer := time.AfterFunc(time.Millisecond, func() { done("ring", nil) })
		return func() { timer.Stop() }
	})
	fmt.Println(syncwait.SyncWait(alarm))
	// Output: ring <nil>
}

func ExampleReceiveFrom() {
	jobs := make(chan string, 1)
	next := algo.ReceiveFrom(jobs)
	_, err := syncwait.SyncWait(algo.Timeout(next, time.Millisecond))
	fmt.Println(err)
	fmt.Println(syncwait.SyncWait(algo.Sequence(algo.SendTo(jobs, "sweep"), next)))
	// Output:
	// deadline exceeded
	// sweep <nil>
}

func ExampleSpawnFuture() {
	var scope algo.Scope
	answer := algo.SpawnFuture(&scope, algo.Go(func(context.Context) (int, error) { return 42, nil }))
	fmt.Println("the work has begun")
	fmt.Println(syncwait.SyncWait(algo.Finally(answer, scope.Join())))
	// Output:
	// the work has begun
	// 42 <nil>
}
