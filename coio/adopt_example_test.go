// Wine cannot take a socket off the completion port of Go's runtime, and an
// example cannot skip.

//go:build !windows

package coio_test

import (
	"fmt"
	"log"
	"net"

	"github.com/coio-go/senders/coio"
	"github.com/coio-go/senders/task"
)

// Adoption gives a context any socket that package net can make or inherit.
func ExampleAdoptListener() {
	err := coio.Run(func(t *task.Task) error {
		original, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer original.Close() // In case it is refused. Otherwise it is closed already.
		l, err := coio.AdoptListener(t.Scheduler(), original)
		if err != nil {
			return err
		}
		defer l.Close()
		fmt.Println("same address:", l.Addr().String() == original.Addr().String())
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: same address: true
}
