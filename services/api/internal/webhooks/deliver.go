package webhooks

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// maxTurns is how many webhooks a replica serves at once, and postsPerTurn how many posts each has under way.
	maxTurns     = 256
	postsPerTurn = 8
	postTimeout  = 15 * time.Second
	// claimFor outlasts a turn. After it, another replica takes over from one that died.
	claimFor = postTimeout + 3*storeTimeout
	// restFor follows a turn that delivered nothing, so that a long backlog does not flood a failing server.
	restFor = time.Second
	// lookEvery finds retries that have come due, and what other replicas have left.
	lookEvery     = time.Second
	maxReplyBytes = 64 << 10
	giveUpAfter   = 24 * time.Hour
)

// retryAfter is the wait after each failure. The last one repeats.
var retryAfter = []time.Duration{2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, time.Hour, 2 * time.Hour}

// courier gives webhooks their turns.
type courier struct {
	*Service
	wake  chan struct{}
	turns chan struct{}
	// transports holds one for each tenant. Only run touches the map.
	transports map[string]*http.Transport
}

func newCourier(s *Service) *courier {
	return &courier{Service: s, wake: make(chan struct{}, 1), turns: make(chan struct{}, maxTurns), transports: map[string]*http.Transport{}}
}

// nudge never blocks.
func (c *courier) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *courier) run(ctx context.Context) {
	var running sync.WaitGroup
	pace.Repeat(ctx, 0, "could not look for webhooks with events to deliver, and will try again", func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return nil
		case <-c.wake:
		case <-time.After(lookEvery):
		}
		hooks, err := c.Store.ClaimWebhooks(ctx, claimFor.Seconds(), int32(maxTurns-len(c.turns)))
		for _, hook := range hooks {
			transport := c.transport(hook.Tenant)
			c.turns <- struct{}{}
			running.Go(func() {
				if err := c.turn(ctx, hook, transport); err != nil && ctx.Err() == nil {
					slog.Warn("a webhook's turn failed, and will be repeated", "webhook", hook.ID, "error", err)
				}
				<-c.turns
				c.nudge()
			})
		}
		return err
	})
	running.Wait()
	for _, transport := range c.transports {
		transport.CloseIdleConnections()
	}
}

// transport applies the address guard, since the tenant chose the URL. A transport follows no redirect.
func (c *courier) transport(tenant string) *http.Transport {
	if c.transports[tenant] == nil {
		transport := c.Dialer.Transport(tenant, netguard.Public)
		transport.MaxResponseHeaderBytes = maxReplyBytes
		c.transports[tenant] = transport
	}
	return c.transports[tenant]
}

// attempt is one post. One that the API's own stop cut short is neither delivered nor failed.
type attempt struct {
	db.WebhookDelivery
	delivered bool
	// failure is fit for the tenant to see.
	failure string
}

func (c *courier) turn(ctx context.Context, hook db.Webhook, transport *http.Transport) error {
	// A stop must not leave the webhook claimed, so only the posts end with ctx.
	reading, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	due, err := c.Store.ListDueDeliveries(reading, hook.ID, postsPerTurn)
	if err != nil {
		return err
	}
	key, noKey := c.key(reading, hook)
	attempts := make([]attempt, len(due))
	var posts sync.WaitGroup
	for i, delivery := range due {
		attempts[i] = attempt{WebhookDelivery: delivery, failure: noKey}
		if noKey != "" {
			continue
		}
		posts.Go(func() {
			if failure := post(ctx, transport, hook.Url, key, delivery); failure == "" || ctx.Err() == nil {
				attempts[i].delivered, attempts[i].failure = failure == "", failure
			}
		})
	}
	posts.Wait()
	recording, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return c.change(recording, hook.ID, func(q *db.Queries) error { return record(recording, q, hook.ID, attempts) })
}

// key returns a webhook's signing key, or why there is none.
func (c *courier) key(ctx context.Context, hook db.Webhook) (key []byte, failure string) {
	if c.Secrets == nil || c.Secrets.Name() != hook.Store {
		return nil, "its signing secret is in a store that the API no longer uses; create the webhook again"
	}
	secret, err := c.Secrets.Get(ctx, secretRef(hook.Tenant, hook.ID))
	if err == nil {
		key, err = signingKey(secret)
	}
	switch {
	case err == nil:
		return key, ""
	case errors.Is(err, secretstore.ErrNoValue):
		return nil, "the secret store has lost its signing secret; create the webhook again"
	case hook.LastError == "":
		slog.Warn("a webhook's signing secret cannot be read", "webhook", hook.ID, "error", err)
	}
	return nil, "its signing secret cannot be read from the secret store"
}

// post returns why an event was not taken, or "". It repeats nothing that the server said but its status.
func post(ctx context.Context, transport *http.Transport, url string, key []byte, delivery db.WebhookDelivery) (failure string) {
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(delivery.Body))
	if err != nil {
		return "its URL cannot be used"
	}
	req.Header = signedHeader(key, delivery.EventID, time.Now(), delivery.Body)
	reply, err := transport.RoundTrip(req)
	if err != nil {
		return netguard.Explain(err)
	}
	defer reply.Body.Close()
	switch reply.StatusCode / 100 {
	case 2:
		// A reply that is read to its end leaves the connection fit for the next post.
		_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes)
		return ""
	case 3:
		return fmt.Sprintf("it answered %d, and no redirect is followed", reply.StatusCode)
	}
	return fmt.Sprintf("it answered %d", reply.StatusCode)
}

// record ends a turn.
func record(ctx context.Context, q *db.Queries, id string, attempts []attempt) error {
	release := db.ReleaseWebhookParams{ID: id}
	for _, a := range attempts {
		var err error
		switch {
		case a.delivered:
			release.Delivered = true
			err = q.DeleteDelivery(ctx, id, a.EventID)
		case a.failure == "":
		case time.Since(a.QueuedAt) > giveUpAfter:
			release.Failure, release.Dropped = a.failure, release.Dropped+1
			err = q.DeleteDelivery(ctx, id, a.EventID)
		default:
			release.Failure = a.failure
			err = q.PostponeDelivery(ctx, backoff(a.Failures).Seconds(), id, a.EventID)
		}
		if err != nil {
			return err
		}
	}
	if !release.Delivered {
		release.RestSeconds = restFor.Seconds()
	}
	return q.ReleaseWebhook(ctx, release)
}

// backoff varies by a tenth, so that events which failed together do not come back together.
func backoff(earlierFailures int32) time.Duration {
	wait := retryAfter[min(int(earlierFailures), len(retryAfter)-1)]
	return wait + rand.N(wait/10)
}
