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
	"time"
)

const (
	roomSize        = 1000
	idleSubscribers = 4000
	burstLength     = 16
)

// The cost of a delivery is the broker's CPU time for one line to one subscriber.
func brokerRows() (rows []row) {
	const examples, bench = "github.com/coio-go/senders/examples/", "github.com/coio-go/senders/bench/"
	for _, transport := range []string{"TCP", "TLS"} {
		for _, lines := range []int{1, burstLength} {
			delivering := func(label, pkg string) side {
				return side{name: label, begin: func() session { return startBroker(pkg, transport).deliveries(lines) }}
			}
			pace := "lines one at a time"
			if lines > 1 {
				pace = fmt.Sprint("in bursts of ", lines)
			}
			rows = append(rows, row{
				name: "Broker, a delivery over " + transport + ", " + pace, target: 1.5,
				ours: delivering("ours", examples+"broker"), peers: []side{delivering("its twin", bench+"broker")},
				floor: delivering("a write to each client in turn", bench+"broker/bare"),
			})
		}
	}
	idleRow := func(transport string, target float64) row {
		idle := func(label, pkg string) side {
			return side{name: label, sample: func() sample { return startBroker(pkg, transport).idleCost() }}
		}
		return row{
			name: "Broker, memory of an idle subscriber over " + transport, unit: "B", target: target,
			ours: idle("ours", examples+"broker"), peers: []side{idle("its twin", bench+"broker")},
		}
	}
	return append(rows, idleRow("TCP", 3), idleRow("TLS", 0))
}

// A brokerRun is a broker's process, and its clients in one room.
type brokerRun struct {
	*process
	dir     string // of its program and its key
	secure  bool
	clients []net.Conn
}

func startBroker(pkg, transport string) *brokerRun {
	dir, secure := must(os.MkdirTemp("", "bench")), transport == "TLS"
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
	return &brokerRun{process: p, dir: dir, secure: secure}
}

func (r *brokerRun) stop() {
	r.process.stop()
	for _, c := range r.clients {
		_ = c.Close() // There is no one to hear a close_notify.
	}
	check(os.RemoveAll(r.dir))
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

func (r *brokerRun) deliveries(lines int) session {
	r.join(roomSize)
	exchangeFor := func(d time.Duration) int {
		end := wallClock() + d
		return r.exchange(lines, func() bool { return wallClock() < end })
	}
	exchangeFor(networkTime() / 8)
	return session{func(d time.Duration) sample { return r.costOf(func() int { return exchangeFor(d) }) }, r.stop}
}

// idleCost gives the heap and stack of a subscriber that has had one line.
func (r *brokerRun) idleCost() sample {
	defer r.stop()
	before, _ := r.ask("settle")
	r.join(idleSubscribers)
	r.exchange(1, func() bool { return false })
	after, _ := r.ask("settle")
	return sample{(after - before) / idleSubscribers, math.NaN()}
}
