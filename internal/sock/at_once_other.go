//go:build !linux

package sock

import "github.com/coio-go/senders/internal/driver"

// TransferAtOnce moves nothing, as no call here is sure not to block.
func TransferAtOnce(*driver.Request) int { return 0 }

// IsDirect reports false, since nothing here depends on it.
func IsDirect(driver.FD) (bool, error) { return false, nil }
