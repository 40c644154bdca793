package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/task"
)

type proxy struct {
	target                   string
	dialTimeout, idleTimeout time.Duration
}

// handle serves one client. Both connections and every task here belong to t's
// context, so lastActive needs no lock.
func (p proxy) handle(t *task.Task, client *coio.Conn) error {
	server, err := task.Await(t, algo.Timeout(coio.Dial(t.Scheduler(), "tcp", p.target), p.dialTimeout))
	if err != nil {
		return fmt.Errorf("reaching %s: %w", p.target, err)
	}
	defer server.Close()

	// The directions share one clock: a download is not idle for sending nothing.
	lastActive := time.Now()
	active := coio.CopyProgress(func(int) { lastActive = time.Now() })
	idle := task.Do(func(t *task.Task) error {
		for left := p.idleTimeout; left > 0; left = p.idleTimeout - time.Since(lastActive) {
			t.Sleep(left)
		}
		return fmt.Errorf("idle for %v", p.idleTimeout)
	})

	both := algo.WhenAll(forward(server, client, active), forward(client, server, active))
	_, err = task.Await(t, algo.WhenAny(algo.Void(both), idle))
	return err
}

// forward copies one direction and passes its end on, so that a peer which has
// finished sending can still be answered. It fails only if src does. A dst that
// takes no more may have left a reply, which the other direction must deliver.
func forward(dst, src *coio.Conn, progress coio.CopyOption) exec.Sender[exec.Unit] {
	return task.Do(func(t *task.Task) error {
		_, err := task.Await(t, coio.Copy(dst, src, progress))
		if _, refused := errors.AsType[*coio.UnwrittenError](err); err != nil && !refused {
			return err
		}
		_ = dst.CloseWrite() // If dst has gone, the other direction finds out.
		return nil
	})
}
