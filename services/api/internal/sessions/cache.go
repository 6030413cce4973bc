package sessions

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// cacheLife bounds how long a replica that missed an invalidation trusts a session.
const cacheLife = 5 * time.Second

// cache holds the sessions that are in use, by their hashes.
type cache struct {
	// stale wakes Run to check the sessions that have open calls.
	stale chan struct{}

	mu    sync.Mutex
	known map[string]*cached
	// drops counts invalidations, so that a lookup which raced one is not cached as fresh.
	drops uint64
}

type cached struct {
	session    *Session
	freshUntil time.Time
	calls      map[*call]struct{}
}

type call struct{ end context.CancelCauseFunc }

type sessionKey struct{}

// From returns the session of a context that [Service.Enter] made, else nil.
func From(ctx context.Context) *Session {
	session, _ := ctx.Value(sessionKey{}).(*Session)
	return session
}

// Enter admits one call. Its context holds the [Session], and ends with an
// `unauthenticated` cause when that does. Call leave when the call is over.
func (s *Service) Enter(ctx context.Context, halves Halves) (_ context.Context, leave func(), _ error) {
	if !isSecret(halves.Cookie, "") || !isSecret(halves.Proof, "") {
		return nil, nil, unauthenticated(ErrEnded)
	}
	c, hash := &s.cache, string(halves.hash())
	c.mu.Lock()
	defer c.mu.Unlock()
	entry := c.known[hash]
	if entry == nil || time.Now().After(entry.freshUntil) {
		var err error
		if entry, err = s.reload(ctx, hash); err != nil {
			return nil, nil, err
		}
	}
	ctx, end := context.WithCancelCause(context.WithValue(ctx, sessionKey{}, entry.session))
	this := &call{end}
	entry.calls[this] = struct{}{}
	return ctx, func() {
		c.mu.Lock()
		delete(entry.calls, this)
		c.mu.Unlock()
		end(nil)
	}, nil
}

// reload reads a session from the database. It is called with the cache's lock held, and lets go of it meanwhile.
func (s *Service) reload(ctx context.Context, hash string) (*cached, error) {
	c := &s.cache
	drops, seen := c.drops, c.known[hash] != nil
	c.mu.Unlock()
	var session *Session
	read := func() (err error) {
		session, err = s.read(ctx, []byte(hash))
		return err
	}
	var err error
	if seen {
		err = read()
	} else {
		err = s.lookUp(ctx, read)
	}
	c.mu.Lock()

	entry := c.known[hash]
	if errors.Is(err, ErrEnded) && entry != nil {
		for open := range entry.calls {
			open.end(unauthenticated(ErrEnded))
		}
		delete(c.known, hash)
	}
	if err != nil {
		return nil, err
	}
	if entry == nil {
		entry = &cached{calls: map[*call]struct{}{}}
		c.known[hash] = entry
	}
	entry.session, entry.freshUntil = session, time.Time{}
	if drops == c.drops {
		entry.freshUntil = time.Now().Add(min(cacheLife, time.Until(session.ExpiresAt)))
	} else {
		c.wake()
	}
	return entry, nil
}

// read also counts as a use of the session.
func (s *Service) read(ctx context.Context, hash []byte) (*Session, error) {
	row, err := s.store.GetSession(ctx, hash, time.Now().Add(-s.lifetimes.Idle))
	if err == nil && time.Since(row.UsedAt) > time.Minute {
		err = s.store.TouchSession(ctx, row.ID)
	}
	return withKeys(ctx, s.store.Queries, row, err, ErrEnded)
}

// drop marks the sessions in a tenant as stale, or all if tenant is empty.
func (c *cache) drop(tenant string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.drops++
	for _, entry := range c.known {
		if tenant == "" || slices.ContainsFunc(entry.session.Keys, func(key db.Key) bool { return key.Tenant == tenant }) {
			entry.freshUntil = time.Time{}
		}
	}
	c.wake()
}

func (c *cache) wake() {
	select {
	case c.stale <- struct{}{}:
	default:
	}
}

// Run checks stale sessions that have open calls, and forgets the others, until ctx ends.
func (s *Service) Run(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-s.cache.stale:
		}
		s.refresh(ctx)
	}
}

func (s *Service) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cacheLife)
	defer cancel()
	c := &s.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	var inUse []string
	for hash, entry := range c.known {
		switch {
		case time.Now().Before(entry.freshUntil):
		case len(entry.calls) == 0:
			delete(c.known, hash)
		default:
			inUse = append(inUse, hash)
		}
	}
	for _, hash := range inUse {
		// If the database is down the session stays stale: it opens no new call, and is checked again.
		_, _ = s.reload(ctx, hash)
	}
}
