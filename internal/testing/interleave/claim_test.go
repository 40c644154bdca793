//go:build interleave

package interleave_test

import (
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/algo/asyncsync"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/claim"
)

// A taker is one branch of a race, which asks until it has won or lost.
type taker struct {
	holder     claim.Holder
	ref        claim.Ref
	then       func() // follows its win
	took, lost int
}

func newTaker(race *claim.Race) *taker {
	k := new(taker)
	k.ref, k.then = k.holder.Open(&race.Group), func() { race.Decide(&k.holder) }
	return k
}

func (k *taker) Retry() {
	if k.ref.Take() {
		k.took++
		k.then()
	} else if !k.ref.StandBy(k) {
		k.lost++
	}
}

func openRace(above claim.Ref) *claim.Race {
	race := new(claim.Race)
	race.Open(above)
	return race
}

func TestOneOfTwoTakersAndADeciderWins(t *testing.T) {
	for name, nested := range map[string]bool{"InOneRace": false, "InARaceWithinTheDeciders": true} {
		t.Run(name, func(t *testing.T) {
			explore(t, func(w *world) {
				outer := openRace(claim.Ref{})
				inner, decider := outer, newTaker(outer)
				if nested {
					inner = openRace(newTaker(outer).ref)
				}
				takers := []*taker{newTaker(inner), newTaker(inner)}
				for _, k := range takers {
					w.Go("taker", k.Retry)
				}
				w.Go("decider", decider.then)
				w.Finally(func() {
					reserved := inner.Close()
					for _, k := range takers {
						must(k.took+k.lost == 1, "a taker did not get one answer")
						must(k.took == 1 == (reserved == &k.holder), "the race does not know who took")
					}
				})
			})
		})
	}
}

func TestTakerThatStandsByWinsIfTheOtherFails(t *testing.T) {
	explore(t, func(w *world) {
		race := openRace(claim.Ref{})
		failing, other := newTaker(race), newTaker(race)
		failing.then = failing.ref.Begin
		w.Go("failing", failing.Retry)
		w.Go("other", other.Retry)
		w.Finally(func() { must(other.took == 1 && failing.took+failing.lost == 1, "a taker was left standing") })
	})
}

func TestRaceOverTwoQueuesTakesOnlyWhatItSends(t *testing.T) {
	explore(t, func(w *world) {
		var r receiver[int]
		queues := []*asyncsync.Queue[int]{asyncsync.NewQueue[int](1), asyncsync.NewQueue[int](1)}
		r.start(algo.WhenAny(queues[0].Pop(), queues[1].Pop()))
		for i, q := range queues {
			w.Go("producer", func() { must(q.TryPush(i) == nil, "TryPush failed") })
		}
		w.Finally(func() {
			winner := r.result.Value
			must(r.got(exec.Value) && queues[winner].Len() == 0 && queues[1-winner].Len() == 1, "an item was lost")
		})
	})
}
