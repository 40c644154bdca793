//go:build linux

package main

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"io"
	"math/big"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"sync/atomic"
	"time"
)

const httpRequest = "GET / HTTP/1.1\r\nHost: bench\r\n\r\n"

func serveHTTP(l net.Listener) {
	body := []byte("hello\n")
	check(http.Serve(l, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(body) })))
}

// httpLoad asks once, to learn how long a response is.
func httpLoad(address string, conns int) *load {
	c := must(net.Dial("tcp", address))
	defer c.Close()
	must(io.WriteString(c, httpRequest))
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	check(err)
	defer response.Body.Close()
	return newLoad(address, conns, []byte(httpRequest), len(must(httputil.DumpResponse(response, true))))
}

// tlsConfig serves both ends. Its key is the same in every process.
var tlsConfig = sync.OnceValue(func() *tls.Config {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"bench"}, NotAfter: time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}},
		RootCAs:      roots,
		ServerName:   "bench",
	}
})

func tlsServer(c net.Conn) net.Conn { return tls.Server(c, tlsConfig()) }

// tlsEchoCost drives a TLS echo server with a goroutine for each connection,
// since the bare load has no TLS.
func tlsEchoCost(spec serverSpec) sample {
	p := start(spec)
	defer p.stop()
	conns := make([]net.Conn, usualConns)
	for i := range conns {
		conns[i] = must(tls.Dial("tcp", p.address, tlsConfig()))
		defer conns[i].Close()
	}
	return p.costOf(func() int {
		var exchanges atomic.Int64
		var clients sync.WaitGroup
		end := wallClock() + networkTime()
		for _, c := range conns {
			clients.Go(func() {
				for message := make([]byte, shortMessage); wallClock() < end; exchanges.Add(1) {
					must(c.Write(message))
					must(io.ReadFull(c, message))
				}
			})
		}
		clients.Wait()
		return int(exchanges.Load())
	})
}

// proxyCost sends a stream through a proxy to a sink, and gives the cost of a MiB.
func proxyCost(spec serverSpec) sample {
	sink := must(net.Listen("tcp", loopback))
	defer sink.Close()
	spec.target = sink.Addr().String()
	p := start(spec)
	defer p.stop()
	source := must(net.Dial("tcp", p.address))
	drain := must(sink.Accept())
	defer drain.Close()
	return p.costOf(func() (mebibytes int) {
		go func() {
			defer source.Close()
			for block, end := make([]byte, 1<<20), wallClock()+networkTime(); wallClock() < end; {
				must(source.Write(block))
			}
		}()
		for block := make([]byte, 1<<20); ; mebibytes++ {
			if _, err := io.ReadFull(drain, block); err != nil {
				want(err, io.EOF)
				return mebibytes
			}
		}
	})
}
