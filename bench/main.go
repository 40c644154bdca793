//go:build linux

package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime/pprof"
	"slices"
	"time"
)

var (
	rounds      = flag.Int("rounds", 7, "samples of each side")
	sampleTime  = flag.Duration("time", 150*time.Millisecond, "length of a sample; those over a network take three times as long")
	only        = flag.String("run", "", "measure only the rows whose names match this `regexp`")
	onlySide    = flag.String("side", "", "measure only the sides whose names match this `regexp`, for profiling")
	wide        = flag.Bool("wide", false, "measure every operation at several sizes, and the echo grid, in place of the targets")
	contextName = flag.String("context", "", "run our servers of the target rows on epoll or io_uring, not on the default")
	record      = flag.Bool("record", false, "write the figures into README.md and ../docs/performance.md, and draw the chart")
	cpuProfile  = flag.String("cpuprofile", "", "write a profile of this process to `file`, and of each server to file.server")
)

func main() {
	log.SetFlags(log.Lshortfile)
	if name := os.Getenv(serverVariable); name != "" {
		runServer(name)
		return
	}
	flag.Parse()
	if *record && (*only != "" || *onlySide != "") {
		log.Fatal("-record replaces whole tables, so it cannot go with -run or -side")
	}
	defer profile(*cpuProfile)()
	fmt.Println(machine())
	if *wide {
		publish(rawPage, "echo", echoGrid())
		*sampleTime /= 10 // There are hundreds of cells, and no peer to agree with.
		publish(rawPage, "algorithms", operationTable(slices.Concat(adaptors(), leaves(), collections()), true))
		publish(rawPage, "io", operationTable(ioOperations(), false))
		return
	}
	programs := measureAll(slices.Concat(streamRows(), brokerRows(), handlerRows(), forkRows(), queueRows(), echoRows()))
	parts := measureAll(slices.Concat(pipelineRows(), loopRows(), ioRows(), tlsRows()))
	if *record {
		publish(manualPage, "programs", programTable(programs))
		publish(rawPage, "targets", targetTable(slices.Concat(programs, parts)))
		check(os.WriteFile("../docs/performance.svg", chart(programs), 0o644))
	}
}

func measureAll(rows []row) (measured []result) {
	for _, r := range rows {
		if selected(*only, r.name) {
			measured = append(measured, measure(r))
			fmt.Println(measured[len(measured)-1])
		}
	}
	return measured
}

func selected(pattern, name string) bool { return must(regexp.MatchString("(?i)"+pattern, name)) }

// profile profiles the process into the named file, if any, until stop is called.
func profile(name string) (stop func()) {
	if name == "" {
		return func() {}
	}
	f := must(os.Create(name))
	check(pprof.StartCPUProfile(f))
	return func() {
		pprof.StopCPUProfile()
		check(f.Close())
	}
}

// check ends the run on an error, since a figure measured past one would be false.
func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

// want ends the run if a side did not do its work.
func want[T comparable](got, expected T) {
	if got != expected {
		panic("a side gave a wrong result")
	}
}
