package sock

import (
	"syscall"
	"testing"

	"github.com/coio-go/senders/internal/driver"
)

// Loopback cannot be made to give these errors.
func TestAcceptPassesOverOnlyTheErrorsOfOneConnection(t *testing.T) {
	for _, c := range []struct {
		err      error
		listener driver.Kind
		want     bool
	}{
		{syscall.ECONNABORTED, driver.Stream, true},
		{syscall.EHOSTUNREACH, driver.TCP, true},
		{syscall.EPROTO, driver.TCP, true},
		{syscall.EOPNOTSUPP, driver.TCP, true},
		// Trying again after one of these would spin.
		{syscall.EOPNOTSUPP, driver.Datagram, false},
		{syscall.EMFILE, driver.TCP, false},
		{syscall.EINVAL, driver.TCP, false},
		{syscall.EAGAIN, driver.TCP, false},
		{nil, driver.TCP, false},
	} {
		if got := lostInQueue(c.err, c.listener); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
