package bubble

import (
	"bytes"
	"runtime"
	"strconv"
)

// ID returns the number of the caller's bubble, or zero outside one. Only a stack trace's
// header tells, so it takes microseconds.
func ID() uint64 {
	var trace [256]byte
	header, _, _ := bytes.Cut(trace[:runtime.Stack(trace[:], false)], []byte("]")) // Profiler labels follow.
	_, rest, _ := bytes.Cut(header, []byte("synctest bubble "))
	digits := len(rest) - len(bytes.TrimLeft(rest, "0123456789"))
	id, _ := strconv.ParseUint(string(rest[:digits]), 10, 64)
	return id
}
