package typecache

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// pools has a *typedPool for each type, since Go has no generic variables either.
var pools sync.Map

// recent is a cache of pools by the address of the type, at a quarter of the map's cost.
var recent [256]atomic.Pointer[typedPool]

type typedPool struct {
	of any // a nil *T
	sync.Pool
}

// PoolOf returns the process's pool of *T.
func PoolOf[T any]() *sync.Pool {
	var key any = (*T)(nil)
	// An interface begins with the address of its type. That is only hashed, and never made a pointer.
	cached := &recent[*(*uintptr)(unsafe.Pointer(&key))/32%uintptr(len(recent))]
	if p := cached.Load(); p != nil {
		if _, ok := p.of.(*T); ok {
			return &p.Pool
		}
	}
	return lookUp[T](cached)
}

func lookUp[T any](cached *atomic.Pointer[typedPool]) *sync.Pool {
	key := (*T)(nil)
	found, ok := pools.Load(key)
	if !ok {
		found, _ = pools.LoadOrStore(key, &typedPool{key, sync.Pool{New: func() any { return new(T) }}})
	}
	p := found.(*typedPool)
	cached.CompareAndSwap(nil, p) // Two types that took turns here would make every core miss.
	return &p.Pool
}
