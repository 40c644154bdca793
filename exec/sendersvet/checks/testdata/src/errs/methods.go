package errs

import "github.com/coio-go/senders/task"

func methods(t *task.Task) {
	t.Await(s)         // want `the error of t.Await is dropped`
	n, _ := t.Await(s) // want `the value is zero`
	for range n {
		_, _ = t.Await(s) // want `the loop goes on`
	}
	for {
		t.Must(s)
		_, _ = t.Await(s)
	}
}
