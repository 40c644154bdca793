//go:build unix && !linux && !darwin && !openbsd

package sock

import "github.com/coio-go/senders/internal/driver"

// writev writes only the first buffer, which the caller sees as a short write.
// Package unix has no Writev for these systems.
func writev(h *driver.Handle, bufs [][]byte) (int, error) {
	if len(bufs) == 0 {
		return 0, nil
	}
	return write(h, bufs[0])
}
