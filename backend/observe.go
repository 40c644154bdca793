package backend

import (
	"log/slog"
	"time"
)

// Stats are a context's counters, fit for package expvar. While the context is
// busy they may lag it by a few dozen completions.
type Stats struct {
	QueueDepth  int    // operations that wait only for the consumer
	Timers      int    // timed waits and timeouts that are armed
	PendingIO   int    // I/O operations that wait for the system
	Completions uint64 // operations completed so far
}

// Stats returns c's counters. It does not need the consumer, so it answers even
// when the context is blocked. It takes time in proportion to the queue's depth.
func (c *Context) Stats() Stats { return Stats(c.core().Stats()) }

// WithStallReport has the context log a warning, with the stack, when a task or
// a completion keeps it from other work for threshold or longer. A nil logger
// means [slog.Default], and a threshold of zero or less turns the report off.
//
// Each stall is reported once, and stops the world to get the stack.
func WithStallReport(threshold time.Duration, logger *slog.Logger) Option {
	return func(o *options) { o.stallThreshold, o.stallLogger = threshold, logger }
}
