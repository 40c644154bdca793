//go:build linux

package main

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

const (
	roomSize        = 1000
	idleSubscribers = 4000
	burstLength     = 16
)

// The cost of a delivery is the broker's CPU time for one line to one subscriber.
func brokerRows() (rows []row) {
	add := func(name, unit string, target float64, secure bool, cost func(*brokerRun) sample) {
		measured := func(label, pkg string) side {
			return side{label, func() sample {
				dir := must(os.MkdirTemp("", "bench"))
				defer func() { check(os.RemoveAll(dir)) }()
				r := startBroker(dir, pkg, secure)
				defer r.stop()
				return cost(r)
			}}
		}
		rows = append(rows, row{
			name: name, unit: unit, target: target,
			ours:  measured("ours", "github.com/coio-go/senders/examples/broker"),
			peers: []side{measured("its twin", "github.com/coio-go/senders/bench/broker")},
		})
		if unit == "" { // It is a time.
			rows[len(rows)-1].floor = measured("a write to each client in turn", "github.com/coio-go/senders/bench/broker/bare")
		}
	}
	for _, transport := range []string{"TCP", "TLS"} {
		secure := transport == "TLS"
		add("Broker, a delivery over "+transport+", lines one at a time", "", 1.5, secure, func(r *brokerRun) sample { return r.deliveryCost(1) })
		add(fmt.Sprintf("Broker, a delivery over %s, in bursts of %d", transport, burstLength), "", 1.5, secure, func(r *brokerRun) sample { return r.deliveryCost(burstLength) })
	}
	add("Broker, memory of an idle subscriber over TCP", "B", 3, false, (*brokerRun).idleCost)
	add("Broker, memory of an idle subscriber over TLS", "B", 0, true, (*brokerRun).idleCost)
	return rows
}

// A brokerRun is a broker's process, and its clients in one room.
type brokerRun struct {
	*process
	secure  bool
	clients []net.Conn
}

func startBroker(dir, pkg string, secure bool) *brokerRun {
	identity, cert := filepath.Join(dir, "identity.pem"), tlsConfig().Certificates[0]
	check(os.WriteFile(identity, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert.Certificate[0]}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey))})...,
	), 0o600))
	p := startProbed(buildProbed(dir, pkg), "-listen", loopback, "-listen-tls", loopback, "-cert", identity, "-key", identity, "-heartbeat", "1h")
	var tlsAddress string
	must(fmt.Fscanf(p.out, "listening on %s\nlistening for TLS on %s\n", &p.address, &tlsAddress))
	if secure {
		p.address = tlsAddress
	}
	return &brokerRun{process: p, secure: secure}
}

func (r *brokerRun) stop() {
	r.process.stop()
	for _, c := range r.clients {
		_ = c.Close() // There is no one to hear a close_notify.
	}
}

func (r *brokerRun) join(clients int) {
	for range clients {
		c := must(net.Dial("tcp", r.address))
		check(c.(*net.TCPConn).SetLinger(0)) // A reset leaves no port waiting.
		if r.secure {
			c = tls.Client(c, tlsConfig())
		}
		r.clients = append(r.clients, c)
		must(io.WriteString(c, "room\n"))
		must(io.ReadFull(c, make([]byte, len("joined room\n"))))
	}
}

// exchange has one client after another publish that many lines, each time waiting until
// everyone has them, for as long as more reports true. It returns the deliveries.
func (r *brokerRun) exchange(lines int, more func() bool) (deliveries int) {
	burst := []byte(strings.Repeat(strings.Repeat("x", shortMessage-1)+"\n", lines))
	var delivered, readers sync.WaitGroup
	rounds := make([]chan struct{}, len(r.clients))
	for i, c := range r.clients {
		rounds[i] = make(chan struct{}, 1)
		readers.Go(func() {
			got := make([]byte, len(burst))
			for range rounds[i] {
				must(io.ReadFull(c, got))
				want(bytes.Equal(got, burst), true)
				delivered.Done()
			}
		})
	}
	for n := 0; n == 0 || more(); n++ {
		delivered.Add(len(r.clients))
		must(r.clients[n%len(r.clients)].Write(burst))
		for _, round := range rounds {
			round <- struct{}{}
		}
		delivered.Wait()
		deliveries += lines * len(r.clients)
	}
	for _, round := range rounds {
		close(round)
	}
	readers.Wait()
	return deliveries
}

func (r *brokerRun) deliveryCost(lines int) sample {
	r.join(roomSize)
	end := wallClock() + networkTime()/8
	inTime := func() bool { return wallClock() < end }
	r.exchange(lines, inTime)
	end = wallClock() + networkTime()
	return r.costOf(func() int { return r.exchange(lines, inTime) })
}

// idleCost gives the heap and stack of a subscriber that has had one line.
func (r *brokerRun) idleCost() sample {
	before, _ := r.ask("settle")
	r.join(idleSubscribers)
	r.exchange(1, func() bool { return false })
	after, _ := r.ask("settle")
	return sample{(after - before) / idleSubscribers, math.NaN()}
}
