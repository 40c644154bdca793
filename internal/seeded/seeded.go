// Package seeded lets a simulation supply the random numbers of the algorithms
// that run on its scheduler, which lie below it and cannot import it.
package seeded

import (
	"math/rand/v2"
	"sync"

	"github.com/coio-go/senders/env"
	"github.com/coio-go/senders/exec"
)

var sources sync.Map // from exec.Scheduler to func() float64

// Register has source answer for sch, until unregister is called.
func Register(sch exec.Scheduler, source func() float64) (unregister func()) {
	sources.Store(sch, source)
	return func() { sources.Delete(sch) }
}

// Float64 is like [rand.Float64], from the source of e's scheduler if it has one.
func Float64(e env.Env) float64 {
	sch, _ := exec.GetScheduler(e)
	if source, ok := sources.Load(sch); ok {
		return source.(func() float64)()
	}
	return rand.Float64()
}
