//go:build !unix

package backend

import (
	"errors"

	"github.com/coio-go/senders/internal/driver"
)

func newPoll(options) (driver.Driver, error) { return nil, errors.ErrUnsupported }
