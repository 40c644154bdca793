//go:build linux

package main

import (
	"context"
	"io"
	"net"
	"os"
	"slices"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
)

// maxDatagram is what a size is cut down to where it must fit one.
const maxDatagram = 60_000

func (a *arena) connPair(network, address string) (client, server *coio.Conn) {
	l := own(a, must(coio.Listen(a.Scheduler(), network, address)))
	ends := await(a.Task, algo.WhenAll(coio.Dial(a.Scheduler(), network, l.Addr().String()), l.Accept()))
	return own(a, ends[0]), own(a, ends[1])
}

func (a *arena) packetPair() (client, server *coio.PacketConn) {
	server = own(a, must(coio.ListenPacket(a.Scheduler(), "udp", loopback)))
	return own(a, await(a.Task, coio.DialPacket(a.Scheduler(), "udp", server.LocalAddr().String()))), server
}

func (a *arena) file() *coio.File {
	return own(a, await(a.Task, coio.OpenFile(a.Scheduler(), dataFile(), os.O_RDWR, 0)))
}

func both[A, B any](a exec.Sender[A], b exec.Sender[B]) done { return algo.Void(algo.WhenAll2(a, b)) }

// overTCP is an operation that moves a line of size bytes over a connection.
func overTCP(name string, move func(from, to *coio.Conn, out, in []byte) done) operation {
	return operation{name: name, setUp: func(a *arena, size int) func() done {
		from, to := a.connPair("tcp", loopback)
		out, in := append(make([]byte, size-1), '\n'), make([]byte, size)
		return func() done { return move(from, to, out, in) }
	}}
}

// overUDP is an operation that moves one datagram of size bytes.
func overUDP(name string, move func(from, to *coio.PacketConn, buf []byte) done) operation {
	return operation{name: name, setUp: func(a *arena, size int) func() done {
		from, to := a.packetPair()
		buf := make([]byte, min(size, maxDatagram))
		return func() done { return move(from, to, buf) }
	}}
}

// onFile is an operation on size bytes of a cached file.
func onFile[T any](name string, use func(f *coio.File, buf []byte) exec.Sender[T]) operation {
	return operation{name: name, setUp: func(a *arena, size int) func() done {
		f, buf := a.file(), make([]byte, size)
		return func() done { return algo.Void(use(f, buf)) }
	}}
}

// exchange returns a run that writes size bytes and reads them at the other end,
// in pieces that fit a pipe.
func exchange(w io.Writer, r io.Reader, size int) func() {
	buf := make([]byte, size)
	return func() {
		for piece := range slices.Chunk(buf, maxDatagram) {
			must(w.Write(piece))
			must(io.ReadFull(r, piece))
		}
	}
}

