package loop

import (
	"math"
	"time"

	"github.com/coio-go/senders/internal/epoch"
)

// Now returns the time on l's clock.
func (l *Loop) Now() time.Time {
	if l.clock != nil {
		return l.clock.Now()
	}
	return time.Now()
}

// now is on the scale of deadlines: nanoseconds since the epoch.
func (l *Loop) now() int64 {
	if l.clock != nil {
		return int64(l.clock.Now().Sub(epoch.Start))
	}
	return int64(time.Since(epoch.Start)) // reads one clock, where time.Now reads two
}

// addSaturating returns a+b, or the limit that the sum would pass.
func addSaturating(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}
