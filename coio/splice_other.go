//go:build !linux

package coio

import (
	"errors"

	"github.com/coio-go/senders/internal/driver"
)

// A splicer takes no bytes, as only Linux has splice(2).
type splicer struct{}

func (*splicer) open(Writer, Reader)             {}
func (*splicer) close()                          {}
func (*splicer) fill(*driver.Request) bool       { return false }
func (*splicer) drain(*driver.Request, int) bool { return false }
func (*splicer) recall(int) ([]byte, error)      { return nil, errors.ErrUnsupported }
