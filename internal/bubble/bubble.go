// Package bubble tells whether code runs inside [testing/synctest], whose timers,
// channels and goroutines must not be mixed with those outside.
package bubble

import (
	"time"

	"github.com/coio-go/senders/internal/epoch"
)

// Made reports whether now came from [time.Now] inside a bubble. Only there does it
// have no monotonic reading.
func Made(now time.Time) bool { return !epoch.Monotonic(now) }
