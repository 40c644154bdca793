package coio_test

import (
	"errors"
	"log"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/task"
)

func TestServeDoesNotLogAClientsResetAsAnError(t *testing.T) {
	if testenv.Wine() {
		t.Skip("Wine tells of a reset only to a read that is already waiting")
	}
	elsewhere := func(reset error) error {
		return &net.OpError{Op: "read", Source: &net.TCPAddr{Port: 1}, Addr: &net.TCPAddr{Port: 2}, Err: errors.Unwrap(reset)}
	}
	for name, test := range map[string]struct {
		report func(reset error) error
		level  string
	}{
		"Alone":               {func(reset error) error { return reset }, "DEBUG"},
		"WithAnotherFailure":  {func(reset error) error { return errors.Join(reset, errors.New("disk full")) }, "ERROR"},
		"OfAnotherConnection": {elsewhere, "ERROR"},
	} {
		t.Run(name, func(t *testing.T) {
			var logged strings.Builder
			defer log.SetOutput(log.Writer())
			log.SetOutput(&logged)
			defer slog.SetLogLoggerLevel(slog.SetLogLoggerLevel(slog.LevelDebug))
			err := coio.Run(func(t *task.Task) error { return serveOneReset(t, test.report) })
			if !errors.Is(err, net.ErrClosed) || !strings.Contains(logged.String(), test.level+" coio: serving") {
				t.Errorf("got %v and the log %q, want the level %s", err, &logged, test.level)
			}
		})
	}
}

func serveOneReset(t *task.Task, report func(reset error) error) error {
	l, err := coio.Listen(t.Scheduler(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer l.Discard()
	client, err := task.Await(t, coio.Dial(t.Scheduler(), "tcp", l.Addr().String()))
	if err != nil {
		return err
	}
	defer client.Discard()
	_, err = task.Await(t, l.ServeSenders(func(c *coio.Conn) exec.Sender[exec.Unit] {
		if err := errors.Join(l.Close(), client.SetLinger(0), client.Close()); err != nil {
			return algo.JustError[exec.Unit](err)
		}
		return algo.LetError(algo.Void(c.ReadSome(make([]byte, 1))), func(reset error) exec.Sender[exec.Unit] {
			return algo.JustError[exec.Unit](report(reset))
		})
	}))
	return err
}
