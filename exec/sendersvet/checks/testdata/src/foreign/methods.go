package foreign

import (
	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/task"
)

func methods(t *task.Task) {
	t.Await(task.New(func(child *task.Task) (int, error) {
		child.Await(algo.Just(1))
		return t.Await(algo.Just(1)) // want `t belongs to another task`
	}))
	go t.Must(algo.Just(1))       // want `on another goroutine`
	go t.Await(algo.Just(1))      // want `on another goroutine`
	go t.Await[int](algo.Just(1)) // want `on another goroutine`
}
