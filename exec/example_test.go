package exec_test

import (
	"fmt"

	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/syncwait"
)

// A square is a sender, and with its Slot its own operation.
type square struct {
	exec.Slot[int]
	n int
}

func (op *square) Connect(r exec.Receiver[int]) exec.Operation {
	for !op.Claim(r) {
		op = &square{n: op.n}
	}
	return op
}

func (op *square) Start() {
	op.Begin()
	if op.Env().StopToken().StopRequested() {
		op.SetStopped()
		return
	}
	op.SetValue(op.n * op.n)
}

// A sender of your own needs two methods, and one call to check them.
func Example() {
	var s exec.Sender[int] = &square{n: 7}
	fmt.Println(syncwait.SyncWait(s))
	fmt.Println(exectest.CheckSender(s, exectest.Options{}))
	// Output:
	// 49 <nil>
	// <nil>
}
