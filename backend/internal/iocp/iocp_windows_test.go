package iocp

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/windows"

	"github.com/coio-go/senders/internal/driver"
	"github.com/coio-go/senders/internal/sock"
	"github.com/coio-go/senders/internal/testing/testenv"
)

// A rig drives the IOCP driver with no loop above it.
type rig struct {
	*iocp
	t *testing.T
}

func newRig(t *testing.T) rig {
	d, err := New()
	r := rig{t: t}
	r.check(err)
	r.iocp = d.(*iocp)
	t.Cleanup(func() { r.check(d.Close()) })
	return r
}

func (r rig) check(err error) {
	if err != nil {
		r.t.Helper()
		r.t.Fatal(err)
	}
}

// A tracked request counts its completions.
type tracked struct {
	driver.Request
	completions int
}

func (q *tracked) Completed() { q.completions++ }

func (r rig) submit(request driver.Request) *tracked {
	q := &tracked{Request: request}
	r.resubmit(q)
	return q
}

func (r rig) resubmit(q *tracked) {
	q.Owner, q.completions, q.Begun, q.Tag, q.N, q.Err = q, 0, false, 0, 0, nil
	if r.Submit(&q.Request) {
		q.completions++
	}
}

func (r rig) await(q *tracked) *tracked {
	for deadline := time.Now().Add(testenv.Patience); q.completions == 0 && time.Now().Before(deadline); {
		r.check(r.Wait(time.Second))
	}
	if q.completions != 1 {
		r.t.Helper()
		r.t.Fatalf("completed %d times, want once", q.completions)
	}
	return q
}

func (r rig) do(request driver.Request) *tracked {
	r.t.Helper()
	q := r.await(r.submit(request))
	r.check(q.Err)
	return q
}

func (r rig) wantPending(q *tracked) {
	r.t.Helper()
	r.check(r.Wait(0))
	if q.completions != 0 {
		r.t.Fatalf("completed with %d, %v, want it pending", q.N, q.Err)
	}
}

func (r rig) attach(fd driver.FD, kind driver.Kind) *driver.Handle {
	h := &driver.Handle{FD: fd, Kind: kind}
	r.t.Cleanup(func() { r.check(r.Release(fd, kind)) })
	r.check(r.Attach(h))
	return h
}

func (r rig) bound(network string, kind driver.Kind) (*driver.Handle, driver.Addr) {
	fd, err := r.Listen(network, driver.Addr{IP: netip.MustParseAddrPort("127.0.0.1:0")})
	r.check(err)
	local, err := r.LocalAddr(fd)
	r.check(err)
	return r.attach(fd, kind), local
}

// stream returns a connection and its peer.
func (r rig) stream() (*driver.Handle, *net.TCPConn) {
	listener, local := r.bound("tcp", driver.TCP)
	peer, err := net.DialTCP("tcp", nil, net.TCPAddrFromAddrPort(local.IP))
	r.check(err)
	r.t.Cleanup(func() { _ = peer.Close() })
	r.check(peer.SetDeadline(time.Now().Add(testenv.Patience)))
	accepted := r.do(driver.Request{Op: driver.Accept, Handle: listener, Extra: new(driver.Extra)})
	return r.attach(accepted.Accepted, driver.TCP), peer
}

const pipeSize = 4096

// pipe returns the server's end of a named pipe, and a client's that blocks.
func (r rig) pipe(mode uint32) (*driver.Handle, *os.File) {
	name := fmt.Sprintf(`\\.\pipe\senders-%d-%s`, os.Getpid(), r.t.Name())
	server, err := windows.CreateNamedPipe(windows.StringToUTF16Ptr(name), windows.PIPE_ACCESS_DUPLEX|windows.FILE_FLAG_OVERLAPPED,
		mode|windows.PIPE_REJECT_REMOTE_CLIENTS, 1, pipeSize, pipeSize, 0, nil)
	r.check(err)
	client, err := os.OpenFile(name, os.O_RDWR, 0)
	r.check(err)
	r.t.Cleanup(func() { _ = client.Close() })
	return r.attach(driver.FD(server), driver.Pipe), client
}

