//go:build linux

package main

import (
	"net"
	"time"

	"github.com/coio-go/senders/algo"
	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/task"
)

const batchSize = 32

func newBatch(size int) []coio.Message {
	batch := make([]coio.Message, batchSize)
	for i := range batch {
		batch[i].Buf = make([]byte, size)
		batch[i].Data = batch[i].Buf
	}
	return batch
}

func batchUDPEcho(spec serverSpec, listening func(string)) {
	sch := loops(spec).Next()
	c := must(coio.ListenPacket(sch, "udp", loopback))
	listening(c.LocalAddr().String())
	wait(algo.StartsOn(sch, task.Do(func(t *task.Task) error {
		batch := newBatch(spec.size)
		for receive := c.ReceiveBatch(batch); ; {
			await(t, c.SendBatch(batch[:await(t, receive)]))
		}
	})))
}

func netUDPEcho(spec serverSpec, listening func(string)) {
	c := must(net.ListenPacket("udp", loopback)).(*net.UDPConn)
	listening(c.LocalAddr().String())
	for buf := make([]byte, spec.size); ; {
		n, from, err := c.ReadFromUDPAddrPort(buf)
		must(c.WriteToUDPAddrPort(buf[:must(n, err)], from))
	}
}

// udpEchoCost keeps two batches in flight from each of a few clients, which is
// little enough that no socket drops a datagram.
func udpEchoCost(spec serverSpec) sample {
	p := start(spec)
	defer p.stop()
	return p.costOf(func() (echoed int) {
		client := task.Do(func(t *task.Task) error {
			c := await(t, coio.DialPacket(t.Scheduler(), "udp", p.address))
			defer c.Close()
			out, in := newBatch(shortMessage), newBatch(shortMessage)
			send, receive := c.SendBatch(out), algo.Timeout(c.ReceiveBatch(in), 10*time.Second)
			for inFlight, end := 0, wallClock()+networkTime(); inFlight > 0 || wallClock() < end; {
				if inFlight <= batchSize && wallClock() < end {
					inFlight += await(t, send)
				} else {
					n := await(t, receive)
					inFlight, echoed = inFlight-n, echoed+n
				}
			}
			return nil
		})
		check(coio.Run(func(t *task.Task) error {
			await(t, algo.WhenAll(client, client))
			return nil
		}))
		return echoed
	})
}
