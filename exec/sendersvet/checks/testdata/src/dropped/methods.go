package dropped

import (
	"strconv"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/task"
)

func pipelines(t *task.Task) {
	algo.From(algo.Just(1)).Then(strconv.Itoa) // want `from Then is dropped`
	t.Await(algo.From(algo.Just(1)).Then(strconv.Itoa))
}
