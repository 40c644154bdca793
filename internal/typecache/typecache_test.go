package typecache_test

import (
	"testing"

	"github.com/coio-go/senders/internal/testing/testenv"
	"github.com/coio-go/senders/internal/typecache"
)

func TestEachTypeKeepsItsOneValueAsTheOrderDrifts(t *testing.T) {
	var c typecache.Cache
	for range 5 {
		*c.Get[int]()++
		*c.Get[uint]() += 2
		*c.Get[string]() += "x"
		*c.Get[float64]() += 3
	}
	a, b, s, f := *c.Get[int](), *c.Get[uint](), *c.Get[string](), *c.Get[float64]()
	if a != 5 || b != 10 || s != "xxxxx" || f != 15 {
		t.Errorf("got %v, %v, %v and %v", a, b, s, f)
	}
}

func TestHitAllocatesNothing(t *testing.T) {
	var c typecache.Cache
	testenv.WantAllocs(t, 0, func() { c.Get[int]() })
}
