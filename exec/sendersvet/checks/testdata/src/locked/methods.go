package locked

import (
	"runtime"

	"github.com/coio-go/senders/task"
)

func methods(t *task.Task) {
	runtime.LockOSThread() // want `awaits`
	t.Await(s)
	runtime.UnlockOSThread()

	runtime.LockOSThread() // want `awaits`
	t.Must(s)
	runtime.UnlockOSThread()
}
