//go:build linux

package main

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func await[T any](t *task.Task, s exec.Sender[T]) T { return must(task.Await(t, s)) }

// inTask returns our side for work that is done in a task on the default context.
func inTask(run func(t *task.Task, n int)) side {
	return timed("ours", func(n int) {
		check(coio.Run(func(t *task.Task) error {
			run(t, n)
			return nil
		}))
	})
}

// awaitEach returns our side for awaiting one sender again and again.
func awaitEach[T any](build func(*task.Task) exec.Sender[T]) side {
	return inTask(func(t *task.Task, n int) {
		s := build(t)
		for range n {
			if _, err := task.Await(t, s); err != nil {
				check(err)
			}
		}
	})
}

func loopRows() []row {
	gosched := []side{timed("runtime.Gosched", func(n int) {
		for range n {
			runtime.Gosched()
		}
	})}
	waitGroup := []side{timed("WaitGroup.Go", spawnGoroutines).per(fanOut)}
	spawnFloor := timed("six atomic writes", bareSpawns)
	return []row{
		{name: "Hop through the loop, as a sender", target: 2.7, peers: gosched, ours: timed("ours", hopFromReceiver)},
		{name: "The hop under RepeatN", peers: gosched, ours: inTask(func(t *task.Task, n int) {
			await(t, algo.RepeatN(t.Scheduler().Schedule(), n))
		})},
		{name: "Hop through the loop, in a lone task", target: 1, peers: gosched, ours: awaitEach(func(t *task.Task) exec.Sender[exec.Unit] {
			return t.Scheduler().Schedule()
		})},
		{
			name: "Hop in each of 100 tasks", target: 1, peers: []side{timed("runtime.Gosched", goschedInMany).per(fanOut)},
			ours: inTask(hopInMany).per(fanOut),
		},
		{name: "Await a child task that does not suspend", ours: awaitEach(func(*task.Task) exec.Sender[int] {
			return task.New(func(*task.Task) (int, error) { return 1, nil })
		})},
		{name: "Spawn and join a sender that is ready", target: 10, peers: waitGroup, floor: spawnFloor, ours: spawn(func(_ *task.Task, done *int) exec.Sender[exec.Unit] {
			return algo.Tap(nothing(), func(exec.Unit) { *done++ })
		})},
		{name: "Spawn and join a sender that hops first", target: 10, peers: waitGroup, floor: spawnFloor, ours: spawn(func(t *task.Task, done *int) exec.Sender[exec.Unit] {
			return algo.Tap(t.Scheduler().Schedule(), func(exec.Unit) { *done++ })
		})},
		{name: "Spawn and join a task", target: 3, peers: waitGroup, ours: spawn(func(_ *task.Task, done *int) exec.Sender[exec.Unit] {
			return task.Do(func(*task.Task) error {
				*done++
				return nil
			})
		})},
		{
			name: "A timeout that does not fire", target: 6, peers: []side{timed("context.WithTimeout", contextTimeouts)},
			ours:  awaitEach(func(*task.Task) exec.Sender[int] { return algo.Timeout(algo.Just(1), time.Minute) }),
			floor: timed("the clock, two locks and four atomic writes", bareTimeouts),
		},
		{
			name: "Add and remove a stop callback", target: 8, ours: timed("ours", stopCallbacks),
			peers: []side{timed("context.AfterFunc", contextCallbacks)},
		},
		{
			name: "A million timers within 10 ms", target: 4, ours: inTask(loopTimers),
			peers: []side{timed("time.AfterFunc", goTimers)},
		},
		{
			name: "Lateness of a 100 µs wait", target: 10, ours: side{name: "ours", sample: loopLateness},
			peers: []side{{name: "time.Sleep", sample: func() sample { return lateness(time.Sleep) }}},
		},
		{
			name: "Post from another goroutine", target: 1, ours: timed("ours", postToLoop),
			peers: []side{timed("buffered channel", postToChannel)},
		},
		{
			name: "Mutex hand-off between two tasks", target: 1.5, ours: inTask(mutexInTasks),
			peers: []side{timed("sync.Mutex", mutexInGoroutines)},
		},
	}
}

func hopInMany(t *task.Task, n int) {
	hopper := task.Do(func(t *task.Task) error {
		hop := t.Scheduler().Schedule()
		for range n {
			await(t, hop)
		}
		return nil
	})
	await(t, algo.WhenAll(slices.Repeat([]exec.Sender[exec.Unit]{hopper}, fanOut)...))
}

func goschedInMany(n int) {
	var group sync.WaitGroup
	for range fanOut {
		group.Go(func() {
			for range n {
				runtime.Gosched()
			}
		})
	}
	group.Wait()
}

// spawn returns our side for spawning a hundred of one sender and joining them.
func spawn(build func(t *task.Task, done *int) exec.Sender[exec.Unit]) side {
	return inTask(func(t *task.Task, n int) {
		done := 0
		work := build(t, &done)
		for range n {
			scope := algo.NewScope(t.Env())
			for range fanOut {
				scope.Spawn(work)
			}
			await(t, scope.Join())
		}
		want(done, n*fanOut)
	}).per(fanOut)
}

