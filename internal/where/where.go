// Package where finds the scheduler that a sender advertises for one channel. It answers as
// [exec.AttributesOf] does, but each await asks it, and an [exec.Attributes] is so large that
// passing one through an adaptor costs more than running that adaptor.
package where

import "github.com/coio-go/senders/exec"

// A Shortcut is a sender of the library's that can tell its OnValue without the rest.
type Shortcut interface{ ValueScheduler(Query) exec.Scheduler }

// A Query keeps senders outside this module, which cannot name it, from being a [Shortcut].
type Query struct{}

// Value returns the scheduler on which s promises to send its value, or nil.
func Value[T any](s exec.Sender[T]) exec.Scheduler {
	switch s := s.(type) {
	case Shortcut:
		return s.ValueScheduler(Query{})
	case exec.Advertiser:
		return s.Attributes().OnValue
	}
	return nil
}

// Completes is [Value] for any channel.
func Completes[T any](s exec.Sender[T], c exec.Channel) exec.Scheduler {
	if c == exec.Value {
		return Value(s)
	}
	return exec.AttributesOf(s).On(c)
}

// IsCleanup returns the Cleanup of s's attributes.
func IsCleanup[T any](s exec.Sender[T]) bool {
	a, ok := s.(exec.Advertiser)
	return ok && a.Attributes().Cleanup
}
