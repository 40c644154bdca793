package sim

import (
	"cmp"
	"fmt"
	"io"
	"time"

	"golang.org/x/exp/constraints"

	"github.com/coio-go/senders/backend"
)

// Options configure a run. The zero value has [DefaultFaults].
type Options struct {
	// Faults says what goes wrong, and how often. Nil means [DefaultFaults], and
	// new(Faults) that nothing does.
	Faults *Faults
	// BufferSize is how many unread bytes a socket holds. Zero means 4 KiB, which
	// is small so that writers have to wait.
	BufferSize int
	// Backlog is how many connections a listener holds before a dial has to wait.
	// Zero means 16.
	Backlog int
	// MaxSteps ends a run that would go on for ever, with [ErrEndless]. A step is
	// a completion or a wait of the loop. Zero means five million.
	MaxSteps int
	// Patience is how long, in real time, other goroutines have to wake a run in
	// which nothing else can happen, before that is a deadlock. Zero means a second.
	Patience time.Duration
	// Trace, if not nil, gets a line for each event. Its errors are ignored.
	Trace io.Writer
	// Context has the options of the simulated context.
	Context []backend.Option
}

// Faults are the chances, from 0 to 1, that a call meets each kind of trouble.
type Faults struct {
	// Delay holds up a call, its result or its cancellation, for up to MaxDelay.
	Delay    float64
	MaxDelay time.Duration
	// Short has a read, a write or a batch of datagrams move less than it could.
	Short float64

	// Reset ends a connection at a read or write, for both ends (ECONNRESET).
	Reset float64
	// Exhaustion fails an accept or a dial for lack of descriptors (EMFILE).
	Exhaustion float64
	// NoSpace fails a write or a send for lack of memory (ENOBUFS).
	NoSpace float64
	// Loss drops a UDP datagram, and Reorder lets one overtake others.
	Loss, Reorder float64
}

// TimingFaults returns the faults that cause no error: a quarter of calls are
// delayed by up to 10 ms, and a quarter are short.
func TimingFaults() *Faults {
	return &Faults{Delay: 0.25, MaxDelay: 10 * time.Millisecond, Short: 0.25}
}

// DefaultFaults returns [TimingFaults] with errors added, rare enough for most
// short conversations to get to their end.
func DefaultFaults() *Faults {
	f := TimingFaults()
	f.Reset, f.NoSpace, f.Exhaustion, f.Loss, f.Reorder = 0.002, 0.002, 0.02, 0.02, 0.1
	return f
}

func (o Options) withDefaults() Options {
	if o.Faults == nil {
		o.Faults = DefaultFaults()
	}
	o.BufferSize = cmp.Or(o.BufferSize, 4<<10)
	o.Backlog = cmp.Or(o.Backlog, 16)
	o.MaxSteps = cmp.Or(o.MaxSteps, 5_000_000)
	o.Patience = cmp.Or(o.Patience, time.Second)
	return o
}

func (o Options) check() error {
	f := o.Faults
	return cmp.Or(
		notNegative("BufferSize", o.BufferSize), notNegative("Backlog", o.Backlog),
		notNegative("MaxSteps", o.MaxSteps), notNegative("Patience", o.Patience), notNegative("MaxDelay", f.MaxDelay),
		isChance("Delay", f.Delay), isChance("Short", f.Short), isChance("Reset", f.Reset),
		isChance("Exhaustion", f.Exhaustion), isChance("NoSpace", f.NoSpace),
		isChance("Loss", f.Loss), isChance("Reorder", f.Reorder),
	)
}

func notNegative[T constraints.Signed](field string, v T) error {
	if v < 0 {
		return fmt.Errorf("sim: %s of %v is negative", field, v)
	}
	return nil
}

func isChance(field string, p float64) error {
	if p >= 0 && p <= 1 {
		return nil
	}
	return fmt.Errorf("sim: %s of %v is not from 0 to 1", field, p)
}
