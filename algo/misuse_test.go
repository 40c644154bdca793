package algo_test

import (
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

func TestNilArgumentsAreRefusedByNameWhenBuilding(t *testing.T) {
	var (
		none intSender
		some = algo.Just(1)
		sch  = exec.InlineScheduler{}
	)
	for want, build := range map[string]func(){
		"StoppedAsOptional of a nil sender": func() { algo.StoppedAsOptional(none) },
		"StoppedAsError of a nil sender":    func() { algo.StoppedAsError(none, errBoom) },
		"Materialize of a nil sender":       func() { algo.Materialize(none) },
		"Dematerialize of a nil sender":     func() { algo.Dematerialize[int](nil) },
		"Sequence of a nil sender":          func() { algo.Sequence(some, none) },
		"Defer of a nil function":           func() { algo.Defer[int](nil) },
		"Split of a nil sender":             func() { algo.Split(none) },
		"RepeatN of a nil sender":           func() { algo.RepeatN(none, 0) },
		"Retry of a nil sender":             func() { algo.Retry(none, algo.RetryPolicy{}) },
		"Hedge of a nil sender":             func() { algo.Hedge(none, 0, 1) },
		"Finally of a nil sender":           func() { algo.Finally(some, nil) },
		"Using of a nil function":           func() { algo.Using(some, algo.Just[int], nil) },
		"Tap of a nil function":             func() { algo.Tap(some, nil) },
		"FromCallback of a nil function":    func() { algo.FromCallback[int](nil) },
		"Associate of a nil scope":          func() { algo.Associate(some, nil) },
		"SpawnFuture of a nil sender":       func() { algo.SpawnFuture(new(algo.Scope), none) },
		"Then of a nil sender":              func() { algo.Then(none, same) },
		"Then of a nil function":            func() { algo.Then[int, int](some, nil) },
		"ThenErr of a nil function":         func() { algo.ThenErr[int, int](some, nil) },
		"Void of a nil sender":              func() { algo.Void(none) },
		"UponError of a nil function":       func() { algo.UponError(some, nil) },
		"UponStopped of a nil function":     func() { algo.UponStopped(some, nil) },
		"LetValue of a nil sender":          func() { algo.LetValue(none, algo.Just[int]) },
		"LetValue of a nil function":        func() { algo.LetValue[int, int](some, nil) },
		"LetError of a nil function":        func() { algo.LetError(some, nil) },
		"LetStopped of a nil function":      func() { algo.LetStopped(some, nil) },
		"nil sender at index 1":             func() { algo.WhenAll(some, none) },
		"nil sender at index 0":             func() { algo.WhenAny(none, some) },
		"WhenAll2 of a nil sender":          func() { algo.WhenAll2(some, none) },
		"WhenAll3 of a nil sender":          func() { algo.WhenAll3(some, some, none) },
		"WhenAll4 of a nil sender":          func() { algo.WhenAll4(some, some, some, none) },
		"StartsOn of a nil scheduler":       func() { algo.StartsOn(nil, some) },
		"StartsOn of a nil sender":          func() { algo.StartsOn(sch, none) },
		"algo: On of a nil scheduler":       func() { algo.On(nil, some) },
		"ContinuesOn of a nil scheduler":    func() { algo.ContinuesOn(some, nil) },
		"Affine of a nil sender":            func() { algo.Affine(none) },
		"StopWhen of a nil sender":          func() { algo.StopWhen(none, env.StopToken{}) },
		"WriteEnv of a nil function":        func() { algo.WriteEnv(some, nil) },
		"Unstoppable of a nil sender":       func() { algo.Unstoppable(none) },
		"ReadEnv of a nil key":              func() { algo.ReadEnv[int](nil) },
		"Timeout of a nil sender":           func() { algo.Timeout(none, time.Second) },
		"RepeatUntil of a nil sender":       func() { algo.RepeatUntil(nil) },
		"Go of a nil function":              func() { algo.Go[int](nil) },
		"JustError of a nil error":          func() { algo.JustError[int](nil) },
		"Bulk of a nil function":            func() { algo.Bulk(some, 1, nil) },
		"BulkChunked of a nil function":     func() { algo.BulkChunked(some, 1, nil) },
		"ForEach of a nil function":         func() { algo.ForEach[int](nil, 1, nil) },
	} {
		wantPanic(t, want, build)
	}
}

func TestRefusedSpawnDoesNotHoldUpJoin(t *testing.T) {
	var scope algo.Scope
	wantPanic(t, "Spawn of a nil sender", func() { scope.Spawn(nil) })
	wantPanic(t, "SpawnOn of a nil sender", func() { scope.SpawnOn(exec.InlineScheduler{}, nil) })
	wantPanic(t, "SpawnOn of a nil scheduler", func() { scope.SpawnOn(nil, algo.Just(exec.Unit{})) })
	wantValue(t, start(scope.Join()), exec.Unit{})
}
