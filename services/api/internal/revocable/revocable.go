// Package revocable caches what callers sign in with, and ends the open calls of one that is revoked.
package revocable

import (
	"context"
	"sync"
	"time"
)

// life bounds how long a replica that missed an invalidation trusts an entry.
const life = 5 * time.Second

// Source reads one kind of credential. All but Read are called with the cache locked.
type Source[V any] struct {
	// Read looks a credential up by its hash. cached says that it was valid a moment ago.
	Read func(ctx context.Context, hash string, cached bool) (*V, error)
	// Revoked gives the cause that ends open calls if Read's error means that the credential is gone, and otherwise nil.
	Revoked func(error) error
	// Expiry, if set, is when a credential must be read again at the latest.
	Expiry func(*V) time.Time
	// Replace, if set, is told of each entry that comes (was is nil), is read again, or goes (now is nil). Its error ends the open calls.
	Replace func(hash string, was, now *V) error
}

// Cache holds the credentials that are in use.
type Cache[V any] struct {
	source Source[V]
	// stale wakes Run to check the entries that have open calls.
	stale chan struct{}

	mu      sync.Mutex
	entries map[string]*entry[V]
	// drops counts invalidations, so that a lookup which raced one is not cached as fresh.
	drops uint64
}

type entry[V any] struct {
	value      *V
	freshUntil time.Time
	calls      map[*call]struct{}
}

type call struct{ end context.CancelCauseFunc }

// New returns an empty cache, which needs [Cache.Run].
func New[V any](source Source[V]) *Cache[V] {
	return &Cache[V]{source: source, stale: make(chan struct{}, 1), entries: map[string]*entry[V]{}}
}

// Enter admits one call, whose context ends if the credential is revoked. Call leave when the call is over.
func (c *Cache[V]) Enter(ctx context.Context, hash string) (_ context.Context, _ *V, leave func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[hash]
	if e == nil || time.Now().After(e.freshUntil) {
		if e, err = c.reload(ctx, hash); err != nil {
			return nil, nil, nil, err
		}
	}
	ctx, end := context.WithCancelCause(ctx)
	this := &call{end}
	e.calls[this] = struct{}{}
	return ctx, e.value, func() {
		c.mu.Lock()
		delete(e.calls, this)
		c.mu.Unlock()
		end(nil)
	}, nil
}

// reload is called with c.mu held, and lets go of it meanwhile.
func (c *Cache[V]) reload(ctx context.Context, hash string) (*entry[V], error) {
	drops, cached := c.drops, c.entries[hash] != nil
	c.mu.Unlock()
	value, err := c.source.Read(ctx, hash, cached)
	c.mu.Lock()

	e := c.entries[hash]
	if err != nil {
		if cause := c.source.Revoked(err); cause != nil && e != nil {
			e.endCalls(cause)
			c.forget(hash, e)
		}
		return nil, err
	}
	if e == nil {
		e = &entry[V]{calls: map[*call]struct{}{}}
		c.entries[hash] = e
	}
	c.replace(hash, e, value)
	e.freshUntil = time.Now().Add(life)
	if drops != c.drops {
		e.freshUntil = time.Time{}
		c.wake()
	} else if c.source.Expiry != nil && c.source.Expiry(value).Before(e.freshUntil) {
		e.freshUntil = c.source.Expiry(value)
	}
	return e, nil
}

func (c *Cache[V]) replace(hash string, e *entry[V], value *V) {
	if c.source.Replace != nil {
		if cause := c.source.Replace(hash, e.value, value); cause != nil {
			e.endCalls(cause)
		}
	}
	e.value = value
}

func (c *Cache[V]) forget(hash string, e *entry[V]) {
	c.replace(hash, e, nil)
	delete(c.entries, hash)
}

func (e *entry[V]) endCalls(cause error) {
	for open := range e.calls {
		open.end(cause)
	}
}

// Drop has the entries that match read again.
func (c *Cache[V]) Drop(match func(*V) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drops++
	for _, e := range c.entries {
		if match(e.value) {
			e.freshUntil = time.Time{}
		}
	}
	c.wake()
}

func (c *Cache[V]) wake() {
	select {
	case c.stale <- struct{}{}:
	default:
	}
}

// Run checks stale entries that have open calls, and forgets the others, until ctx ends.
func (c *Cache[V]) Run(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-c.stale:
		}
		c.refresh(ctx)
	}
}

func (c *Cache[V]) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, life)
	defer cancel()
	c.mu.Lock()
	defer c.mu.Unlock()
	var inUse []string
	now := time.Now()
	for hash, e := range c.entries {
		switch {
		case now.Before(e.freshUntil):
		case len(e.calls) == 0:
			c.forget(hash, e)
		default:
			inUse = append(inUse, hash)
		}
	}
	for _, hash := range inUse {
		// If the database is down the entry stays stale: it opens no new call, and is checked again.
		_, _ = c.reload(ctx, hash)
	}
}
