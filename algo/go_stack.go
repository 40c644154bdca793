package algo

import (
	"math/rand/v2"
	"sync/atomic"
	"unsafe"
)

// A goroutine's stack starts small and doubles, and each time the runtime adjusts every frame
// on it. For one HTTP request that is a tenth of the client's work. It costs a fraction of that
// while the stack is nearly empty, so Go remembers what each function has needed.

// A stackNeed counts the doublings that a function's calls take.
type stackNeed struct{ doublings atomic.Uint32 }

// maxDoublings leads to 16 KiB, the largest stack that the runtime keeps at hand.
const maxDoublings = 3

// stackNeeds are those of a function, and of the completions that follow when it is the last
// of several to return.
type stackNeeds struct{ call, completions stackNeed }

// Functions that collide here only make each other's guess worse.
var stackNeedTable [256]stackNeeds

func stackNeedsOf(code uintptr) *stackNeeds {
	return &stackNeedTable[code/32%uintptr(len(stackNeedTable))]
}

// reserve grows the caller's stack, and returns the doublings. Now and then it tries fewer.
func (n *stackNeed) reserve() uint32 {
	doublings := n.doublings.Load()
	if doublings > 0 && rand.Uint32()%64 == 0 {
		doublings--
	}
	switch doublings {
	case 1:
		growStack[[2 << 10]byte](false)
	case 2:
		growStack[[4 << 10]byte](false)
	case maxDoublings:
		growStack[[8 << 10]byte](false)
	}
	return doublings
}

// learn follows a call that was given those doublings.
func (n *stackNeed) learn(doublings uint32, outgrown bool) {
	if outgrown {
		doublings = min(doublings+1, maxDoublings)
	}
	if doublings != n.doublings.Load() {
		n.doublings.Store(doublings)
	}
}

// stackPosition gives one frame another answer if its stack has moved. Pointer checks would move
// its variable to the heap.
//
//go:nocheckptr
//go:noinline
func stackPosition() uintptr {
	var local byte
	return uintptr(unsafe.Pointer(&local)) // It is only compared, and never made a pointer again.
}

// growStack has a frame that holds a Room. The argument is always false.
//
//go:noinline
func growStack[Room any](use bool) {
	if use {
		var room Room
		keepRoom(&room)
	}
}

//go:noinline
func keepRoom[Room any](*Room) {}
