package algo_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

// A rootCounter counts the questions that reach the root of a chain, or its leaf.
type rootCounter struct {
	tally[int]
	asked int
}

func (r *rootCounter) Env() env.Env { r.asked++; return env.Env{} }

type attributesCounter struct {
	intSender
	asked int
}

func (s *attributesCounter) Attributes() exec.Attributes { s.asked++; return exec.Attributes{} }

// If each link walked all the others, a deep chain would take quadratic time.
func TestLinksOfAChainDoNotEachWalkIt(t *testing.T) {
	nothing := algo.Just(exec.Unit{})
	recovered := func(s intSender) intSender { return algo.UponError(s, func(error) int { return 0 }) }
	for name, wrap := range map[string]func(intSender) intSender{
		"Tap":                   func(s intSender) intSender { return algo.Tap(s, func(int) {}) },
		"OnDiscard":             func(s intSender) intSender { return algo.OnDiscard(s, func(int) {}) },
		"Bulk":                  func(s intSender) intSender { return algo.Bulk(s, 1, func(int, int) {}) },
		"Finally":               func(s intSender) intSender { return algo.Finally(s, nothing) },
		"Sequence":              func(s intSender) intSender { return algo.Sequence(s, algo.Just(1)) },
		"Bulk of UponError":     func(s intSender) intSender { return algo.Bulk(recovered(s), 1, func(int, int) {}) },
		"Sequence of UponError": func(s intSender) intSender { return algo.Sequence(recovered(s), algo.Just(1)) },
		"Affine":                algo.Affine[int],
		"Using": func(s intSender) intSender {
			return algo.Using(s, algo.Just[int], func(int) exec.Sender[exec.Unit] { return nothing })
		},
	} {
		leaf, root := &attributesCounter{intSender: algo.Just(1)}, new(rootCounter)
		var s intSender = leaf
		for range 100 {
			s = wrap(s)
		}
		s.Connect(root).Start()
		if root.completions != 1 || root.asked > 3 || leaf.asked > 3 {
			t.Errorf("%s: the root was asked %d times, and the leaf %d", name, root.asked, leaf.asked)
		}
	}
}
