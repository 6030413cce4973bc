package dispatch

// chain is a list whose links lie within its items. With container/list each step would be one more miss of the cache.
// The zero value is empty.
type chain[T any] struct {
	// front is the first item, or nil.
	front       *T
	first, last *link[T]
	length      int
}

// link is an item's place in one chain.
type link[T any] struct {
	// after is the next item, or nil.
	item, after    *T
	previous, next *link[T]
}

func (l *link[T]) linked() bool { return l.item != nil }

func (c *chain[T]) pushBack(l *link[T], item *T) {
	*l = link[T]{item: item, previous: c.last}
	if c.last == nil {
		c.first, c.front = l, item
	} else {
		c.last.next, c.last.after = l, item
	}
	c.last, c.length = l, c.length+1
}

func (c *chain[T]) remove(l *link[T]) {
	if l.previous == nil {
		c.first, c.front = l.next, l.after
	} else {
		l.previous.next, l.previous.after = l.next, l.after
	}
	if l.next == nil {
		c.last = l.previous
	} else {
		l.next.previous = l.previous
	}
	*l, c.length = link[T]{}, c.length-1
}
