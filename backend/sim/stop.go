package sim

import (
	"slices"
	"sync/atomic"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/describe"
)

// Interrupt runs s under a new [World.StopToken] each time, so that over many
// seeds a stop request finds it in every phase: not started, queued, pending,
// answered but not delivered, and done. It completes as s does, and where. It
// checks that s completes once, and on the consumer if s advertises that.
//
// Where its environment's scheduler is not simulated, it only runs s. P2300 has
// no counterpart.
func Interrupt[T any](s exec.Sender[T]) exec.Sender[T] {
	if s == nil {
		panic("sim: Interrupt of a nil sender")
	}
	return &watched[T]{child: s, interrupt: true}
}

type watched[T any] struct {
	child     exec.Sender[T]
	interrupt bool
}

func (s *watched[T]) Attributes() exec.Attributes { return exec.AttributesOf(s.child) }
func (s *watched[T]) String() string              { return describe.Sender(s.child) }

// Connect never reuses an operation, which must outlive its completion to catch
// a second.
func (s *watched[T]) Connect(r exec.Receiver[T]) exec.Operation {
	sch, _ := exec.GetScheduler(r.Env())
	if w := Of(sch); w != nil {
		return &watch[T]{sender: s, world: w, receiver: r, env: r.Env()}
	}
	return s.child.Connect(r)
}

type watch[T any] struct {
	sender    *watched[T]
	world     *World
	receiver  exec.Receiver[T]
	env       env.Env
	completed atomic.Bool
}

func (op *watch[T]) Start() {
	if !op.sender.interrupt {
		op.sender.child.Connect(op).Start()
		return
	}
	algo.StopWhen[T](&watched[T]{child: op.sender.child}, op.world.StopToken()).Connect(op.receiver).Start()
}

func (op *watch[T]) Env() env.Env { return op.env }

func (op *watch[T]) SetValue(v T) {
	if op.admit(op.sender.Attributes().OnValue) {
		op.receiver.SetValue(v)
	}
}

func (op *watch[T]) SetError(err error) {
	if op.admit(op.sender.Attributes().OnError) {
		op.receiver.SetError(err)
	}
}

func (op *watch[T]) SetStopped() {
	if op.admit(op.sender.Attributes().OnStopped) {
		op.receiver.SetStopped()
	}
}

// admit checks a completion, and reports whether it is the first.
func (op *watch[T]) admit(advertised exec.Scheduler) bool {
	if op.completed.Swap(true) {
		op.world.kernel.report("exactly one completion follows each Start: %v had a second", op.sender)
		return false
	}
	if Of(advertised) == op.world && !op.world.consuming.Load() {
		op.world.kernel.report("what a sender advertises is true: %v completed off the consumer", op.sender)
	}
	return true
}

// A plannedStop is a stop request that is still to come.
type plannedStop struct {
	step   int
	source *env.StopSource
}

// stopMagnitudes is the logarithm, to base two, of the farthest planned stop.
const stopMagnitudes = 10

func (k *kernel) planStop() env.StopToken {
	k.mu.Lock()
	defer k.mu.Unlock()
	source := new(env.StopSource)
	after := k.random.IntN(2 << k.random.IntN(stopMagnitudes))
	if after == 0 {
		k.record("stop", 0, 0, nil)
		source.RequestStop() // It has no callbacks yet.
		return source.Token()
	}
	step := k.steps + after
	at, _ := slices.BinarySearchFunc(k.stops, step, func(p plannedStop, step int) int { return p.step - step })
	k.stops = slices.Insert(k.stops, at, plannedStop{step, source})
	return source.Token()
}

// advance counts a step, and returns the stops that the caller must request.
func (k *kernel) advance() (due []*env.StopSource, steps int, endless bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.steps++
	k.now = k.now.Add(stepTime)
	for len(k.stops) > 0 && k.stops[0].step <= k.steps {
		k.record("stop", 0, 0, nil)
		due, k.stops = append(due, k.stops[0].source), k.stops[1:]
	}
	return due, k.steps, k.steps-k.stepsBefore > k.opts.MaxSteps
}
