// Package epoch has the one instant from which the library counts times that it keeps as
// durations. So a time that one package made of such a count is exactly the same to another.
package epoch

import "time"

// Start is when the program began. A virtual clock may be before it.
var Start = time.Now()
