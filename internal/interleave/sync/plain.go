//go:build !interleave

package sync

import (
	"runtime"
	"sync"
)

// The locks of the standard package.
type (
	Mutex   = sync.Mutex
	RWMutex = sync.RWMutex
)

// Spin is the body of a loop that waits for one atomic variable to change.
func Spin() { runtime.Gosched() }
