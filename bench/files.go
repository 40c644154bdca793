//go:build linux

package main

import (
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

const (
	blockSize     = 4 << 10
	fileBlocks    = 16 << 10
	readsInFlight = 64
)

// dataFile returns the path of a file that is removed when the process exits. It
// is in the working directory, as a temporary one may not allow direct I/O.
var dataFile = sync.OnceValue(func() string {
	fd := must(unix.Open(".", unix.O_TMPFILE|unix.O_RDWR|unix.O_CLOEXEC, 0o600))
	block := make([]byte, blockSize)
	for range fileBlocks {
		must(unix.Write(fd, block))
	}
	check(unix.Fsync(fd))
	return "/proc/self/fd/" + strconv.Itoa(fd)
})

// alignedBlocks has a block for each reader, aligned as direct I/O needs.
var alignedBlocks = sync.OnceValue(func() []byte {
	return must(unix.Mmap(-1, 0, readsInFlight*blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE))
})

func randomOffset() int64 { return rand.Int64N(fileBlocks) * blockSize }

func fileRow(name string, flag int, target float64) row {
	processCPU := func() time.Duration { return cpuTime(0) }
	return row{
		name: name, target: target,
		ours:  metered("ours", func(n int) { uringReads(flag, n) }, processCPU).per(readsInFlight),
		peers: []side{metered("goroutines", func(n int) { goroutineReads(flag, n) }, processCPU).per(readsInFlight)},
	}
}

func uringReads(flag, n int) {
	c := must(backend.NewUring())
	f := must(syncwait.Drive(c, coio.OpenFile(c.Scheduler(), dataFile(), flag, 0)))
	readers := make([]exec.Sender[exec.Unit], readsInFlight)
	for i := range readers {
		block := alignedBlocks()[i*blockSize:][:blockSize]
		readers[i] = task.Do(func(t *task.Task) error {
			for range n {
				want(await(t, f.ReadSomeAt(block, randomOffset())), blockSize)
			}
			return nil
		})
	}
	must(syncwait.Drive(c, algo.WhenAll(readers...)))
	check(f.Close())
	check(c.Close())
}

func goroutineReads(flag, n int) {
	f := must(os.OpenFile(dataFile(), flag, 0))
	var readers sync.WaitGroup
	for i := range readsInFlight {
		block := alignedBlocks()[i*blockSize:][:blockSize]
		readers.Go(func() {
			for range n {
				want(must(f.ReadAt(block, randomOffset())), blockSize)
			}
		})
	}
	readers.Wait()
	check(f.Close())
}
