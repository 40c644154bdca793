package exec_test

import (
	"testing"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
)

func TestQueriesGiveWhatIsAdvertised(t *testing.T) {
	want := []exec.Scheduler{new(exectest.ManualScheduler), new(exectest.ManualScheduler), new(exectest.ManualScheduler)}
	allocator := namedAllocator{name: "sender's"}
	s := &exectest.ManualSender[int]{
		Advertised: exec.Attributes{OnValue: want[0], OnError: want[1], OnStopped: want[2], Allocator: allocator},
	}
	for c := range exec.Stopped + 1 {
		if got, ok := exec.CompletionScheduler(s, c); !ok || got != want[c] {
			t.Errorf("%v: got %p, %v", c, got, ok)
		}
	}
	if got, ok := exec.SenderAllocator(s); !ok || got != allocator {
		t.Errorf("got %v, %v", got, ok)
	}
}

func TestPlainSenderPromisesNothing(t *testing.T) {
	s := exec.InlineScheduler{}.Schedule()
	_, hasScheduler := exec.CompletionScheduler(s, exec.Value)
	if _, hasAllocator := exec.SenderAllocator(s); hasScheduler || hasAllocator {
		t.Errorf("it advertises %+v", exec.AttributesOf(s))
	}
}
