package auth

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"
	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// cacheLife bounds how long a replica that missed an invalidation trusts a key.
const cacheLife = 5 * time.Second

// Keyring authenticates keys from a cache, limits each tenant's request rate,
// and ends the open calls of a key that is revoked.
type Keyring struct {
	store *store.Store
	nc    *nats.Conn
	// stale wakes Run to check the keys that have open calls.
	stale chan struct{}

	mu       sync.Mutex
	keys     map[[sha256.Size]byte]*cachedKey
	limiters map[string]limiters
	// hashes finds a cached key by its id.
	hashes map[string][sha256.Size]byte
	// drops counts invalidations, so that a lookup which raced one is not cached as fresh.
	drops uint64
	// onDrop is [Keyring.OnDrop]'s.
	onDrop func(tenant string)
}

type cachedKey struct {
	principal  atomic.Pointer[Principal]
	freshUntil time.Time
	calls      map[*call]struct{}
}

// limiters are one tenant's. An admin's revocations and stops are counted apart,
// so that the key which uses up the rate can be stopped. So are the tool layer's own refusals,
// and requests to ports, which a sandbox's page or a preview's visitor can make without a key.
type limiters struct{ calls, brakes, refusals, ports *rate.Limiter }

func (l limiters) allow(p *Principal, procedure string) bool {
	if slices.Contains(brakes, procedure) && p.Administers() && !p.Stopped() {
		return l.brakes.Allow()
	}
	if procedure == gloveboxv1connect.PortServiceForwardPortProcedure {
		return l.ports.Allow()
	}
	return p.Delegated && slices.Contains(reports, procedure) || l.calls.Allow()
}

// CountRefusal admits the record of a call that the tool layer has refused by itself.
func (k *Keyring) CountRefusal(p *Principal) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.limiters[p.Tenant.Name].refusals.Allow() {
		return errThrottled(p)
	}
	return nil
}

func errThrottled(p *Principal) error {
	return fault.Throttled(time.Second,
		"tenant %s has passed its requests_per_second of %d; slow down, or ask an operator to raise it", p.Tenant.Name, p.Tenant.RequestsPerSecond)
}

type call struct{ end context.CancelCauseFunc }

// NewKeyring listens for invalidations on nc.
func NewKeyring(st *store.Store, nc *nats.Conn) (*Keyring, error) {
	k := &Keyring{
		store: st, nc: nc, stale: make(chan struct{}, 1),
		keys: map[[sha256.Size]byte]*cachedKey{}, limiters: map[string]limiters{}, hashes: map[string][sha256.Size]byte{},
	}
	if _, err := nc.Subscribe(bus.Invalidate, func(m *nats.Msg) { k.drop(string(m.Data)) }); err != nil {
		return nil, fmt.Errorf("listen for invalidations: %w", err)
	}
	// Invalidations sent while the connection was down are lost.
	nc.SetReconnectHandler(func(*nats.Conn) { k.drop("") })
	return k, nil
}

// Enter admits one call. Its context holds the [Principal], and ends with an
// `unauthenticated` cause if the key is revoked. Call leave when the call is over.
func (k *Keyring) Enter(ctx context.Context, secret, procedure string, delegated bool) (_ context.Context, leave func(), _ error) {
	return k.enter(ctx, Hash(secret), procedure, delegated)
}

// EnterAs is [Keyring.Enter] without the secret, for a caller that has checked a token which the key made.
func (k *Keyring) EnterAs(ctx context.Context, keyID, procedure string) (_ context.Context, leave func(), _ error) {
	return k.enterAs(ctx, keyID, procedure, false)
}

// EnterDelegatedAs is [Keyring.EnterAs] for the tool layer.
func (k *Keyring) EnterDelegatedAs(ctx context.Context, keyID, procedure string) (_ context.Context, leave func(), _ error) {
	return k.enterAs(ctx, keyID, procedure, true)
}

func (k *Keyring) enterAs(ctx context.Context, keyID, procedure string, delegated bool) (_ context.Context, leave func(), _ error) {
	k.mu.Lock()
	hash, cached := k.hashes[keyID]
	k.mu.Unlock()
	if !cached {
		key, err := k.store.GetKey(ctx, keyID)
		if store.NoRow(err) {
			return nil, nil, connect.NewError(connect.CodeUnauthenticated, BadKey{})
		}
		if err != nil {
			return nil, nil, fmt.Errorf("look up a key: %w", err)
		}
		copy(hash[:], key.Hash)
	}
	return k.enter(ctx, hash, procedure, delegated)
}

