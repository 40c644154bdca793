package backend

import "github.com/coio-go/senders/env"

// An Option configures a context.
type Option func(*options)

type options struct {
	allocator env.Allocator
}

func collect(opts []Option) options {
	var o options
	for _, apply := range opts {
		apply(&o)
	}
	if o.allocator == nil {
		o.allocator = env.DefaultAllocator()
	}
	return o
}

// WithAllocator sets the allocator that the context's environments and senders
// answer with, and that the library's own buffers come from.
func WithAllocator(a env.Allocator) Option {
	return func(o *options) { o.allocator = a }
}
