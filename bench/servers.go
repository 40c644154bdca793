//go:build linux

package main

import (
	"io"
	"net"
	"time"

	"github.com/panjf2000/gnet/v2"
	"github.com/panjf2000/gnet/v2/pkg/logging"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/exec"
	"github.com/coio-go/senders/syncwait"
	"github.com/coio-go/senders/task"
)

// A server listens, says where, and serves until its process exits.
type server func(spec serverSpec, listening func(address string))

var servers = map[string]server{
	"bare":          bareEcho,
	"bare tasks":    bareCoroutineEcho,
	"bare ring":     bareRingEcho,
	"gnet":          gnetEcho,
	"net":           netServer(func(spec serverSpec, c net.Conn) { blockingEcho(c, spec.size, 0) }),
	"net deadline":  netServer(func(spec serverSpec, c net.Conn) { blockingEcho(c, spec.size, time.Minute) }),
	"net TLS":       netServer(func(spec serverSpec, c net.Conn) { blockingEcho(tlsServer(c), spec.size, 0) }),
	"net proxy":     netServer(netProxy),
	"tasks":         taskServer(func(spec serverSpec, t *task.Task, c *coio.Conn) { taskEcho(t, c, spec.size, 0) }),
	"tasks timeout": taskServer(func(spec serverSpec, t *task.Task, c *coio.Conn) { taskEcho(t, c, spec.size, time.Minute) }),
	"tasks borrow":  taskServer(borrowingTaskEcho),
	"In":            taskServer(func(spec serverSpec, t *task.Task, c *coio.Conn) { blockingEcho(c.In(t), spec.size, 0) }),
	"In TLS":        taskServer(func(spec serverSpec, t *task.Task, c *coio.Conn) { blockingEcho(tlsServer(c.In(t)), spec.size, 0) }),
	"TLS tasks":     taskServer(tlsTaskEcho),
	"proxy":         taskServer(taskProxy),
	"senders":       senderEcho,
	"NetConn": adaptedServer(func(spec serverSpec, l net.Listener) {
		acceptAll(l, func(c net.Conn) { blockingEcho(c, spec.size, 0) })
	}),
	"http":     adaptedServer(func(_ serverSpec, l net.Listener) { serveHTTP(l) }),
	"net http": func(_ serverSpec, listening func(string)) { serveHTTP(netListen(listening)) },
	"udp":      batchUDPEcho,
	"net udp":  netUDPEcho,
}

var contexts = map[string]func(...backend.Option) (*backend.Context, error){
	"": backend.New, "epoll": backend.NewEpoll, "io_uring": backend.NewUring,
}

func netListen(listening func(string)) net.Listener {
	l := must(net.Listen("tcp", loopback))
	listening(l.Addr().String())
	return l
}

func acceptAll(l net.Listener, handle func(net.Conn)) {
	for {
		c := must(l.Accept())
		go func() {
			defer c.Close()
			handle(c)
		}()
	}
}

func netServer(handle func(serverSpec, net.Conn)) server {
	return func(spec serverSpec, listening func(string)) {
		acceptAll(netListen(listening), func(c net.Conn) { handle(spec, c) })
	}
}

// Every echo ends at its first error, which is the client's reset.

func blockingEcho(c net.Conn, size int, timeout time.Duration) {
	buf := make([]byte, size)
	for {
		if timeout > 0 {
			check(c.SetReadDeadline(time.Now().Add(timeout)))
		}
		n, err := c.Read(buf)
		if err != nil {
			return
		}
		if _, err := c.Write(buf[:n]); err != nil {
			return
		}
	}
}

func netProxy(spec serverSpec, client net.Conn) {
	upstream := must(net.Dial("tcp", spec.target))
	defer upstream.Close()
	go func() { _, _ = io.Copy(client, upstream) }()
	_, _ = io.Copy(upstream, client)
}

type gnetHandler struct {
	gnet.BuiltinEventEngine
	booted func()
}

func (h *gnetHandler) OnBoot(gnet.Engine) gnet.Action {
	h.booted()
	return gnet.None
}

func (*gnetHandler) OnTraffic(c gnet.Conn) gnet.Action {
	buf, _ := c.Next(-1)
	_, _ = c.Write(buf)
	return gnet.None
}

func gnetEcho(spec serverSpec, listening func(string)) {
	probe := must(net.Listen("tcp", loopback)) // gnet cannot say which port it chose.
	address := probe.Addr().String()
	check(probe.Close())
	quiet, _, err := logging.CreateLoggerAsLocalFile("/dev/null", logging.FatalLevel)
	check(err)
	check(gnet.Run(&gnetHandler{booted: func() { listening(address) }}, "tcp://"+address,
		gnet.WithNumEventLoop(spec.cores), gnet.WithTCPNoDelay(gnet.TCPNoDelay), gnet.WithLogger(quiet)))
}

// loops returns a running loop for each of the server's cores.
func loops(spec serverSpec) *backend.Group {
	return must(backend.NewGroupFunc(spec.cores, func() (*backend.Context, error) { return contexts[spec.context]() }))
}

func listenOn(group *backend.Group, listening func(string)) *coio.Listener {
	l := must(coio.Listen(group.Next(), "tcp", loopback))
	listening(l.Addr().String())
	return l
}

func taskServer(handle func(serverSpec, *task.Task, *coio.Conn)) server {
	return func(spec serverSpec, listening func(string)) {
		group := loops(spec)
		wait(listenOn(group, listening).Serve(func(t *task.Task, c *coio.Conn) error {
			handle(spec, t, c)
			return nil
		}, coio.Across(group.Schedulers()...)))
	}
}

func adaptedServer(serve func(serverSpec, net.Listener)) server {
	return func(spec serverSpec, listening func(string)) {
		serve(spec, listenOn(loops(spec), listening).NetListener())
	}
}

func taskEcho(t *task.Task, c *coio.Conn, size int, timeout time.Duration) {
	buf := make([]byte, size)
	read := c.ReadSome(buf)
	if timeout > 0 {
		read = algo.Timeout(read, timeout)
	}
	for {
		n, err := task.Await(t, read)
		if err != nil {
			return
		}
		if _, err := task.Await(t, coio.WriteAll(c, buf[:n])); err != nil {
			return
		}
	}
}

func borrowingTaskEcho(spec serverSpec, t *task.Task, c *coio.Conn) {
	read := c.ReadBorrowed(spec.size)
	for {
		chunk, err := task.Await(t, read)
		if err != nil {
			return
		}
		_, err = task.Await(t, coio.WriteAll(c, chunk.Bytes()))
		chunk.Release()
		if err != nil {
			return
		}
	}
}

func senderEcho(spec serverSpec, listening func(string)) {
	group := loops(spec)
	must(syncwait.SyncWait(listenOn(group, listening).ServeSenders(func(c *coio.Conn) exec.Sender[exec.Unit] {
		return algo.RepeatUntil(algo.LetValue(c.ReadBorrowed(spec.size), func(chunk coio.Chunk) exec.Sender[bool] {
			return algo.Then(coio.WriteAll(c, chunk.Bytes()), func(int) bool {
				chunk.Release()
				return false
			})
		}))
	}, coio.Across(group.Schedulers()...), coio.OnError(func(error) {}))))
}

func taskProxy(spec serverSpec, t *task.Task, client *coio.Conn) {
	upstream := await(t, coio.Dial(t.Scheduler(), "tcp", spec.target))
	defer upstream.Close()
	_, _ = task.Await(t, algo.WhenAny(coio.Copy(client, upstream), coio.Copy(upstream, client)))
}