func (r rig) say(w io.Writer, text string) {
	_, err := io.WriteString(w, text)
	r.check(err)
}

// clog writes to h until a write stays pending, and returns that and the count so far.
func (r rig) clog(h *driver.Handle) (q *tracked, sent int) {
	for buf := make([]byte, 1<<20); ; sent += q.N {
		q = r.submit(driver.Request{Op: driver.Write, Handle: h, Buf: buf})
		if q.completions == 0 {
			r.check(r.Wait(20 * time.Millisecond))
		}
		r.check(q.Err)
		if q.completions == 0 {
			return q, sent
		}
	}
}

// cancelWrite cancels q if it is still pending, and returns what it wrote.
func (r rig) cancelWrite(q *tracked) int {
	if q.completions == 0 {
		r.Cancel(&q.Request)
	}
	r.await(q)
	if q.Err != nil && (q.N != 0 || !errors.Is(q.Err, driver.ErrCanceled)) {
		r.t.Fatalf("the cancelled write gave %d, %v", q.N, q.Err)
	}
	return q.N
}

func TestIOCPTimeoutsRoundUpAndNeverBecomeInfinite(t *testing.T) {
	for timeout, want := range map[time.Duration]uint32{
		0: 0, 1: 1, time.Millisecond: 1, time.Millisecond + 1: 2,
		math.MaxInt64: windows.INFINITE - 1, driver.Forever: windows.INFINITE,
	} {
		if got := milliseconds(timeout); got != want {
			t.Errorf("%v is %d ms, want %d", timeout, got, want)
		}
	}
}

func TestIOCPKeepsAWakeForTheWaitThatWouldSleep(t *testing.T) {
	r := newRig(t)
	r.Wake()
	r.check(r.Wait(0))
	began := time.Now()
	r.check(r.Wait(testenv.Patience))
	if time.Since(began) > testenv.Patience/2 {
		t.Fatal("the wait slept through a wake")
	}
}

func TestIOCPIgnoresPacketsThatEndNoCall(t *testing.T) {
	r := newRig(t)
	h, peer := r.stream()
	q := r.submit(driver.Request{Op: driver.Read, Handle: h, Buf: make([]byte, 8)})
	own := &r.calls.of(&q.Request).Overlapped
	for _, o := range []*windows.Overlapped{nil, new(windows.Overlapped), own} {
		r.check(windows.PostQueuedCompletionStatus(r.port, 1, keyIO, o))
	}
	r.wantPending(q)
	r.say(peer, "abc")
	r.await(q)
	r.check(windows.PostQueuedCompletionStatus(r.port, 1, keyIO, own))
	r.check(r.Wait(0))
	if q.completions != 1 || q.N != 3 {
		t.Fatalf("completed %d times with %d bytes, want once with 3", q.completions, q.N)
	}
}

func TestIOCPCancelledSendCountsItsBytes(t *testing.T) {
	r := newRig(t)
	h, peer := r.stream()
	q, sent := r.clog(h)
	sent += r.cancelWrite(q)
	r.check(r.CloseWrite(h.FD))
	if got, err := io.Copy(io.Discard, peer); err != nil || got != int64(sent) {
		t.Fatalf("the peer read %d bytes (%v), and %d were reported", got, err, sent)
	}
}

func TestIOCPCancelledPipeWriteCountsItsBytes(t *testing.T) {
	r := newRig(t)
	h, peer := r.pipe(windows.PIPE_TYPE_BYTE)
	q, sent := r.clog(h)
	const taken = pipeSize / 2
	_, err := io.ReadFull(peer, make([]byte, taken))
	r.check(err)
	sent += r.cancelWrite(q)
	rest := make([]byte, 1<<20)
	left, err := peer.Read(rest)
	r.check(err)
	if taken+left != sent {
		t.Fatalf("the peer read %d bytes, and %d were reported", taken+left, sent)
	}
}