func ioOperations() []operation {
	var lines coio.Buffer
	return []operation{
		overTCP("TCP: WriteAll, ReadFull", func(from, to *coio.Conn, out, in []byte) done {
			return both(coio.WriteAll(from, out), coio.ReadFull(to, in))
		}),
		overTCP("TCP: WriteAllVector, ReadFull", func(from, to *coio.Conn, out, in []byte) done {
			return both(coio.WriteAllVector(from, [][]byte{out[:len(out)/2], out[len(out)/2:]}), coio.ReadFull(to, in))
		}),
		overTCP("TCP: WriteAll, ReadUntil", func(from, to *coio.Conn, out, _ []byte) done {
			return both(coio.WriteAll(from, out), algo.Then(coio.ReadUntil(to, &lines, "\n"), lines.Next))
		}),
		overTCP("TCP: WriteAll, ReadBorrowed", func(from, to *coio.Conn, out, _ []byte) done {
			left := len(out)
			return both(coio.WriteAll(from, out), algo.RepeatUntil(algo.Then(to.ReadBorrowed(left), func(c coio.Chunk) bool {
				defer c.Release()
				left -= len(c.Bytes())
				return left == 0
			})))
		}),
		{name: "TCP: In", blocking: func(a *arena, size int) func() {
			from, to := a.connPair("tcp", loopback)
			return exchange(from.In(a.Task), to.In(a.Task), size)
		}},
		{name: "TCP: NetConn", blocking: func(a *arena, size int) func() {
			from, to := a.connPair("tcp", loopback)
			return a.onGoroutine(exchange(from.NetConn(), to.NetConn(), size))
		}},
		{name: "TCP: package net, for scale", blocking: func(a *arena, size int) func() {
			l := must(net.Listen("tcp", loopback))
			defer l.Close()
			from, to := own(a, closer{must(net.Dial("tcp", l.Addr().String()))}), own(a, closer{must(l.Accept())})
			return a.onGoroutine(exchange(from, to, size))
		}},
		{name: "TCP: Dial, Accept, Copy, Close", setUp: func(a *arena, size int) func() done {
			l, data := own(a, must(coio.Listen(a.Scheduler(), "tcp", loopback))), make([]byte, size)
			sink := own(a, await(a.Task, coio.OpenFile(a.Scheduler(), os.DevNull, os.O_WRONLY, 0)))
			return func() done {
				return both(
					algo.Using(coio.Dial(a.Scheduler(), "tcp", l.Addr().String()), func(c *coio.Conn) number { return coio.WriteAll(c, data) }, algo.Close),
					algo.Using(l.Accept(), func(c *coio.Conn) exec.Sender[int64] { return coio.Copy(sink, c) }, algo.Close))
			}
		}},
		{name: "Unix socket: WriteAll, ReadFull", setUp: func(a *arena, size int) func() done {
			from, to := a.connPair("unix", "@senders-bench")
			out, in := make([]byte, size), make([]byte, size)
			return func() done { return both(coio.WriteAll(from, out), coio.ReadFull(to, in)) }
		}},
		{name: "Pipe: WriteAll, ReadFull", setUp: func(a *arena, size int) func() done {
			r, w, err := coio.Pipe(a.Scheduler())
			r, w = own(a, must(r, err)), own(a, w)
			out, in := make([]byte, size), make([]byte, size)
			return func() done { return both(coio.WriteAll(w, out), coio.ReadFull(r, in)) }
		}},
		{name: "Pipe: In", blocking: func(a *arena, size int) func() {
			r, w, err := coio.Pipe(a.Scheduler())
			return exchange(own(a, must(w, err)).In(a.Task), own(a, r).In(a.Task), size)
		}},
		overUDP("UDP: Send, Receive", func(from, to *coio.PacketConn, buf []byte) done {
			return algo.Void(algo.Sequence(from.Send(buf), to.Receive(buf)))
		}),
		overUDP("UDP: SendTo, ReceiveFrom", func(from, to *coio.PacketConn, buf []byte) done {
			return algo.Void(algo.Sequence(to.SendTo(buf, from.LocalAddr().(*net.UDPAddr).AddrPort()), from.ReceiveFrom(buf)))
		}),
		overUDP("UDP: SendBatch, ReceiveBatch of one", func(from, to *coio.PacketConn, buf []byte) done {
			batch := []coio.Message{{Buf: buf, Data: buf}}
			return algo.Void(algo.Sequence(from.SendBatch(batch), to.ReceiveBatch(batch)))
		}),
		{name: "UDP: NetConn", blocking: func(a *arena, size int) func() {
			from, to := a.packetPair()
			return a.onGoroutine(exchange(from.NetConn(), to.NetConn(), min(size, maxDatagram)))
		}},
		onFile("File: ReadFullAt", func(f *coio.File, buf []byte) number { return coio.ReadFullAt(f, buf, 0) }),
		onFile("File: WriteAllAt", func(f *coio.File, buf []byte) number { return coio.WriteAllAt(f, buf, 0) }),
		onFile("File: Seek, ReadFull", func(f *coio.File, buf []byte) number {
			must(f.Seek(0, io.SeekStart))
			return coio.ReadFull(f, buf)
		}),
		onFile("File: WriteAllAt, Sync", func(f *coio.File, buf []byte) done { return algo.Sequence(coio.WriteAllAt(f, buf, 0), f.Sync()) }),
		onFile("File: OpenFile, Close", func(f *coio.File, _ []byte) exec.Sender[*coio.File] {
			return coio.OpenFile(f.Scheduler(), f.Name(), os.O_RDONLY, 0)
		}),
	}
}

// onGoroutine returns run, made on an ordinary goroutine while the loop goes on.
func (a *arena) onGoroutine(run func()) func() {
	s := algo.Go(func(context.Context) (exec.Unit, error) {
		run()
		return exec.Unit{}, nil
	})
	return func() { await(a.Task, s) }
}

type closer struct{ net.Conn }

func (c closer) Discard() { check(c.Close()) }
