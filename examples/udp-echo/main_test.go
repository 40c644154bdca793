//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coio-go/senders/internal/testenv"
)

// asCommand makes the test binary run main.
const asCommand = "SENDERS_TEST_UDP_ECHO"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), testenv.Patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, self, args...)
	cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	return cmd
}

func TestEchoesUntilASignal(t *testing.T) {
	sizes := []int{64, 64, 64, 0, 1, 9000, 64, 64}
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			cmd := command(t, "-addr", "127.0.0.1:0", "-batch", "4")
			pipe, err := cmd.StdoutPipe()
			check(t, err)
			check(t, cmd.Start())
			out := bufio.NewReader(pipe)
			var address string
			_, err = fmt.Fscanf(out, "listening on %s\n", &address)
			check(t, err)

			conn, err := net.Dial("udp", address)
			check(t, err)
			defer conn.Close()
			check(t, conn.SetDeadline(time.Now().Add(testenv.Patience)))
			for i, size := range sizes {
				_, err := conn.Write(bytes.Repeat([]byte{byte(i)}, size))
				check(t, err)
			}
			buf := make([]byte, maxDatagram)
			for i, size := range sizes {
				if n, err := conn.Read(buf); err != nil || !bytes.Equal(buf[:n], bytes.Repeat([]byte{byte(i)}, size)) {
					t.Fatalf("reply %d has %d bytes (%v), want the %d that were sent", i, n, err, size)
				}
			}

			check(t, cmd.Process.Signal(signal))
			rest, err := io.ReadAll(out)
			check(t, err)
			if err := cmd.Wait(); err != nil || string(rest) != "echoed 8 datagrams\n" {
				t.Errorf("ended with %v and %q", err, rest)
			}
		})
	}
}

func TestExplainsItself(t *testing.T) {
	for args, want := range map[string]struct {
		status int
		text   string
	}{
		"-h":              {0, `default "127.0.0.1:7007"`},
		"-batch 0":        {2, "from 1 to 64"},
		"-addr 127.0.0.1": {1, "missing port"},
	} {
		cmd := command(t, strings.Fields(args)...)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != want.status || !strings.Contains(string(out), want.text) {
			t.Errorf("%s: got %v and %q, want %+v", args, err, out, want)
		}
	}
}