func TestIOCPReadsALongPipeMessageInParts(t *testing.T) {
	r := newRig(t)
	h, peer := r.pipe(windows.PIPE_TYPE_MESSAGE | windows.PIPE_READMODE_MESSAGE)
	first := r.submit(driver.Request{Op: driver.Read, Handle: h, Buf: make([]byte, 2)})
	r.say(peer, "abcde")
	r.check(r.await(first).Err)
	got := first.Buf[:first.N]
	for range 2 {
		q := r.do(driver.Request{Op: driver.Read, Handle: h, Buf: make([]byte, 2)})
		got = append(got, q.Buf[:q.N]...)
	}
	if string(got) != "abcde" {
		t.Fatalf("read %q", got)
	}
}

func TestIOCPWhenWritableWaitsForRoom(t *testing.T) {
	r := newRig(t)
	h, peer := r.stream()
	chunk := make([]byte, 64<<10)
	var q *tracked
	for q == nil || q.completions > 0 {
		q = r.submit(driver.Request{Op: driver.WhenWritable, Handle: h, Attempt: func(q *driver.Request) bool {
			q.N, q.Err = r.TryWrite(h, chunk)
			return !errors.Is(q.Err, driver.ErrWouldBlock)
		}})
		if q.completions == 0 {
			r.check(r.Wait(20 * time.Millisecond))
		}
	}
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		_, _ = io.Copy(io.Discard, peer)
	}()
	r.await(q)
	if q.Err != nil || q.N == 0 {
		t.Errorf("wrote %d bytes (%v), want some", q.N, q.Err)
	}
	r.check(r.CloseWrite(h.FD))
	<-drained
}

func TestIOCPWhenReadableOutlastsAnAttemptThatIsNeverContent(t *testing.T) {
	r := newRig(t)
	h, peer := r.stream()
	attempts := 0
	q := r.submit(driver.Request{Op: driver.WhenReadable, Handle: h, Attempt: func(*driver.Request) bool {
		attempts++
		return false
	}})
	r.wantPending(q)
	if attempts != 1 {
		t.Fatalf("%d attempts before there was data, want 1", attempts)
	}
	r.say(peer, "x")
	for attempts < 4 {
		r.check(r.Wait(testenv.Patience))
	}
	r.Cancel(&q.Request)
	r.await(q)
	if !errors.Is(q.Err, driver.ErrCanceled) {
		t.Fatalf("got %v, want it cancelled", q.Err)
	}
	if n, err := r.TryRead(h, make([]byte, 8)); n != 1 {
		t.Fatalf("read %d bytes (%v), want the one that was left", n, err)
	}
}

func TestIOCPReportsAResetAsNetDoes(t *testing.T) {
	for _, op := range []driver.Op{driver.Read, driver.WhenReadable} {
		r := newRig(t)
		h, peer := r.stream()
		q := r.submit(driver.Request{Op: op, Handle: h, Buf: make([]byte, 8), Attempt: func(q *driver.Request) bool {
			_, q.Err = r.TryRead(h, q.Buf)
			return !errors.Is(q.Err, driver.ErrWouldBlock)
		}})
		r.check(errors.Join(peer.SetLinger(0), peer.Close()))
		r.await(q)
		if !errors.Is(q.Err, windows.WSAECONNRESET) {
			t.Errorf("operation %d gave %v, want WSAECONNRESET", op, q.Err)
		}
	}
}

