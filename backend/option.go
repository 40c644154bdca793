package backend

import (
	"log/slog"
	"time"

	"github.com/coio-go/senders/env"
)

// An Option configures a context.
type Option func(*options)

type options struct {
	allocator      env.Allocator
	ringSize       int
	stallThreshold time.Duration
	stallLogger    *slog.Logger
}

const defaultRingSize = 256

func collect(opts []Option) options {
	o := options{ringSize: defaultRingSize}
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

// WithRingSize sets how many requests an io_uring context submits in one system
// call: from 1 to 32,768, rounded up to a power of two. The default is 256. It
// does not limit how many may be pending. Each costs about 200 bytes, which some
// kernels count as locked memory. Other contexts ignore the option.
func WithRingSize(entries int) Option {
	return func(o *options) { o.ringSize = entries }
}
