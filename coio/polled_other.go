//go:build !unix

package coio

import (
	"errors"

	"github.com/coio-go/senders/internal/driver"
)

// On Windows a socket can report to one completion port only, which is the loop's. So Go's
// poller cannot take it.
type polledCall struct{}

func (d *direction) pollerFor(*Conn, driver.Op) *polledCall {
	d.pollerAsked = true
	return d.polled
}

func (*polledCall) run([]byte) (int, error) { return 0, errors.ErrUnsupported }
func (*polledCall) interrupt()              {}
