//go:build linux

package main

import (
	"context"
	"io"
	"math"
	"net"
	"runtime"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/task"
)

// netRoundTrip gives the median time of an echo between two ordinary goroutines.
func netRoundTrip() sample {
	l := must(net.Listen("tcp", loopback))
	defer l.Close()
	client, server := must(net.Dial("tcp", l.Addr().String())), must(l.Accept())
	defer client.Close()
	go func() {
		defer server.Close()
		blockingEcho(server, shortMessage, 0)
	}()
	times, message := make([]float64, 11), make([]byte, shortMessage)
	for i := range times {
		began := wallClock()
		must(client.Write(message))
		must(io.ReadFull(client, message))
		times[i] = float64(wallClock() - began)
	}
	return sample{median(times), math.NaN()}
}

func besideBusyLoop() (s sample) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	check(coio.Run(func(t *task.Task) error {
		await(t, algo.WhenAny(algo.RepeatN(t.Scheduler().Schedule(), math.MaxInt), algo.Go(func(context.Context) (exec.Unit, error) {
			s = netRoundTrip()
			return exec.Unit{}, nil
		})))
		return nil
	}))
	return s
}

func besideBusyGoroutine() sample {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		for ctx.Err() == nil {
			runtime.Gosched()
		}
	}()
	return netRoundTrip()
}
