package algo_test

import (
	"slices"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/exec"
)

func TestVoidOfGatheredValuesDiscardsEachInItsOwnWay(t *testing.T) {
	q := asyncsync.NewQueue[int](2)
	var discarded []int
	note := func(v int) { discarded = append(discarded, v) }
	start(algo.Sequence(q.Push(1), q.Push(2)))
	start(algo.Void(algo.WhenAll(q.Pop(), algo.OnDiscard(algo.Just(3), note))))
	start(algo.Void(algo.WhenAll2(algo.OnDiscard(algo.Just(4), note), q.Pop())))
	if !slices.Equal(discarded, []int{3, 4}) || q.Len() != 0 {
		t.Errorf("discarded %v, and left %d items", discarded, q.Len())
	}
}

func TestVoidForgetsHowToDiscardTheValueOfAFailedAttempt(t *testing.T) {
	q := asyncsync.NewQueue[int](2)
	start(algo.RepeatN(q.Push(1), 2))
	discards := 0
	failing := algo.ThenErr(algo.OnDiscard(q.Pop(), func(int) { discards++ }), func(int) (int, error) { return 0, errBoom })
	wantValue(t, start(algo.Void(algo.LetError(failing, func(error) exec.Sender[int] { return q.Pop() }))), exec.Unit{})
	if discards != 0 {
		t.Errorf("the second item was discarded as the first, %d times", discards)
	}
}
