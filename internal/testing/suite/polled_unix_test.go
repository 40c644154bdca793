//go:build unix

package suite_test

import (
	"bytes"
	"io"
	"net"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/internal/loop"
	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/syncwait"
)

// waitingRead returns once a goroutine's read of conn is waiting, and gives that read's error.
func waitingRead(t *testing.T, c *backend.Context, conn *coio.Conn) <-chan error {
	t.Helper()
	ended := make(chan error, 1)
	go func() {
		_, err := conn.NetConn().Read(make([]byte, 1))
		ended <- err
	}()
	testenv.Eventually(t, "the read waits", func() bool { return c.Stats().PendingIO == 1 })
	return ended
}

func TestNetConnWaitsWithNoConsumerAndCountsAsWork(t *testing.T) {
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connected(t, c)
		read := waitingRead(t, c, conn)
		wantMatch(t, c.Close(), backend.ErrWorkOutstanding)
		write(t, peer, "x")
		check(t, <-read)

		read = waitingRead(t, c, conn)
		conn.Cancel()
		wantMatch(t, <-read, exec.ErrStopped)

		read = waitingRead(t, c, conn)
		check(t, conn.Close())
		wantMatch(t, <-read, net.ErrClosed)
		_, err := peer.Read(make([]byte, 1))
		wantMatch(t, err, io.EOF)
	})
}

func TestNetConnCallThatIsInterruptedAndGoesOnStillCountsAsWork(t *testing.T) {
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connected(t, c)
		read := waitingRead(t, c, conn)
		// A context that is not being run looks stuck, so its lookout interrupts the read.
		for end := time.Now().Add(3 * loop.Patience); time.Now().Before(end); {
			wantMatch(t, c.Close(), backend.ErrWorkOutstanding)
		}
		write(t, peer, "x")
		check(t, <-read)
	})
}

func TestNetConnOfASocketInBlockingModeWaitsOnTheLoop(t *testing.T) {
	if runtime.GOOS != "linux" || testenv.Race {
		t.Skip("only Linux's raw calls, which the race detector does without, ignore the mode")
	}
	onEachRunning(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connectedRunning(t, c)
		raw, err := conn.SyscallConn()
		check(t, err)
		check(t, raw.Control(func(fd uintptr) { err = syscall.SetNonblock(int(fd), false) }))
		check(t, err)
		read := waitingRead(t, c, conn)
		write(t, peer, "x")
		check(t, <-read)
	})
}

func TestNetConnAndASenderDoNotBothWaitToRead(t *testing.T) {
	onEachRunning(t, func(t *testing.T, c *backend.Context) {
		conn, peer := connectedRunning(t, c)
		send := func() error {
			_, err := syncwait.SyncWait(conn.ReadSome(make([]byte, 1)))
			return err
		}
		read := waitingRead(t, c, conn)
		wantMatch(t, send(), coio.ErrBusy)
		write(t, peer, "x")
		check(t, <-read)

		sent := make(chan error, 1)
		go func() { sent <- send() }()
		testenv.Eventually(t, "the sender waits", func() bool { return c.Stats().PendingIO == 1 })
		_, err := conn.NetConn().Read(make([]byte, 1))
		wantMatch(t, err, coio.ErrBusy)
		write(t, peer, "y")
		check(t, <-sent)
	})
}

func TestGroupCloseWaitsForANetConnWrite(t *testing.T) {
	c, err := backend.New()
	check(t, err)
	g, err := backend.NewGroupFunc(1, func() (*backend.Context, error) { return c, nil })
	check(t, err)
	l, err := coio.Listen(g.Next(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer l.Discard()
	peer := dialNet(t, l.Addr())
	conn, err := syncwait.SyncWait(l.Accept())
	check(t, err)

	sent, ended := randomBytes(32<<20), make(chan error, 2)
	go func() {
		defer conn.Discard()
		_, err := conn.NetConn().Write(sent)
		ended <- err
	}()
	testenv.Eventually(t, "the write waits", func() bool { return c.Stats().PendingIO == 1 })
	go func() { ended <- g.Close() }()
	got := make([]byte, len(sent))
	_, err = io.ReadFull(peer, got)
	check(t, err)
	check(t, <-ended)
	check(t, <-ended)
	if !bytes.Equal(got, sent) {
		t.Error("the bytes came changed")
	}
}

func TestConnThatHasBeenPolledIsClosedOnceCollected(t *testing.T) {
	onEachIO(t, func(t *testing.T, c *backend.Context) {
		l := listen(t, c)
		peer := dialNet(t, l.Addr())
		accepted := make(chan *coio.Conn, 1) // A result of must may be kept.
		must(t, c, algo.Then(l.Accept(), func(conn *coio.Conn) bool { accepted <- conn; return true }))
		read := waitingRead(t, c, <-accepted)
		write(t, peer, "x")
		check(t, <-read)
		testenv.Eventually(t, "the peer sees the end", func() bool {
			runtime.GC()
			check(t, peer.SetReadDeadline(time.Now().Add(time.Millisecond)))
			_, err := peer.Read(make([]byte, 1))
			return err == io.EOF //nolint:errorlint // It is never wrapped.
		})
	})
}
