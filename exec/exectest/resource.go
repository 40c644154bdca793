package exectest

import "sync/atomic"

// A Resource is an [exec.Discarder] that counts. Send a pointer to one to see
// whether a value is delivered or dropped. The zero value is ready, and it is
// safe for concurrent use.
type Resource struct{ discards atomic.Int64 }

// Discard implements [exec.Discarder].
func (r *Resource) Discard() { r.discards.Add(1) }

// Discards returns how often Discard has been called.
func (r *Resource) Discards() int { return int(r.discards.Load()) }
