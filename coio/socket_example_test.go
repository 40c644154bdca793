package coio_test

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/backend"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/task"
)

// Code that was written for blocking connections runs in a task unchanged.
func ExampleConn_In() {
	err := coio.Run(func(t *task.Task) error {
		l, err := coio.Listen(t.Scheduler(), "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer l.Close()
		ends, err := task.Await(t, algo.WhenAll(coio.Dial(t.Scheduler(), "tcp", l.Addr().String()), l.Accept()))
		if err != nil {
			return err
		}
		writer := task.Do(func(t *task.Task) error {
			defer ends[0].Close()
			_, err := fmt.Fprint(ends[0].In(t), "one\ntwo\n")
			return err
		})
		reader := task.Do(func(t *task.Task) error {
			defer ends[1].Close()
			lines := bufio.NewScanner(ends[1].In(t))
			for lines.Scan() {
				fmt.Println("got", lines.Text())
			}
			return lines.Err()
		})
		_, err = task.Await(t, algo.WhenAll(reader, writer))
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// got one
	// got two
}

// A program with no loop of its own gets one, already running, from a group.
func ExampleListener_NetListener() {
	serveAndGet := func() error {
		loops, err := backend.NewGroup(1)
		if err != nil {
			return err
		}
		defer loops.Close()
		defer loops.RequestStop() // Ends the reads of idle connections.

		l, err := coio.Listen(loops.Next(), "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, "hello")
		})}
		go func() { _ = server.Serve(l.NetListener()) }()
		defer server.Close()

		client := http.Client{Transport: &http.Transport{DialContext: coio.Dialer{Scheduler: loops.Next()}.DialContext}}
		response, err := client.Get("http://" + l.Addr().String())
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		fmt.Println(string(body))
		return err
	}
	if err := serveAndGet(); err != nil {
		log.Fatal(err)
	}
	// Output: hello
}

func ExamplePacketConn() {
	err := coio.Run(func(t *task.Task) error {
		server, err := coio.ListenPacket(t.Scheduler(), "udp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer server.Close()
		client, err := task.Await(t, coio.DialPacket(t.Scheduler(), "udp", server.LocalAddr().String()))
		if err != nil {
			return err
		}
		defer client.Close()

		batch := []coio.Message{{Data: []byte("short")}, {Data: []byte("much too long")}}
		if _, err := task.Await(t, client.SendBatch(batch)); err != nil {
			return err
		}
		for range batch {
			m, err := task.Await(t, server.ReceiveFrom(make([]byte, 8)))
			if err != nil {
				return err
			}
			fmt.Printf("%q from %v, truncated: %v\n", m.Data, m.Addr.Addr(), m.Truncated)
		}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// "short" from 127.0.0.1, truncated: false
	// "much too" from 127.0.0.1, truncated: true
}
