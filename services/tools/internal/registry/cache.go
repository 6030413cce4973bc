package registry

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
)

const (
	// trustFor bounds how long a replica whose connection has died in silence serves a pack that was revoked.
	trustFor = 3 * store.ProbeEvery
	// keepFor is how long a tenant's packs stay in memory without use.
	keepFor       = 10 * time.Minute
	readTimeout   = 10 * time.Second
	listenAgainIn = 250 * time.Millisecond
)

// cache is believed only while the replica is known to hear of every change. Otherwise each use reads the database.
type cache struct {
	mu           sync.Mutex
	tenants      map[string]*cached
	trustedUntil time.Time
	watchers     map[*func(string)]struct{}
}

type cached struct {
	// turn is held to read the database, so that a crowd loads a pack once.
	turn  chan struct{}
	packs shelf
	// packs is current if no change was heard of since its reading began.
	changes, readAt uint64
	used            time.Time
}

func (r *Registry) shelf(ctx context.Context, tenant string) (shelf, error) {
	t, packs, _, current := r.cache.look(tenant)
	if current {
		return packs, nil
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	select {
	case t.turn <- struct{}{}:
		defer func(turn chan struct{}) { <-turn }(t.turn)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	t, packs, changes, current := r.cache.look(tenant)
	if current {
		return packs, nil
	}
	packs, err := r.read(ctx, r.db.Queries, tenant, packs)
	if err != nil {
		return nil, err
	}
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	t.packs, t.readAt = packs, changes
	return packs, nil
}

func (c *cache) look(tenant string) (t *cached, packs shelf, changes uint64, current bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t = c.tenants[tenant]; t == nil {
		t = &cached{turn: make(chan struct{}, 1), changes: 1}
		c.tenants[tenant] = t
	}
	t.used = time.Now()
	return t, t.packs, t.changes, t.readAt == t.changes && t.used.Before(c.trustedUntil)
}

// drop marks a tenant's packs as stale, or every tenant's if it is empty.
func (c *cache) drop(tenant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, t := range c.tenants {
		if tenant == "" || name == tenant {
			t.changes++
		}
	}
}

// announce is drop, and then tells the watchers.
func (c *cache) announce(tenant string) {
	c.drop(tenant)
	c.mu.Lock()
	watchers := slices.Collect(maps.Keys(c.watchers))
	c.mu.Unlock()
	for _, changed := range watchers {
		(*changed)(tenant)
	}
}

func (c *cache) trust(until time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.trustedUntil = until
	maps.DeleteFunc(c.tenants, func(_ string, t *cached) bool { return time.Since(t.used) > keepFor })
}

// Watch calls changed after any replica has changed a tenant's packs, and with an
// empty name when any tenant's may have. Calls come one at a time, and must not block.
func (r *Registry) Watch(changed func(tenant string)) (stop func()) {
	r.cache.mu.Lock()
	defer r.cache.mu.Unlock()
	r.cache.watchers[&changed] = struct{}{}
	return func() {
		r.cache.mu.Lock()
		defer r.cache.mu.Unlock()
		delete(r.cache.watchers, &changed)
	}
}

// Run listens for changes until ctx ends.
func (r *Registry) Run(ctx context.Context) {
	for {
		listening := false
		err := r.db.ListenForPacks(ctx, r.cache.announce, func(until time.Time) {
			if !listening {
				listening = true
				r.cache.announce("") // What was sent before this is lost.
			}
			r.cache.trust(until.Add(trustFor))
		})
		r.cache.trust(time.Time{})
		if listening && ctx.Err() == nil {
			slog.Warn("cannot hear of changes to packs, so each call reads the database for now", "error", err)
		}
		if pace.Pause(ctx, listenAgainIn) != nil {
			return
		}
	}
}
