// Package typecache keeps one value of each type. Go has no generic fields, so
// this is how long-lived state reuses a Receiver[T] for whichever T comes next.
package typecache

import "github.com/coio-go/senders/internal/inline"

// A Cache is not safe for concurrent use. The zero value is empty, and it must not be copied.
type Cache struct {
	pointers []any
	room     [2]any // the first two that were asked for
}

// Get returns c's one T, which starts as the zero value.
func (c *Cache) Get[T any]() *T {
	return inline.Get(func() *T {
		if p, ok := c.room[0].(*T); ok {
			return p
		} else if p, ok := c.room[1].(*T); ok {
			return p
		}
		return c.find[T]()
	})
}

func (c *Cache) find[T any]() *T {
	for i, held := range c.pointers {
		if p, ok := held.(*T); ok {
			if i > 1 { // Types in use drift to the front.
				c.pointers[i], c.pointers[i-1] = c.pointers[i-1], held
			}
			return p
		}
	}
	if c.pointers == nil {
		c.pointers = c.room[:0]
	}
	p := new(T)
	c.pointers = append(c.pointers, p)
	return p
}
