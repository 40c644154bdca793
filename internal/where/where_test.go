package where_test

import (
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/where"
)

type done = exec.Sender[exec.Unit]

func TestShortcutsAgreeWithAttributes(t *testing.T) {
	here, there := new(exectest.ManualScheduler), new(exectest.ManualScheduler)
	same := func(u exec.Unit) exec.Unit { return u }
	adaptors := map[string]func(done) done{
		"Affine":         algo.Affine[exec.Unit],
		"Associate":      func(s done) done { return algo.Associate(s, new(algo.Scope)) },
		"Bulk":           func(s done) done { return algo.Bulk(s, 1, func(int, exec.Unit) {}) },
		"ContinuesOn":    func(s done) done { return algo.ContinuesOn(s, there) },
		"Finally":        func(s done) done { return algo.Finally(s, there.Schedule()) },
		"Finally's end":  func(s done) done { return algo.Finally(there.Schedule(), s) },
		"OnDiscard":      func(s done) done { return algo.OnDiscard(s, func(exec.Unit) {}) },
		"RepeatN":        func(s done) done { return algo.RepeatN(s, 2) },
		"Retry":          func(s done) done { return algo.Retry(s, algo.RetryPolicy{Attempts: 2}) },
		"Sequence":       func(s done) done { return algo.Sequence(s, there.Schedule()) },
		"Sequence's end": func(s done) done { return algo.Sequence(there.Schedule(), s) },
		"StartsOn":       func(s done) done { return algo.StartsOn(there, s) },
		"StopWhen":       func(s done) done { return algo.StopWhen(s, env.StopToken{}) },
		"Tap":            func(s done) done { return algo.Tap(s, func(exec.Unit) {}) },
		"Then":           func(s done) done { return algo.Then(s, same) },
		"ThenErr":        func(s done) done { return algo.ThenErr(s, func(u exec.Unit) (exec.Unit, error) { return u, nil }) },
		"Timeout":        func(s done) done { return algo.Timeout(s, time.Hour) },
		"Unstoppable":    algo.Unstoppable[exec.Unit],
		"Void":           algo.Void[exec.Unit],
	}
	for outerName, outer := range adaptors {
		for innerName, inner := range adaptors {
			for _, leaf := range []done{here.Schedule(), algo.Just(exec.Unit{})} {
				s := outer(inner(leaf))
				if _, ok := s.(where.Shortcut); !ok {
					t.Fatalf("%s has no shortcut", outerName)
				}
				if got, want := where.Value(s), exec.AttributesOf(s).OnValue; got != want {
					t.Errorf("%s of %s: the shortcut gives %p, want %p", outerName, innerName, got, want)
				}
			}
		}
	}
}
