// Bare is the floor of a delivery in the broker example: whoever has read some lines writes them
// to each client in turn. It has one room and no outboxes, so a slow client would hold up all.
package main

import (
	"bufio"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"sync"
)

func main() {
	address, tlsAddress := flag.String("listen", "", ""), flag.String("listen-tls", "", "")
	certFile, keyFile := flag.String("cert", "", ""), flag.String("key", "", "")
	flag.String("heartbeat", "", "ignored")
	flag.Parse()
	config := &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(*certFile, *keyFile))}}
	plain, secure := must(net.Listen("tcp", *address)), must(tls.Listen("tcp", *tlsAddress, config))
	fmt.Printf("listening on %v\nlistening for TLS on %v\n", plain.Addr(), secure.Addr())
	var r room
	go r.accept(secure)
	r.accept(plain)
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

type room struct {
	mu      sync.Mutex
	clients []net.Conn
}

func (r *room) accept(l net.Listener) {
	for {
		c := must(l.Accept())
		input := bufio.NewReader(c)
		name := must(input.ReadString('\n'))
		r.mu.Lock()
		r.clients = append(r.clients, c)
		r.mu.Unlock()
		must(io.WriteString(c, "joined "+name))
		go r.relay(input)
	}
}

func (r *room) relay(input io.Reader) {
	buf := make([]byte, 4096)
	for n, err := input.Read(buf); err == nil; n, err = input.Read(buf) {
		r.mu.Lock()
		for _, c := range r.clients {
			must(c.Write(buf[:n]))
		}
		r.mu.Unlock()
	}
}
