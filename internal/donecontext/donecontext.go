// Package donecontext gives a context another Done channel.
package donecontext

import (
	"cmp"
	"context"
)

// New returns parent with done as its Done channel, and never asks for parent's. The caller
// closes done when parent ends, or just before.
func New(parent context.Context, done <-chan struct{}) context.Context { return withDone{parent, done} }

type withDone struct {
	context.Context
	done <-chan struct{}
}

func (c withDone) Done() <-chan struct{} { return c.done }

// Err agrees with Done, or package context would panic.
func (c withDone) Err() error {
	select {
	case <-c.done:
		return cmp.Or(c.Context.Err(), context.Canceled)
	default:
		return nil
	}
}
