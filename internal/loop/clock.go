package loop

import (
	"math"
	"time"
)

// epoch is the zero of every loop's deadlines, which are in nanoseconds. A
// virtual clock may be before it.
var epoch = time.Now()

// Now returns the time on l's clock.
func (l *Loop) Now() time.Time {
	if l.clock != nil {
		return l.clock.Now()
	}
	return time.Now()
}

func (l *Loop) now() int64 {
	if l.clock != nil {
		return int64(l.clock.Now().Sub(epoch))
	}
	return int64(time.Since(epoch)) // reads one clock, where time.Now reads two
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
