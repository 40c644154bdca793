//go:build !linux

package backend

import (
	"errors"

	"github.com/coio-go/senders/internal/driver"
)

func newEpoll(options) (driver.Driver, error) { return nil, errors.ErrUnsupported }
