//go:build !windows

package backend

import (
	"errors"

	"github.com/coio-go/senders/internal/driver"
)

func newIOCP(options) (driver.Driver, error) { return nil, errors.ErrUnsupported }
