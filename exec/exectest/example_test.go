package exectest_test

import (
	"fmt"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec/exectest"
)

// A timeout of a minute, tested without waiting for one.
func Example() {
	var (
		clock exectest.ManualScheduler
		query exectest.ManualSender[string]
	)
	r := exectest.Start(algo.Timeout(&query, time.Minute), clock.Env())

	clock.Advance(59 * time.Second)
	fmt.Println(r.Completed())
	clock.Advance(time.Second)
	fmt.Println(r.Wait().Err)
	// Output:
	// false
	// deadline exceeded
}

// The loser of a race still delivers a value, which must be released.
func ExampleManualSender() {
	dial := &exectest.ManualSender[*exectest.Resource]{IgnoreStop: true}
	exectest.Start(algo.WhenAny(dial, dial), env.Env{})

	var winner, loser exectest.Resource
	dial.Next().SetValue(&winner)
	fmt.Println(dial.Next().StopRequested())
	dial.Next().SetValue(&loser)
	fmt.Println(winner.Discards(), loser.Discards())
	// Output:
	// true
	// 0 1
}

func ExampleCheckSender() {
	c := backend.NewTimeLoop()
	defer c.Close()

	s := algo.ContinuesOn(algo.Just(1), c.Scheduler())
	fmt.Println(exectest.CheckSender(s, exectest.Options{Scheduler: c.Scheduler(), Poll: c.Poll}))
	// Output: <nil>
}

func ExampleCheckScheduler() {
	c := backend.NewTimeLoop()
	defer c.Close()

	fmt.Println(exectest.CheckScheduler(c.Scheduler(), exectest.Options{Poll: c.Poll}))
	// Output: <nil>
}
