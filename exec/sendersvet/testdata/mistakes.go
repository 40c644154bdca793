// Package mistakes makes each mistake once, with the real library.
package mistakes

import (
	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

func body(t *task.Task, scope *algo.Scope) {
	defer scope.Join()
	syncwait.SyncWait(task.Do(func(*task.Task) error {
		t.Sleep(1)
		return nil
	}))
}
