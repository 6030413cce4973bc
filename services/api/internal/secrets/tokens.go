package secrets

import (
	"cmp"
	"context"
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// A sandbox can provoke a 401 at will, so only so many replace a credential.
	rejectionEvery = 10 * time.Second
	rejectionBurst = 3
	// mintPause follows a failed mint.
	mintPause = 2 * time.Second
	// forgetAfter is when an unused token leaves memory.
	forgetAfter = time.Hour
)

// tokenCache has this replica's access tokens, by the version of their secret.
type tokenCache struct {
	mu    sync.Mutex
	slots map[string]*tokenSlot
}

type tokenSlot struct {
	used time.Time // guarded by the cache's mu

	// mu is held during a mint, so that those who wait share its outcome.
	mu         sync.Mutex
	token      accessToken
	rejections *rate.Limiter
	failure    error
	failedAt   time.Time
}

func (c *tokenCache) slot(version string) *tokenSlot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slots == nil {
		c.slots = map[string]*tokenSlot{}
	}
	if c.slots[version] == nil {
		maps.DeleteFunc(c.slots, func(_ string, slot *tokenSlot) bool { return time.Since(slot.used) > forgetAfter })
		c.slots[version] = &tokenSlot{rejections: rate.NewLimiter(rate.Every(rejectionEvery), rejectionBurst)}
	}
	c.slots[version].used = time.Now()
	return c.slots[version]
}

// get mints when the token is due or was rejected. While minting fails, the
// old token serves all who have not seen it rejected, so one sandbox cannot take it from the rest.
func (slot *tokenSlot) get(rejected bool, mint func() (accessToken, error)) (accessToken, error) {
	asked := time.Now()
	slot.mu.Lock()
	defer slot.mu.Unlock()
	if rejected && slot.token.mintedAt.Before(asked) && slot.rejections.Allow() {
		slot.token.refreshAt = time.Time{}
	}
	if time.Now().Before(slot.token.refreshAt) {
		return slot.token, nil
	}
	if time.Since(slot.failedAt) > mintPause {
		token, err := mint()
		if err == nil {
			slot.token = token
			return token, nil
		}
		slot.failure, slot.failedAt = err, time.Now()
	}
	if !rejected && time.Now().Before(slot.token.expires) {
		return slot.token, nil
	}
	return accessToken{}, slot.failure
}

// leaseToken gives an OAuth client's access token. The client secret stays here.
func (s *Service) leaseToken(ctx context.Context, secret db.Secret, rejected bool) (*egressv1.Credential, error) {
	// Others may be waiting for this mint, so it outlasts a caller who leaves.
	ctx = context.WithoutCancel(ctx)
	token, err := s.tokens.slot(secret.Version).get(rejected, func() (accessToken, error) {
		clientSecret, err := s.readValue(ctx, secret)
		if err != nil {
			return accessToken{}, err
		}
		return mint(ctx, cmp.Or(s.Dialer, &netguard.Dialer{}), secret, clientSecret)
	})
	if err != nil {
		return nil, err
	}
	return &egressv1.Credential{Value: token.value.Reveal(), GoodFor: goodUntil(token.expires)}, nil
}

// goodUntil has egress ask again well before a credential ends.
func goodUntil(end time.Time) *durationpb.Duration {
	return durationpb.New(max(0, min(time.Until(end)/2, maxGoodFor)))
}
