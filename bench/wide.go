//go:build linux

package main

import (
	"strconv"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/task"
)

// sizes has the usual size, a hundred, beside one and ten times that, to show
// that the cost of an item stays flat.
var sizes = []int{1, 100, 1000, 100_000}

// An operation is one row of the wide tables.
type operation struct {
	name string
	// setUp returns a function that builds one run of the given size. What it
	// opens, it gives to a.
	setUp func(a *arena, size int) func() exec.Sender[exec.Unit]
	// blocking, in place of setUp, returns a run that t makes by itself.
	blocking func(a *arena, size int) func()
}

// An arena is the task that an operation is measured in, and owns its objects.
type arena struct {
	*task.Task
	owned []exec.Discarder
}

func own[T exec.Discarder](a *arena, object T) T {
	a.owned = append(a.owned, object)
	return object
}

// operationTable gives each operation's time at each size, building included: as
// senders, then awaited in a task. With perItem, that is divided by the size.
func operationTable(operations []operation, perItem bool) *table {
	headings := []string{"Operation"}
	for _, size := range sizes {
		headings = append(headings, strconv.Itoa(size))
	}
	t := newTable(headings...)
	for _, op := range operations {
		if !selected(*only, op.name) {
			continue
		}
		cells := []string{op.name}
		for _, size := range sizes {
			check(coio.Run(func(k *task.Task) error {
				a := &arena{Task: k}
				defer func() { exec.Discard(a.owned) }()
				cells = append(cells, op.cell(a, size, perItem))
				return nil
			}))
		}
		t.show(cells...)
	}
	return t
}

func (op operation) cell(a *arena, size int, perItem bool) string {
	cost := func(run func(n int)) string {
		s := timed("ours", run)
		if perItem {
			s = s.per(size)
		}
		return measure(row{ours: s}).cost(0)
	}
	if op.blocking != nil {
		run := op.blocking(a, size)
		return cost(func(n int) {
			for range n {
				run()
			}
		})
	}
	build := op.setUp(a, size)
	return cost(func(n int) { await(a.Task, algo.RepeatN(algo.Defer(build), n)) }) + " / " + cost(func(n int) {
		for range n {
			await(a.Task, build())
		}
	})
}
