//go:build linux || darwin || openbsd

package sock

import (
	"golang.org/x/sys/unix"

	"github.com/coio-go/senders/internal/driver"
)

func writev(h *driver.Handle, bufs [][]byte) (int, error) { return unix.Writev(int(h.FD), bufs) }
