//go:build unix && (!linux || race)

package sock

import (
	"syscall"

	"github.com/coio-go/senders/internal/driver"
)

// These tell the race detector what they did to buf, and that a write comes
// before the read that sees it, as the calls of package net do.

func read(h *driver.Handle, buf []byte) (int, error)  { return syscall.Read(int(h.FD), Clip(buf)) }
func write(h *driver.Handle, buf []byte) (int, error) { return syscall.Write(int(h.FD), Clip(buf)) }

// TransferEach is [Transfer] for each request of a batch, and stores the results.
func TransferEach(batch []*driver.Request) {
	for _, r := range batch {
		r.N, r.Err = Transfer(r)
	}
}
