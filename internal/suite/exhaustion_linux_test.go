package suite_test

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/task"
)

func TestHazard32ServeOutlivesDescriptorExhaustion(t *testing.T) {
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		l := listen(t, c)
		client := dialNet(t, l.Addr())

		var limit syscall.Rlimit
		check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
		restore := func() { check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }
		defer restore()
		// Two are left for poll(2), which refuses more descriptors than the limit.
		check(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 2, Max: limit.Max}))

		var failures []error
		server := exectest.Start(l.Serve(func(k *task.Task, conn *coio.Conn) error {
			_, err := task.Await(k, coio.WriteAll(conn, []byte("at last")))
			return errors.Join(err, l.Close())
		}, coio.OnError(func(err error) {
			failures = append(failures, err)
			exectest.Start(algo.Tap(c.Scheduler().ScheduleAfter(20*time.Millisecond), func(exec.Unit) { restore() }), env.Env{})
		})), env.Env{})

		// Serve pauses for longer each time, so it tries only a few times in that
		// while, where one that spun would complete thousands of accepts.
		completions, err := c.Run()
		check(t, err)
		if completions > 40 || len(failures) != 1 || !errors.Is(failures[0], syscall.EMFILE) {
			t.Errorf("%d completions, with the failures %v", completions, failures)
		}
		server.Wait()
		wantFromPeer(t, client, "at last")
	})
}
