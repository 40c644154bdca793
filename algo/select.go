package algo

import (
	"math/bits"
	"slices"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
	"github.com/coio-go/senders/internal/fault"
	"github.com/coio-go/senders/internal/inline"
	"github.com/coio-go/senders/internal/ready"
)

// Select is Go's select: it completes as exactly one of its arms does. If several are
// ready it chooses among them at random, and does not start the rest. Otherwise it waits
// for the first, stops the others, and waits for them too. [Then] gives arms a common type:
//
//	algo.Select(
//		algo.Then(inbox.Pop(), func(m message) event { return event{message: m} }),
//		algo.Then(ticker.Next(), func(time.Time) event { return event{tick: true} }),
//	)
//
// An arm is chosen when the sender at its head completes, on any channel. Only then do the
// functions and senders that [Then], [ThenErr], [Tap], [LetValue] and [Sequence] add to it
// run. An arm that is not chosen has taken and sent nothing, and in all else is like a loser
// of [WhenAny]. With no arms, Select sends [ErrNoChildren].
//
// It completes where an arm does, or inside Start. P2300 has no counterpart.
func Select[T any](arms ...exec.Sender[T]) exec.Sender[T] {
	op := &selection[T]{triable: 0 < len(arms) && len(arms) <= maxAwaitedArms}
	op.arms, op.order = slices.Grow(op.fewArms[:0], len(arms)), slices.Grow(op.fewOrder[:0], len(arms))
	for i, s := range arms {
		refuseNilAt(s == nil, i)
		source, isSource := s.(ready.Source[T])
		op.arms, op.order = append(op.arms, arm[T]{s, source}), append(op.order, i)
		op.triable = op.triable && (isSource || canTry(s))
	}
	return op
}

type selection[T any] struct {
	exec.Slot[T]
	arms    []arm[T]
	triable bool  // every arm is
	order   []int // a permutation of their indexes
	env     env.Env
	gated   []exec.Sender[T] // the arms as a race runs them; made when first needed
	exit    keptError

	fewArms  [3]arm[T]
	fewOrder [3]int
}

type arm[T any] struct {
	sender exec.Sender[T]
	source ready.Source[T] // sender, if it is one
}

func (op *selection[T]) Connect(r exec.Receiver[T]) exec.Operation {
	if !op.Claim(r) {
		senders := make([]exec.Sender[T], len(op.arms))
		for i, arm := range op.arms {
			senders[i] = arm.sender
		}
		op = Select(senders...).(*selection[T])
		op.Bind(r)
	}
	return op
}

func (op *selection[T]) Env() env.Env { return op.env }

// Start tries the arms in a random order. The first that cannot just be tried begins a
// race in that same order, so that the choice stays fair.
func (op *selection[T]) Start() {
	op.Begin()
	op.env = op.Slot.Env()
	above := claim.Ref(op.env.Claim())
	if above.Free() {
		result, ok := op.tryAtStart()
		if ok {
			above.Keep()
			result.Send(op.Release())
			return
		}
	} else {
		var random uint64
		for i := range op.order {
			random = shuffle(op.order, i, random, &op.env)
		}
	}
	op.startRace()
}

// tryAtStart is tryArms for Start. If the goroutine is ended, that was by an arm's function, which is the
// result, or else by the completion of a push that a pop let in, and the arm has taken nothing.
func (op *selection[T]) tryAtStart() (result exec.Result[T], ok bool) {
	returned := false
	defer func() {
		if returned || !fault.Exiting() {
			return
		}
		if err := op.exit.err; err != nil {
			op.exit.err = nil
			op.SetError(err)
		} else {
			op.startRace()
		}
	}()
	result, ok = op.tryArms(op.order, ready.Attempt{Env: &op.env}, &op.exit)
	returned = true
	return result, ok
}

// A keptError is a [fault.Sink] that only keeps what it is sent.
type keptError struct{ err error }

func (k *keptError) SetError(err error) { k.err = err }

func (op *selection[T]) startRace() {
	if op.gated == nil {
		op.gated = make([]exec.Sender[T], len(op.arms))
		for i, arm := range op.arms {
			op.gated[i] = gated(arm.sender)
		}
	}
	connectRace(op.gated, anyChannel, op).start(op.order)
}

// tryArms shuffles order, as far as the arm whose result it returns.
func (op *selection[T]) tryArms(order []int, a ready.Attempt, sink fault.Sink) (result exec.Result[T], ok bool) {
	trying, random := true, uint64(0)
	for i := 0; i < len(order) && !ok; i++ {
		random = shuffle(order, i, random, a.Env)
		switch arm := &op.arms[order[i]]; {
		case !trying:
		case arm.source != nil:
			result, ok = arm.source.TryNow(a)
		case op.triable || canTry(arm.sender):
			result, ok = arm.sender.(triedThen[T]).try(a, sink)
		default:
			trying = false
		}
	}
	return result, ok
}

const maxAwaitedArms = 8

// TryAwait implements [ready.Awaitable]. If it tried only some arms, those would get two
// chances.
func (op *selection[T]) TryAwait(a ready.Attempt, result any) bool {
	return inline.Get(func() (ok bool) {
		if !op.triable {
			return false
		}
		// On a busy loop the first choice is usually ready, and needs no order. Each arm is as
		// likely to be that one, so the choice stays fair.
		to := result.(*exec.Result[T])
		first, _ := bits.Mul64(a.Env.Random(), uint64(len(op.arms)))
		if arm := &op.arms[first]; arm.source != nil {
			*to, ok = arm.source.TryNow(a)
		} else {
			*to, ok = try(arm.sender, a, taskEnds{})
		}
		if !ok {
			order := [maxAwaitedArms]int{0, 1, 2, 3, 4, 5, 6, 7}
			*to, ok = op.tryArms(order[:len(op.arms)], a, taskEnds{})
		}
		return ok
	})
}

// taskEnds need not hear of a Goexit, which ends the task that is running.
type taskEnds struct{}

func (taskEnds) SetError(error) {}

// shuffle makes the ith choice in putting order in random order. It returns what is left of
// random for the next, since one number has the bits for a few.
func shuffle(order []int, i int, random uint64, e *env.Env) uint64 {
	if i%4 == 0 {
		random = e.Random()
	}
	choice, random := bits.Mul64(random, uint64(len(order)-i))
	order[i], order[i+int(choice)] = order[i+int(choice)], order[i]
	return random
}

// canTry reports whether s is a [ready.Source] with only Thens after it.
func canTry[T any](s exec.Sender[T]) bool {
	if then, ok := s.(interface{ canTry() bool }); ok {
		return then.canTry()
	}
	_, ok := s.(ready.Source[T])
	return ok
}

// try runs such a sender if it is ready.
func try[T any](s exec.Sender[T], a ready.Attempt, sink fault.Sink) (exec.Result[T], bool) {
	if source, ok := s.(ready.Source[T]); ok {
		return source.TryNow(a)
	}
	return s.(triedThen[T]).try(a, sink)
}

type triedThen[T any] interface {
	try(ready.Attempt, fault.Sink) (exec.Result[T], bool)
}

func (op *then[T, U]) canTry() bool { return canTry(op.child) }

func (op *then[T, U]) try(a ready.Attempt, sink fault.Sink) (result exec.Result[U], ok bool) {
	in, ok := try(op.child, a, sink)
	if !ok {
		return result, false
	} else if in.Channel != exec.Value {
		return failure[U](in.Err), true
	}
	v, err := fault.Call(op.f, in.Value, sink)
	if err != nil {
		return failure[U](err), true
	}
	return exec.Result[U]{Value: v}, true
}
