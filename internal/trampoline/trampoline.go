// Package trampoline lets an operation start its next step from the completion
// of the last, without the stack growing when steps complete inside Start.
package trampoline

import (
	_ "sync/atomic" // for inlining: see package lockfree/atomic

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/lockfree/atomic"
)

// Budget is how many steps in a row may complete inline before their loop or worker
// is given up for a turn. It is the same for tasks and streams.
const Budget = 128

// A Stepper is an operation that proceeds in steps, one at a time.
type Stepper interface {
	// Step starts one step. Its completion calls [Trampoline.Next] or ends the
	// operation.
	Step()
	// Env has the scheduler to take a turn on.
	Env() env.Env
}

// The low bits of Trampoline.state, whose other bits number the steps.
const (
	again    = 1 // the last step completed first: its starter runs this one
	returned = 2 // Step returned first: the completion runs the next
	flags    = again | returned
)

// A Trampoline decides, for each step, whether the goroutine that started it or
// the one that completed it goes on. The zero value is ready.
//
// A starter may come back to find that its operation has ended and been reused.
// Steps are numbered across runs, so it then matches nothing and just leaves.
type Trampoline struct {
	state atomic.Uint64
	hop   *hop // made on demand, since most operations never need one
}

// Run takes the first step of a run, and further ones while each completes
// inside Step.
func (t *Trampoline) Run(s Stepper) {
	step, left := after(t.state.Load()), false
	t.state.Store(step)
	defer func() {
		if !left && fault.Exiting() && t.isStartersTurn(step) {
			t.Run(s)
		}
	}()
	for inline := 0; !left; inline++ {
		if inline == Budget {
			inline = -1
			t.giveWay(s)
		} else {
			s.Step()
		}
		left = !t.isStartersTurn(step)
		step = after(step) | again
	}
}

// after returns the number of the next step.
func after(step uint64) uint64 { return (step | flags) + 1 }

func (t *Trampoline) isStartersTurn(step uint64) bool {
	next := after(step) | again
	return t.state.Load() == next || !t.state.CompareAndSwap(step, step|returned) && t.state.Load() == next
}

// Next has the next step taken, by the caller or by the last step's starter.
func (t *Trampoline) Next(s Stepper) {
	if step := t.state.Load(); step&returned != 0 || !t.state.CompareAndSwap(step, after(step)|again) {
		t.Run(s)
	}
}

// giveWay is a step that only hops. However that ends, the work goes on.
func (t *Trampoline) giveWay(s Stepper) {
	sch, ok := exec.GetScheduler(s.Env())
	if !ok {
		t.Next(s)
		return
	}
	if t.hop == nil {
		t.hop = &hop{trampoline: t}
	}
	t.hop.stepper = s
	sch.Schedule().Connect(t.hop).Start()
}

// A hop is the receiver of a trampoline's hop.
type hop struct {
	trampoline *Trampoline
	stepper    Stepper
}

// GivesWay tells a pool to put the hop behind its other work.
func (*hop) GivesWay() {}

func (h *hop) Env() env.Env       { return h.stepper.Env().Properties() }
func (h *hop) SetValue(exec.Unit) { h.SetStopped() }
func (h *hop) SetError(error)     { h.SetStopped() }
func (h *hop) SetStopped()        { h.trampoline.Next(h.stepper) }
