package bare

import (
	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/task"
)

func pipelines(t *task.Task) {
	var scope algo.Scope
	scope.Spawn(algo.From(task.New(count)).Void()) // want `bare Scope`
	scope.Spawn(algo.From(task.New(count)).StartsOn(t.Scheduler()).Void())
}
