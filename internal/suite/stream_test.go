package suite_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/internal/testctx"
	"github.com/coio-go/senders/task"
)

// randomBytes returns the same n bytes each time.
func randomBytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func echo(t *task.Task, conn *coio.Conn) error {
	buf := make([]byte, 32<<10)
	for {
		n, err := task.Await(t, conn.ReadSome(buf))
		if errors.Is(err, io.EOF) {
			return conn.CloseWrite()
		} else if err != nil {
			return err
		}
		if _, err := task.Await(t, coio.WriteAll(conn, buf[:n])); err != nil {
			return err
		}
	}
}

func TestSixteenMiBEchoIntactToANetClient(t *testing.T) {
	sent := randomBytes(16 << 20)
	testctx.EachIO(t, func(t *testing.T, f testctx.Factory) {
		noDescriptorLeak(t)
		c := f.Open(t)
		conn, peer := connected(t, c)
		wrote, read := make(chan error, 1), make(chan error, 1)
		go func() {
			_, err := peer.Write(sent)
			wrote <- errors.Join(err, peer.CloseWrite())
		}()
		got := make([]byte, len(sent))
		go func() {
			_, err := io.ReadFull(peer, got)
			read <- err
		}()
		inTask(t, c, func(k *task.Task) error { return echo(k, conn) })
		check(t, errors.Join(<-wrote, <-read))
		if !bytes.Equal(got, sent) {
			t.Fatal("the echo differs from what was sent")
		}
	})
}
