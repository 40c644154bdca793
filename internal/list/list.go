// Package list is a doubly linked list whose links are fields of its items, so
// that joining and leaving allocate nothing.
package list

// A Link is an item's place in at most one [List].
type Link[T any] struct {
	Item       T
	prev, next *Link[T]
}

// Next returns the link after l, or nil.
func (l *Link[T]) Next() *Link[T] { return l.next }

// A List is not safe for concurrent use. The zero value is empty. No link points
// to the list itself, so it may be moved. It is one word, since the front's prev is the back.
type List[T any] struct{ front *Link[T] }

// Empty reports whether l has no links.
func (l *List[T]) Empty() bool { return l.front == nil }

// Front returns the oldest link, or nil.
func (l *List[T]) Front() *Link[T] { return l.front }

// Back returns the newest link, or nil.
func (l *List[T]) Back() *Link[T] {
	if l.front == nil {
		return nil
	}
	return l.front.prev
}

// Has reports whether link is in l, given that it is in no other list.
func (*List[T]) Has(link *Link[T]) bool { return link.prev != nil }

// Push appends link.
func (l *List[T]) Push(link *Link[T]) {
	if l.front == nil {
		l.front = link
	} else {
		link.prev = l.front.prev
		link.prev.next = link
	}
	l.front.prev = link
}

// Remove takes out link, which must be in l, and returns its item.
func (l *List[T]) Remove(link *Link[T]) T {
	prev, next := link.prev, link.next
	if next == nil {
		l.front.prev = prev
	} else {
		next.prev = prev
	}
	if link == l.front {
		l.front = next
	} else {
		prev.next = next
	}
	link.prev, link.next = nil, nil
	return link.Item
}

// Pop takes out the oldest link and returns its item. l must not be empty.
func (l *List[T]) Pop() T { return l.Remove(l.front) }
