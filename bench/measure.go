//go:build linux

package main

import (
	"math"
	"runtime"
	"slices"
	"time"
)

// A sample is one measurement of one side.
type sample struct {
	cost   float64 // in the row's unit; less is better
	allocs float64 // for each operation, or NaN if they were not counted
}

// A side is one way of doing a row's work.
type side struct {
	name   string
	sample func() sample
	// begin, in place of sample, is for a side that is slow to set up, as a server is. All of a
	// row's sides have one or none.
	begin func() session
}

// A session is a side that has been set up and warmed up.
type session struct {
	measure func(time.Duration) sample
	end     func()
}

// A machine's speed changes several times a second, so sessions take this many short turns in a round.
const turns = 9

// A row is one piece of work, done our way and our peers'.
type row struct {
	name   string
	unit   string  // of cost; nanoseconds if empty
	target float64 // for the ratio; zero if the row has none
	ours   side
	peers  []side
	// floor, if set, does only the part of the work that no design of ours can avoid.
	floor side
}

// A result is a measured row.
type result struct {
	row
	medians []sample  // ours, then the peers', then the floor's
	ratios  []float64 // one for each round, sorted
}

func measure(r row) result {
	sides := append([]side{r.ours}, r.peers...)
	if r.floor.name != "" {
		sides = append(sides, r.floor)
	}
	costs, allocs := make([][]float64, len(sides)), make([][]float64, len(sides))
	for round := range *rounds {
		for i, s := range measureRound(sides, round) {
			costs[i], allocs[i] = append(costs[i], s.cost), append(allocs[i], s.allocs)
		}
	}
	res := result{row: r}
	best := 0
	for i := range sides {
		res.medians = append(res.medians, sample{median(costs[i]), median(allocs[i])})
		if i > 0 && i <= len(r.peers) && (best == 0 || res.medians[i].cost < res.medians[best].cost) {
			best = i
		}
	}
	if best > 0 {
		for round, cost := range costs[0] {
			res.ratios = append(res.ratios, costs[best][round]/cost)
		}
		slices.Sort(res.ratios)
	}
	return res
}

// measureRound returns a sample of each side. No side always goes first.
func measureRound(sides []side, round int) []sample {
	samples, sessions := make([]sample, len(sides)), make([]session, len(sides))
	for k := range sides {
		switch i := (k + round) % len(sides); {
		case !selected(*onlySide, sides[i].name):
			samples[i] = sample{math.NaN(), math.NaN()}
		case sides[i].begin != nil:
			sessions[i] = sides[i].begin()
			defer sessions[i].end()
		default:
			runtime.GC()
			samples[i] = sides[i].sample()
		}
	}
	for k := range turns * len(sides) {
		if i := (k + round) % len(sides); sessions[i].measure != nil {
			s := sessions[i].measure(networkTime() / turns)
			samples[i].cost += s.cost / turns
			samples[i].allocs += s.allocs / turns
		}
	}
	return samples
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}

// timed returns the side whose cost is the time of one of run's n operations. n
// is chosen, at the first sample, to fill the sample's time.
func timed(name string, run func(n int)) side {
	return metered(name, run, wallClock)
}

var programStart = time.Now()

func wallClock() time.Duration { return time.Since(programStart) }

// metered is like timed, on the given clock.
func metered(name string, run func(n int), clock func() time.Duration) side {
	n := 0
	return side{name: name, sample: func() sample {
		if n == 0 {
			run(1) // What happens only once must not pass for the cost of an operation.
		}
		for trial := 1; n == 0; trial *= 4 {
			began := time.Now()
			run(trial)
			if took := time.Since(began); took > *sampleTime/8 {
				n = max(1, int(float64(trial)*float64(*sampleTime)/float64(took)))
			}
		}
		mallocs, began := mallocCount(), clock()
		run(n)
		took := clock() - began
		return sample{float64(took) / float64(n), float64(mallocCount()-mallocs) / float64(n)}
	}}
}

// per returns s with its figures divided among the items of one operation.
func (s side) per(items int) side {
	return side{name: s.name, sample: func() sample {
		whole := s.sample()
		return sample{whole.cost / float64(items), whole.allocs / float64(items)}
	}}
}

func mallocCount() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}
