package algo

import "github.com/coio-go/senders/exec"

// Generic code is compiled in the user's package, which can inline a function from a third
// package only if this one has inlined it too. These instances see to that for the hot paths.
var (
	_ = Then[exec.Unit, exec.Unit]
	_ = Split[exec.Unit]
	_ = Bulk[exec.Unit]
	_ = WhenAny[exec.Unit]
	_ = SendTo[exec.Unit]
	_ = Tap[exec.Unit]
	_ = Void[exec.Unit]
	_ = RepeatN[exec.Unit]
	_ = Sequence[exec.Unit, exec.Unit]
	_ = WhenAll2[exec.Unit, exec.Unit]
)
