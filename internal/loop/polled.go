package loop

import (
	"os"
	"runtime"
	"sync"
	"time"
	"weak"

	"github.com/coio-go/senders/env"
)

// A polled is a handle's descriptor as a file of Go's poller, in which goroutines wait for it.
type polled struct {
	file    *os.File
	watcher *stopWatcher
	cleanup runtime.Cleanup // of the watcher
}

// A stopWatcher passes a loop's stop request on. It does not keep the file from being collected,
// and so closed.
type stopWatcher struct {
	file     weak.Pointer[os.File]
	callback env.StopCallback
}

func (w *stopWatcher) HandleStop() {
	if file := w.file.Value(); file != nil {
		interrupt(file)
	}
}

// LongAgo is the deadline that ends a wait in Go's poller.
var LongAgo = time.Unix(1, 0)

func interrupt(file *os.File) { _ = file.SetDeadline(LongAgo) } // It fails only if no one can be waiting.

// makingFile is locked while any handle makes its file, since a spare one would close the descriptor.
var makingFile sync.Mutex

// File returns the descriptor, which must be the system's and be held open, as a file of Go's
// poller. From then on h closes it through that file, which also does so if it is collected.
// The poller does not take one that is in blocking mode, or for which it has no room.
//
// Cancel, Close and the loop's stop request each give the file the deadline [LongAgo], once they
// have taken effect. So does File, for those that came before.
func (h *Handle) File() (file *os.File, pollable bool) {
	makingFile.Lock()
	defer makingFile.Unlock()
	if h.polled.Load() == nil {
		file = os.NewFile(uintptr(h.FD), "socket")
		w := &stopWatcher{file: weak.Make(file)}
		w.callback.Register(h.loop.StopToken(), w)
		h.polled.Store(&polled{file, w, runtime.AddCleanup(file, func(w *stopWatcher) { w.callback.Unregister() }, w)})
	}
	file = h.polled.Load().file
	return file, file.SetDeadline(LongAgo) == nil
}

func (p *polled) close() error {
	p.cleanup.Stop()
	p.watcher.callback.Unregister()
	return p.file.Close()
}

const onePolledCall = 1 << 32

// PolledCallStarted is WorkStarted for I/O that waits in Go's poller.
func (l *Loop) PolledCallStarted() { l.guards.Add(onePolledCall) }

// PolledCallFinished balances one PolledCallStarted.
func (l *Loop) PolledCallFinished() { l.rouseIfLast(l.guards.Add(-onePolledCall)) }
