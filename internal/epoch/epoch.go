// Package epoch has the one instant from which the library counts times that it keeps as
// durations. So a time that one package made of such a count is exactly the same to another.
package epoch

import "time"

// Start is when the program began. A virtual clock may be before it.
var Start = time.Now()

// Monotonic reports whether t has a monotonic reading, as Start does.
func Monotonic(t time.Time) bool { return t != t.Round(0) } //nolint:staticcheck // Equal would ignore that reading.
