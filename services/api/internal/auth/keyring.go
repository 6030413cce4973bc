package auth

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/revocable"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// Keyring authenticates keys from a cache, limits each tenant's request rate,
// and ends the open calls of a key that is revoked.
type Keyring struct {
	store *store.Store
	nc    *nats.Conn
	// keys may be locked before mu, and never after it.
	keys *revocable.Cache[Principal]

	mu       sync.Mutex
	limiters map[string]limiters
	// hashes finds a cached key by its id.
	hashes map[string]string
	// onDrop is [Keyring.OnDrop]'s.
	onDrop func(tenant string)
}

// NewKeyring listens for invalidations on nc.
func NewKeyring(st *store.Store, nc *nats.Conn) (*Keyring, error) {
	k := &Keyring{store: st, nc: nc, limiters: map[string]limiters{}, hashes: map[string]string{}}
	k.keys = revocable.New(revocable.Source[Principal]{Read: k.read, Revoked: revoked, Replace: k.replace})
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
	hash := Hash(secret)
	return k.enter(ctx, string(hash[:]), procedure, delegated)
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
		hash = string(key.Hash)
	}
	return k.enter(ctx, hash, procedure, delegated)
}

func (k *Keyring) enter(ctx context.Context, hash, procedure string, delegated bool) (_ context.Context, leave func(), _ error) {
	ctx, principal, leave, err := k.keys.Enter(ctx, hash)
	if err != nil {
		return nil, nil, err
	}
	if delegated {
		principal = new(*principal)
		principal.Delegated = true
	}
	if !k.limitersOf(principal).allow(principal, procedure) {
		leave()
		return nil, nil, errThrottled(principal)
	}
	return context.WithValue(ctx, principalKey{}, principal), leave, nil
}

func (k *Keyring) read(ctx context.Context, hash string, _ bool) (*Principal, error) {
	row, err := k.store.Authenticate(ctx, []byte(hash))
	if store.NoRow(err) {
		return nil, k.badKey(ctx, []byte(hash))
	}
	if err != nil {
		return nil, fmt.Errorf("look up a key: %w", err)
	}
	return PrincipalOf(row.Key, row.Tenant), nil
}

func revoked(err error) error {
	if connect.CodeOf(err) != connect.CodeUnauthenticated {
		return nil
	}
	return connect.NewError(connect.CodeUnauthenticated, BadKey{})
}

func (k *Keyring) replace(hash string, was, now *Principal) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if now == nil {
		delete(k.hashes, was.KeyID)
		return nil
	}
	k.hashes[now.KeyID] = hash
	k.limiters[now.Tenant.Name] = k.limiters[now.Tenant.Name].at(int(now.Tenant.RequestsPerSecond))
	if was == nil {
		now.latest = new(atomic.Pointer[Principal])
	} else {
		now.latest = was.latest
	}
	now.latest.Store(now)
	if was != nil && !was.sameRights(now) {
		return fault.Unavailable("the role of key %s has changed; make the call again", was.KeyID)
	}
	return nil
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
	k.keys.Drop(func(p *Principal) bool { return tenant == "" || p.Tenant.Name == tenant })
	k.mu.Lock()
	follow := k.onDrop
	k.mu.Unlock()
	if follow != nil {
		follow(tenant)
	}
}

// Run checks stale keys that have open calls, and forgets the others, until ctx ends.
func (k *Keyring) Run(ctx context.Context) { k.keys.Run(ctx) }
