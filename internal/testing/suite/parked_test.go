package suite_test

import (
	"io"
	"net"
	"sync"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/exec/exectest"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/task"
)

// A task makes the calls on a socket of its own loop with no operation. These hold that to the
// same results as the operation gives.

type starter func(exec.Sender[int], env.Env) *exectest.Receiver[exec.Result[int]]

func asSenderAndInTask(t *testing.T, test func(*testing.T, *backend.Context, starter)) {
	t.Helper()
	for name, wrap := range map[string]func(exec.Sender[int]) exec.Sender[int]{
		"sender": func(s exec.Sender[int]) exec.Sender[int] { return s },
		"task": func(s exec.Sender[int]) exec.Sender[int] {
			return task.New(func(k *task.Task) (int, error) { return task.Await(k, s) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachIO(t, func(t *testing.T, c *backend.Context) {
				test(t, c, func(s exec.Sender[int], e env.Env) *exectest.Receiver[exec.Result[int]] {
					return exectest.Start(algo.Materialize(wrap(s)), exec.WithScheduler(e, c.Scheduler()))
				})
			})
		})
	}
}

func TestAReadFullThatIsCutShortReportsItsCount(t *testing.T) {
	for name, end := range map[string]struct {
		do   func(*coio.Conn, *net.TCPConn, *env.StopSource)
		want error
	}{
		"stop":   {func(_ *coio.Conn, _ *net.TCPConn, s *env.StopSource) { s.RequestStop() }, exec.ErrStopped},
		"Cancel": {func(c *coio.Conn, _ *net.TCPConn, _ *env.StopSource) { c.Cancel() }, exec.ErrStopped},
		"Close":  {func(c *coio.Conn, _ *net.TCPConn, _ *env.StopSource) { c.Discard() }, net.ErrClosed},
		"end":    {func(_ *coio.Conn, peer *net.TCPConn, _ *env.StopSource) { _ = peer.CloseWrite() }, io.ErrUnexpectedEOF},
	} {
		t.Run(name, func(t *testing.T) {
			asSenderAndInTask(t, func(t *testing.T, c *backend.Context, start starter) {
				conn, peer := connected(t, c)
				write(t, peer, "-abc")
				wantRead(t, c, conn, "-") // The rest came in the same segment.
				var source env.StopSource
				read := start(coio.ReadFull(conn, make([]byte, 8)), env.Env{}.WithStopToken(source.Token()))
				pollOnce(t, c)
				end.do(conn, peer, &source)
				runDry(t, c)
				wantPartial(t, wantOutcome(t, read, exec.Value, nil).Err, 3, end.want)
			})
		})
	}
}

func TestACancelEndsAWholeWhoseFirstStepSucceeds(t *testing.T) {
	asSenderAndInTask(t, func(t *testing.T, c *backend.Context, start starter) {
		conn := connectedHolding(t, c, "abc")
		read := start(coio.ReadFull(conn, make([]byte, 8)), env.Env{})
		// This comes after a task's first await, and before the read can have finished.
		exectest.Start(algo.Tap(c.Scheduler().Schedule(), func(exec.Unit) { conn.Cancel() }), env.Env{})
		runDry(t, c)
		wantPartial(t, wantOutcome(t, read, exec.Value, nil).Err, 3, exec.ErrStopped)
	})
}

func TestAWriteAllOfManyStepsArrivesWhole(t *testing.T) {
	asSenderAndInTask(t, func(t *testing.T, c *backend.Context, start starter) {
		conn, peer := connected(t, c)
		data, got := randomBytes(16<<20), make(chan []byte, 1)
		go func() {
			all, _ := io.ReadAll(peer) // An error shows as missing bytes.
			got <- all
		}()
		written := start(coio.WriteAll(conn, data), env.Env{})
		runDry(t, c)
		if result := wantOutcome(t, written, exec.Value, nil); result.Value != len(data) {
			t.Errorf("got %+v", result)
		}
		check(t, conn.CloseWrite())
		wantBytes(t, <-got, data)
	})
}

func TestAWriteAllOfManyStepsAllocatesNothingInATask(t *testing.T) {
	testenv.NeedAllocCounts(t)
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connected(t, c)
		check(t, conn.SetWriteBuffer(128<<10))
		var reader sync.WaitGroup
		defer reader.Wait()
		defer conn.Discard()
		reader.Go(func() { _, _ = io.Copy(io.Discard, peer) })
		all := coio.WriteAll(conn, make([]byte, 1<<20))
		inTask(t, c, func(k *task.Task) (err error) {
			testenv.WantAllocs(t, 0, func() {
				if err == nil {
					_, err = task.Await(k, all)
				}
			})
			return err
		})
	})
}