func spawnGoroutines(n int) {
	var done atomic.Int64
	work := func() { done.Add(1) }
	for range n {
		var group sync.WaitGroup
		for range fanOut {
			group.Go(work)
		}
		group.Wait()
	}
	want(int(done.Load()), n*fanOut)
}

func contextTimeouts(n int) {
	for range n {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		check(ctx.Err())
		cancel()
	}
}

type ignoreStop struct{}

func (ignoreStop) HandleStop() {}

func stopCallbacks(n int) {
	var (
		source   env.StopSource
		callback env.StopCallback
	)
	for range n {
		callback.Register(source.Token(), ignoreStop{})
		want(callback.Unregister(), true)
	}
}

func contextCallbacks(n int) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	for range n {
		want(context.AfterFunc(ctx, func() {})(), true)
	}
}

const timerCount = 1_000_000

// timerDelay scatters the timers over 10 ms.
func timerDelay(i int) time.Duration { return time.Duration(i*7919%10_000) * time.Microsecond }

func loopTimers(t *task.Task, n int) {
	sch := t.Scheduler().(exec.TimedScheduler)
	for range n {
		scope := algo.NewScope(t.Env())
		for i := range timerCount {
			scope.Spawn(sch.ScheduleAfter(timerDelay(i)))
			if i%fanOut == 0 {
				await(t, sch.Schedule()) // Go's timers, too, fire while more are armed.
			}
		}
		await(t, scope.Join())
	}
}

func goTimers(n int) {
	var group sync.WaitGroup
	done := group.Done
	for range n {
		group.Add(timerCount)
		for i := range timerCount {
			time.AfterFunc(timerDelay(i), done)
		}
		group.Wait()
	}
}

func lateness(sleep func(time.Duration)) sample {
	const d = 100 * time.Microsecond
	late := make([]float64, 100)
	for i := range late {
		began := time.Now()
		sleep(d)
		late[i] = float64(time.Since(began) - d)
	}
	return sample{median(late), math.NaN()}
}

func loopLateness() (s sample) {
	check(coio.Run(func(t *task.Task) error {
		s = lateness(func(d time.Duration) { check(task.Sleep(t, d)) })
		return nil
	}))
	return s
}

// A counter is a receiver that takes any number of hops, on the loop.
type counter struct{ count int }

func (c *counter) SetValue(exec.Unit) { c.count++ }
func (*counter) SetError(err error)   { check(err) }
func (*counter) SetStopped()          { check(exec.ErrStopped) }
func (*counter) Env() env.Env         { return env.Env{} }

// A hopper is a counter that starts the next hop itself.
type hopper struct {
	counter
	hop   exec.Sender[exec.Unit]
	limit int
}

func (h *hopper) SetValue(exec.Unit) {
	h.count++
	if h.count < h.limit {
		h.hop.Connect(h).Start()
	}
}

func hopFromReceiver(n int) {
	c := must(backend.New())
	h := &hopper{hop: c.Scheduler().Schedule(), limit: n}
	h.hop.Connect(h).Start()
	want(must(c.Run()), n)
	check(c.Close())
}

func postToLoop(n int) {
	c := must(backend.New())
	var ran counter
	must(syncwait.Drive(c, algo.Go(func(context.Context) (exec.Unit, error) {
		hop := c.Scheduler().Schedule()
		for range n {
			hop.Connect(&ran).Start()
		}
		return exec.Unit{}, nil
	})))
	must(c.Run())
	want(ran.count, n)
	check(c.Close())
}

func postToChannel(n int) {
	queue := make(chan func(), 4096)
	ran := 0
	go func() {
		defer close(queue)
		work := func() { ran++ }
		for range n {
			queue <- work
		}
	}()
	for work := range queue {
		work()
	}
	want(ran, n)
}

// The mutex sides pass control back and forth: each party unlocks the mutex that
// the other waits for, so every lock is a hand-off. With one mutex, sync.Mutex
// would let its holder take it again, and hand nothing off.

func mutexInTasks(t *task.Task, n int) {
	var (
		mutexes [2]asyncsync.Mutex
		guards  [2]asyncsync.Guard
	)
	guards[1] = await(t, mutexes[1].Lock())
	party := func(me int) exec.Sender[exec.Unit] {
		return task.Do(func(t *task.Task) error {
			for range n/2 + 1 {
				guards[me] = await(t, mutexes[me].Lock())
				guards[1-me].Unlock()
			}
			return nil
		})
	}
	await(t, algo.WhenAll(party(0), party(1)))
}

func mutexInGoroutines(n int) {
	var (
		mutexes [2]sync.Mutex
		parties sync.WaitGroup
	)
	mutexes[1].Lock()
	for me := range mutexes {
		parties.Go(func() {
			for range n/2 + 1 {
				mutexes[me].Lock()
				mutexes[1-me].Unlock()
			}
		})
	}
	parties.Wait()
}
