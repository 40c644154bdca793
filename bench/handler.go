//go:build linux

package main

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
)

const handlerCalls = 4

func handlerRows() []row {
	with := func(call backendCall, name string, target float64) row {
		return row{
			name: name, target: target,
			ours: handlerSide("ours", sendersHandler, call), peers: []side{handlerSide("errgroup", errgroupHandler, call)},
		}
	}
	checking := with(checkContext, "In a handler: SyncWaitContext, Timeout, WhenAll of four Go", 1.2)
	checking.floor = handlerSide("four goroutines, their senders, an AfterFunc and the clock", bareHandler, checkContext)
	return []row{checking, with(deriveContext, "The handler, where each call derives a context", 0)}
}

// handlerSide gives each request a context of its own, as net/http does.
func handlerSide(name string, handle func(context.Context, backendCall) ([]int, error), call backendCall) side {
	return timed(name, func(n int) {
		for range n {
			request, cancel := context.WithCancel(context.Background())
			want(must(handle(request, call))[handlerCalls-1], handlerCalls)
			cancel()
		}
	})
}

// A backendCall answers at once, so that all of the cost is in the plumbing.
type backendCall func(ctx context.Context, i int) (int, error)

func checkContext(ctx context.Context, i int) (int, error) { return i + 1, ctx.Err() }

// deriveContext does with its context what a request of net/http does.
func deriveContext(ctx context.Context, i int) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return checkContext(ctx, i)
}

func sendersHandler(ctx context.Context, call backendCall) ([]int, error) {
	calls := make([]exec.Sender[int], handlerCalls)
	for i := range calls {
		calls[i] = algo.Go(func(ctx context.Context) (int, error) { return call(ctx, i) })
	}
	return syncwait.SyncWaitContext(ctx, algo.Timeout(algo.WhenAll(calls...), time.Second))
}

func errgroupHandler(ctx context.Context, call backendCall) ([]int, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	results := make([]int, handlerCalls)
	for i := range results {
		group.Go(func() (err error) {
			results[i], err = call(ctx, i)
			return err
		})
	}
	return results, group.Wait()
}

// A bareCall is the least that a sender of Go can be.
type bareCall struct {
	f func(context.Context) (int, error)
}

// bareHandler allocates what the program asks for, hears of the request's end and notes a
// deadline. It has no timer, no contexts of its own and no way to stop anything.
func bareHandler(ctx context.Context, call backendCall) ([]int, error) {
	calls := make([]*bareCall, handlerCalls)
	for i := range calls {
		calls[i] = &bareCall{func(ctx context.Context) (int, error) { return call(ctx, i) }}
	}
	described = &description{}                                     // WhenAll
	described = &description{value: int(time.Since(programStart))} // Timeout
	defer context.AfterFunc(ctx, func() {})()
	var running sync.WaitGroup
	running.Add(handlerCalls)
	results := make([]int, handlerCalls)
	for i, c := range calls {
		go func() {
			results[i] = must(c.f(ctx))
			running.Done()
		}()
	}
	running.Wait()
	return results, nil
}
