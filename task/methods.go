package task

import (
	"iter"

	"github.com/coio-go/senders/algo/stream"
	"github.com/coio-go/senders/exec"
)

// Await is [Await] as a method.
func (t *Task) Await[T any](s exec.Sender[T]) (T, error) { return Await(t, s) }

// Try is [Try] as a method.
func (t *Task) Try[T any](s exec.Sender[T]) (T, error) { return Try(t, s) }

// Must is [Must] as a method.
func (t *Task) Must[T any](s exec.Sender[T]) T { return Must(t, s) }

// Range is [Range] as a method.
func (t *Task) Range[T any](s stream.Stream[T]) iter.Seq2[T, error] { return Range(t, s) }