func (k *Keyring) enter(ctx context.Context, hash [sha256.Size]byte, procedure string, delegated bool) (_ context.Context, leave func(), _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key := k.keys[hash]
	if key == nil || time.Now().After(key.freshUntil) {
		var err error
		if key, err = k.reload(ctx, hash); err != nil {
			return nil, nil, err
		}
	}
	principal := key.principal.Load()
	if delegated {
		principal = new(*principal)
		principal.Delegated = true
	}
	if !k.limiters[principal.Tenant.Name].allow(principal, procedure) {
		return nil, nil, errThrottled(principal)
	}
	ctx, end := context.WithCancelCause(context.WithValue(ctx, principalKey{}, principal))
	this := &call{end}
	key.calls[this] = struct{}{}
	return ctx, func() {
		k.mu.Lock()
		delete(key.calls, this)
		k.mu.Unlock()
		end(nil)
	}, nil
}

// reload reads a key from the database. It is called with k.mu held, and lets go of it meanwhile.
func (k *Keyring) reload(ctx context.Context, hash [sha256.Size]byte) (*cachedKey, error) {
	drops := k.drops
	k.mu.Unlock()
	row, err := k.store.Authenticate(ctx, hash[:])
	var refusal error
	if store.NoRow(err) {
		refusal = k.badKey(ctx, hash)
	}
	k.mu.Lock()

	key := k.keys[hash]
	if refusal != nil {
		if key != nil {
			for open := range key.calls {
				open.end(connect.NewError(connect.CodeUnauthenticated, BadKey{}))
			}
			k.forget(hash, key)
		}
		return nil, refusal
	}
	if err != nil {
		return nil, fmt.Errorf("look up a key: %w", err)
	}
	if key == nil {
		key = &cachedKey{calls: map[*call]struct{}{}}
		k.keys[hash], k.hashes[row.Key.ID] = key, hash
	}
	principal := PrincipalOf(row.Key, row.Tenant)
	if was := key.principal.Load(); was != nil && !was.sameRights(principal) {
		for open := range key.calls {
			open.end(fault.Unavailable("the role of key %s has changed; make the call again", was.KeyID))
		}
	}
	principal.latest = &key.principal
	key.principal.Store(principal)
	key.freshUntil = time.Time{}
	if drops == k.drops {
		key.freshUntil = time.Now().Add(cacheLife)
	}
	perSecond := int(row.Tenant.RequestsPerSecond)
	if limiter := k.limiters[row.Tenant.Name].calls; limiter == nil || limiter.Burst() != 2*perSecond {
		fresh := func() *rate.Limiter { return rate.NewLimiter(rate.Limit(perSecond), 2*perSecond) }
		k.limiters[row.Tenant.Name] = limiters{fresh(), fresh(), fresh(), fresh()}
	}
	return key, nil
}

func (k *Keyring) forget(hash [sha256.Size]byte, key *cachedKey) {
	delete(k.keys, hash)
	delete(k.hashes, key.principal.Load().KeyID)
}

// Invalidate makes every replica read a tenant and its keys again. Call it after the change is committed.
func (k *Keyring) Invalidate(tenant string) {
	k.drop(tenant)
	if err := k.nc.Publish(bus.Invalidate, []byte(tenant)); err != nil {
		slog.Warn("other replicas will notice a change only when their caches expire", "tenant", tenant, "error", err)
	}
}

// OnDrop has follow called at each invalidation, with its tenant or, if that may be any, with none.
func (k *Keyring) OnDrop(follow func(tenant string)) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.onDrop = follow
}

// drop marks a tenant's keys as stale, or every key if tenant is empty.
func (k *Keyring) drop(tenant string) {
	k.mu.Lock()
	k.drops++
	for _, key := range k.keys {
		if tenant == "" || key.principal.Load().Tenant.Name == tenant {
			key.freshUntil = time.Time{}
		}
	}
	follow := k.onDrop
	k.mu.Unlock()
	if follow != nil {
		follow(tenant)
	}
	select {
	case k.stale <- struct{}{}:
	default:
	}
}

// Run checks stale keys that have open calls, and forgets the others, until ctx ends.
func (k *Keyring) Run(ctx context.Context) {
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		case <-k.stale:
		}
		k.refresh(ctx)
	}
}

func (k *Keyring) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, cacheLife)
	defer cancel()
	k.mu.Lock()
	defer k.mu.Unlock()
	var inUse [][sha256.Size]byte
	now := time.Now()
	for hash, key := range k.keys {
		switch {
		case now.Before(key.freshUntil):
		case len(key.calls) == 0:
			k.forget(hash, key)
		default:
			inUse = append(inUse, hash)
		}
	}
	for _, hash := range inUse {
		// If the database is down the key stays stale: it opens no new call, and is checked again.
		_, _ = k.reload(ctx, hash)
	}
}
