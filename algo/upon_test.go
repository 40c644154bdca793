package algo_test

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
)

func ExampleUponError() {
	port := algo.ThenErr(algo.Just("http"), strconv.Atoi)
	fmt.Println(syncwait.SyncWait(algo.UponError(port, func(error) int { return 80 })))
	// Output: 80 <nil>
}

func TestUponErrorHandlesErrorsAlone(t *testing.T) {
	wantValue(t, start(algo.UponError(algo.JustError[string](errBoom), error.Error)), "boom")
	wantValue(t, start(algo.UponError(algo.Just("fine"), error.Error)), "fine")
	wantStopped(t, start(algo.UponError(algo.JustStopped[string](), error.Error)))
	wantPanicError(t, start(algo.UponError(algo.JustError[int](errBoom), func(error) int { panic("oops") })), "oops")
}

func TestUponStoppedHandlesStoppedAlone(t *testing.T) {
	fallback := func() int { return 2 }
	wantValue(t, start(algo.UponStopped(algo.JustStopped[int](), fallback)), 2)
	wantValue(t, start(algo.UponStopped(algo.Just(1), fallback)), 1)
	wantError(t, start(algo.UponStopped(algo.JustError[int](errBoom), fallback)), errBoom)
	wantPanicError(t, start(algo.UponStopped(algo.JustStopped[int](), func() int { panic("oops") })), "oops")
}

func TestUponAdvertisesAChannelOnlyIfEveryPathAgrees(t *testing.T) {
	a, b := new(exectest.ManualScheduler), new(exectest.ManualScheduler)
	onError, onStopped := func(error) int { return 0 }, func() int { return 0 }
	wantAdvertised(t, algo.UponError(advertiser[int](a, a, b), onError), a, a, b)
	wantAdvertised(t, algo.UponError(advertiser[int](a, b, a), onError), nil, b, a)
	wantAdvertised(t, algo.UponStopped(advertiser[int](a, b, a), onStopped), a, nil, a)
	wantAdvertised(t, algo.UponStopped(advertiser[int](a, b, b), onStopped), nil, b, b)
}

func TestUponPassesTheChecker(t *testing.T) {
	checkAdaptor(t, func(s intSender) intSender { return algo.UponError(s, func(error) int { return 0 }) })
	checkAdaptor(t, func(s intSender) intSender { return algo.UponStopped(s, func() int { return 0 }) })
}
