//go:build linux

package main

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	usualConns   = 256
	manyConns    = 4000
	idleConns    = 10_000
	shortMessage = 64
	usualBuffer  = 4 << 10
)

func networkTime() time.Duration { return 3 * *sampleTime }

// served returns the side that cost measures on the named server, on one core.
func served(label, name string, cost func(serverSpec) sample) side {
	return side{name: label, sample: func() sample { return cost(usualSpec(name)) }}
}

func usualSpec(name string) serverSpec {
	return serverSpec{name: name, context: *contextName, cores: 1, size: usualBuffer}
}

// loaded is like served, for the CPU time of a server under the load that connect makes.
func loaded(label string, spec serverSpec, connect func(address string) *load) side {
	return side{name: label, begin: func() session {
		p := start(spec)
		l := connect(p.address)
		l.run(networkTime() / 8)
		return session{
			measure: func(d time.Duration) sample { return p.costOf(func() int { return l.run(d) }) },
			end: func() {
				l.close()
				p.stop()
			},
		}
	}}
}

// echoes connects that many clients, which send messages of that size.
func echoes(conns, size int) func(address string) *load {
	return func(address string) *load { return newLoad(address, conns, make([]byte, size), size) }
}

// echoRows compare an echo server in tasks with one on package net.
func echoRows() (rows []row) {
	for _, driver := range []struct {
		name             string
		target           float64
		floorName, floor string
	}{
		{"epoll", 1.2, "a bare epoll loop with a coroutine for each", "bare tasks"},
		{"io_uring", 1.3, "a bare ring with a coroutine for each", "bare ring"},
	} {
		for _, conns := range []int{1, usualConns, manyConns} {
			echo := func(label, name string) side {
				spec := usualSpec(name)
				spec.context = driver.name
				return loaded(label, spec, echoes(conns, shortMessage))
			}
			rows = append(rows, row{
				name: fmt.Sprintf("Echo in tasks on %s, connections: %d", driver.name, conns), target: driver.target,
				ours: echo("ours", "tasks"), peers: []side{echo("net", "net")}, floor: echo(driver.floorName, driver.floor),
			})
		}
	}
	return rows
}

// The cost of each row but those of memory is CPU time, in the server alone.
func ioRows() []row {
	echo := func(label, name string) side { return loaded(label, usualSpec(name), echoes(usualConns, shortMessage)) }
	web := func(label, name string) side {
		return loaded(label, usualSpec(name), func(address string) *load { return httpLoad(address, usualConns) })
	}
	idleNet := []side{served("net", "net", idleCost)}
	return []row{
		{name: "TCP echo, 64 B, 256 connections, beside gnet", target: 1.25, ours: echo("ours", "tasks"), peers: []side{echo("gnet", "gnet")}, floor: echo("a bare epoll loop", "bare")},
		{name: "TCP echo with a timeout on every read", target: 1.3, ours: echo("ours", "tasks timeout"), peers: []side{echo("net", "net deadline")}},
		{name: "Memory of an idle connection, as senders", unit: "B", target: 7, ours: served("ours", "senders", idleCost), peers: idleNet},
		{name: "Memory of an idle connection, as a task", unit: "B", target: 2, ours: served("ours", "tasks borrow", idleCost), peers: idleNet},
		{name: "UDP echo, 64 B datagrams in batches", target: 2, ours: served("ours", "udp", udpEchoCost), peers: []side{served("net.UDPConn", "net udp", udpEchoCost)}},
		fileRow("Random 4 KiB reads on io_uring, direct", os.O_RDONLY|unix.O_DIRECT, 2),
		fileRow("Random 4 KiB reads on io_uring, cached", os.O_RDONLY, 1),
		{name: "net/http over NetListener", target: 0.9, ours: web("ours", "http"), peers: []side{web("net", "net http")}},
		{name: "A net round trip beside busy work, on one core", ours: side{name: "ours", sample: besideBusyLoop}, peers: []side{{name: "a goroutine", sample: besideBusyGoroutine}}},
		{name: "TLS echo in a task", target: 1.1, ours: served("ours", "In TLS", tlsEchoCost), peers: []side{served("net", "net TLS", tlsEchoCost)}},
		{name: "Proxy, for each MiB copied", target: 1, ours: served("ours", "proxy", proxyCost), peers: []side{served("net", "net proxy", proxyCost)}},
	}
}

// idleCost gives the heap and stack of a connection that has echoed one message.
func idleCost(spec serverSpec) sample {
	p := start(spec)
	defer p.stop()
	before, _ := p.ask("settle")
	l := echoes(idleConns, shortMessage)(p.address)
	defer l.close()
	l.run(0)
	after, _ := p.ask("settle")
	return sample{(after - before) / idleConns, math.NaN()}
}

// echoGrid measures echo servers over connections, message sizes and cores.
func echoGrid() *table {
	specs := []serverSpec{
		{name: "net"}, {name: "gnet"}, {name: "tasks", context: "epoll"}, {name: "tasks", context: "io_uring"},
		{name: "senders"}, {name: "In"}, {name: "NetConn"},
	}
	headings := []string{"Cores", "Connections", "Message"}
	for _, spec := range specs {
		headings = append(headings, cmp.Or(spec.context, spec.name))
	}
	t := newTable(headings...)
	for _, cores := range []int{1, 2} {
		for _, size := range []int{shortMessage, 64 << 10} {
			for _, conns := range []int{1, usualConns, manyConns} {
				cells := []string{strconv.Itoa(cores), strconv.Itoa(conns), strconv.Itoa(size) + " B"}
				if selected(*only, "echo "+cells[0]+" "+cells[1]+" "+cells[2]) {
					t.show(append(cells, echoCells(specs, cores, conns, size)...)...)
				}
			}
		}
	}
	return t
}

// echoCells gives the figures of net, which is the first of specs, and then of each other
// server, measured beside it.
func echoCells(specs []serverSpec, cores, conns, size int) []string {
	latencies := make([][]float64, len(specs))
	server := func(i int) side {
		spec := specs[i]
		spec.cores, spec.size = cores, max(size, usualBuffer)
		return loaded(spec.name, spec, func(address string) *load {
			l := echoes(conns, size)(address)
			l.latencies = &latencies[i]
			return l
		})
	}
	cells, netCosts := make([]string, len(specs)), []float64(nil)
	for i := 1; i < len(specs); i++ {
		measured := measure(row{ours: server(i), peers: []side{server(0)}})
		cells[i], netCosts = fmt.Sprintf("**%.2fx**", median(measured.ratios)), append(netCosts, measured.medians[1].cost)
	}
	cells[0] = "**" + duration(median(netCosts)) + "**"
	for i, l := range latencies {
		cells[i] += " " + duration(median(l)) + " / " + duration(quantile(l, 0.99))
	}
	return cells
}