func TestIOCPCutsADatagramOnceWhetherOrNotItWaited(t *testing.T) {
	r := newRig(t)
	from, source := r.bound("udp", driver.Datagram)
	to, destination := r.bound("udp", driver.Datagram)
	message := func(op driver.Op, h *driver.Handle, m driver.Message) driver.Request {
		return driver.Request{Op: op, Handle: h, Extra: &driver.Extra{Messages: []driver.Message{m}}}
	}
	receive := func() *tracked { return r.submit(message(driver.Receive, to, driver.Message{Buf: make([]byte, 2)})) }
	want := func(q *tracked, text string, cut bool) {
		t.Helper()
		r.check(r.await(q).Err)
		if m := q.Messages[0]; !bytes.Equal(m.Buf[:m.N], []byte(text)) || m.Truncated != cut || m.Addr != source {
			t.Fatalf("got %+v, want %q from %v, cut: %v", m, text, source, cut)
		}
	}
	send := func(text string) {
		r.do(message(driver.Send, from, driver.Message{Buf: []byte(text), Addr: destination}))
	}

	waiting := receive()
	send("first")
	send("second")
	want(waiting, "fi", true)
	want(receive(), "se", true)
	// Under Wine, these two failures at once each leave a packet behind.
	tooLong := r.submit(message(driver.Send, from, driver.Message{Buf: make([]byte, 1<<16), Addr: destination}))
	r.await(tooLong)
	if !errors.Is(tooLong.Err, windows.WSAEMSGSIZE) {
		t.Fatalf("sending too much gave %v", tooLong.Err)
	}
	last := receive()
	r.wantPending(last)
	send("")
	want(last, "", false)
}

// The socket is only said to be on every address, so that it hears only loopback.
func TestIOCPSaysWhereADatagramArrivedAndSendsFromThere(t *testing.T) {
	r := newRig(t)
	h, self := r.bound("udp", driver.Datagram)
	h.Wildcard = true
	sock.ReportLocal(h.FD, false)
	message := func(op driver.Op, m driver.Message) driver.Request {
		return driver.Request{Op: op, Handle: h, Extra: &driver.Extra{Messages: []driver.Message{m}}}
	}
	for _, waits := range []bool{true, false} {
		for _, text := range []string{"", "ab", "too long"} {
			send := message(driver.Send, driver.Message{Buf: []byte(text), Addr: self, Local: self.IP.Addr()})
			if !waits {
				r.do(send)
			}
			q := r.submit(message(driver.Receive, driver.Message{Buf: make([]byte, 2)}))
			if waits {
				r.do(send)
			}
			r.check(r.await(q).Err)
			if m := q.Messages[0]; m.Local != self.IP.Addr() || m.Addr != self || m.N != min(len(text), 2) || m.Truncated != (len(text) > 2) {
				t.Errorf("%q came as %+v", text, m)
			}
		}
	}
}

func TestIOCPTransfersAllocateNothing(t *testing.T) {
	if testenv.Race {
		t.Skip("the race detector's pointer checks allocate")
	}
	r := newRig(t)
	listener, local := r.bound("tcp", driver.TCP)
	fd, err := r.Socket("tcp", local)
	r.check(err)
	client := r.attach(fd, driver.TCP)
	r.do(driver.Request{Op: driver.Connect, Handle: client, Extra: &driver.Extra{Addr: local}})
	server := r.attach(r.do(driver.Request{Op: driver.Accept, Handle: listener, Extra: new(driver.Extra)}).Accepted, driver.TCP)
	udp, self := r.bound("udp", driver.Datagram)
	requests := []tracked{
		{Op: driver.Read, Handle: server, Buf: make([]byte, 1)},
		{Op: driver.Write, Handle: client, Buf: make([]byte, 1)},
		{Op: driver.Receive, Handle: udp, Extra: &driver.Extra{Messages: []driver.Message{{Buf: make([]byte, 1)}}}},
		{Op: driver.Send, Handle: udp, Extra: &driver.Extra{Messages: []driver.Message{{Buf: make([]byte, 1), Addr: self}}}},
	}
	allocations := testing.AllocsPerRun(50, func() {
		for i := range requests {
			r.resubmit(&requests[i])
		}
		for i := range requests {
			r.check(r.await(&requests[i]).Err)
		}
	})
	if allocations != 0 {
		t.Fatalf("%v allocations for each round, want none", allocations)
	}
}
