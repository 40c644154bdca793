//go:build !linux

package backend

import (
	"errors"

	"github.com/coio-go/senders/internal/driver"
)

func newUring(options) (driver.Driver, error) { return nil, errors.ErrUnsupported }
