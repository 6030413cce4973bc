// Package webhooks posts a tenant's events to its own servers.
//
// All replicas share one durable consumer of the event stream. It copies each
// event into the backlog of the webhooks that want it, and only then
// acknowledges it (intake.go). A replica claims a webhook for a turn of a few
// posts, and removes an event once the server has taken it (deliver.go). So
// delivery is at least once and in no fixed order, and a slow server holds up
// only its own webhook.
package webhooks

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	maxPerTenant = 10
	// secretName is one that no secret of a tenant can have.
	secretName = "_webhook"
	// abandonAfter is when the secret of a create that never committed is erased.
	abandonAfter = 2 * time.Minute
	// storeTimeout bounds a step in the database or the secret store.
	storeTimeout = 5 * time.Second
	purgeEvery   = 30 * time.Second
)

// Service is the domain of webhooks.
type Service struct {
	Store  *store.Store
	Events *events.Log
	Claims *idempotency.Records
	Bus    *nats.Conn
	// Secrets is nil where the operator has set up no store.
	Secrets secretstore.Store
	Dialer  *netguard.Dialer
}

// Listed is a webhook with the size of its backlog.
type Listed = db.ListWebhooksRow

// Run delivers events until ctx ends.
func (s *Service) Run(ctx context.Context) {
	c := newCourier(s)
	var loops sync.WaitGroup
	loops.Go(func() {
		pace.Repeat(ctx, time.Second/4, "could not queue events for webhooks, and will try again", func(ctx context.Context) error { return s.takeIn(ctx, c.nudge) })
	})
	loops.Go(func() {
		pace.Repeat(ctx, purgeEvery, "could not remove deleted tenants' webhooks, and will try again", s.purge)
	})
	c.run(ctx)
	loops.Wait()
}

// Create makes a webhook, and returns its signing secret this once.
func (s *Service) Create(ctx context.Context, p *auth.Principal, req *v1.CreateWebhookRequest, claim idempotency.Claim) (hook db.Webhook, secret secretstore.Value, err error) {
	secret = newSecret()
	earlier, err := s.Claims.Once(ctx, claim, func() error {
		row, err := s.describe(p.Tenant.Name, req)
		if err == nil {
			hook, err = s.insert(ctx, p, claim, secret, row)
		}
		return err
	})
	if earlier != "" {
		err = fault.New(connect.CodeAlreadyExists,
			"this %s already made webhook %s, whose secret cannot be shown again; if it was not received, delete that webhook and create another",
			idempotency.Header, earlier)
	}
	return hook, secret, err
}

func (s *Service) describe(tenant string, req *v1.CreateWebhookRequest) (row db.InsertWebhookParams, err error) {
	if err := checkURL(req.Url); err != nil {
		return row, err
	}
	types, err := eventTypes(req.Events)
	if err != nil {
		return row, err
	}
	if s.Secrets == nil {
		return row, fault.Precondition("a webhook needs a signing secret, and this API has no secret store; its operator passes --secret-key-file or --vault-address")
	}
	return db.InsertWebhookParams{ID: ids.Webhook.New(), Tenant: tenant, Url: req.Url, Events: types, Store: s.Secrets.Name(), CreatedAt: time.Now()}, nil
}

func (s *Service) insert(ctx context.Context, p *auth.Principal, claim idempotency.Claim, secret secretstore.Value, row db.InsertWebhookParams) (hook db.Webhook, err error) {
	// This spares the store a secret that will be refused. The check that counts is under the lock.
	if err := checkRoom(ctx, s.Store.Queries, row.Tenant); err != nil {
		return hook, err
	}
	if err := s.keepSecret(ctx, row, secret); err != nil {
		slog.Warn("a webhook's signing secret was not stored", "tenant", row.Tenant, "error", err)
		return hook, fault.Unavailable("the webhook's signing secret could not be stored; the API's log says why")
	}
	defer s.Events.Nudge()
	err = s.Store.Tx(ctx, func(q *db.Queries) (err error) {
		if err := q.LockTenantStorage(ctx, row.Tenant); err != nil {
			return err
		}
		if err := checkRoom(ctx, q, row.Tenant); err != nil {
			return err
		}
		if adopted, err := q.AdoptDiscard(ctx, row.ID); err != nil {
			return err
		} else if adopted == 0 {
			return fault.Unavailable("storing the webhook took too long; try again")
		}
		if hook, err = q.InsertWebhook(ctx, row); err != nil {
			return err
		}
		if err := claim.Record(ctx, q, hook.ID); err != nil {
			return err
		}
		return announce(ctx, q, "webhook.created", p, hook)
	})
	return hook, err
}

func checkRoom(ctx context.Context, q *db.Queries, tenant string) error {
	count, err := q.CountWebhooks(ctx, tenant)
	if count >= maxPerTenant {
		return fault.New(connect.CodeResourceExhausted, "a tenant has at most %d webhooks; delete one first", maxPerTenant)
	}
	return err
}

// keepSecret lists the secret as a discard first, so that a crash leaves nothing for good.
func (s *Service) keepSecret(ctx context.Context, row db.InsertWebhookParams, secret secretstore.Value) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	err := s.Store.InsertDiscard(ctx, db.InsertDiscardParams{
		Version: row.ID, Tenant: row.Tenant, Name: secretName, Store: row.Store, AfterSeconds: abandonAfter.Seconds(),
	})
	if err != nil {
		return err
	}
	return s.Secrets.Put(ctx, secretRef(row.Tenant, row.ID), secret)
}

func secretRef(tenant, id string) secretstore.Ref {
	return secretstore.Ref{Tenant: tenant, Name: secretName, Version: id}
}

// List lists the tenant's webhooks, newest first.
func (s *Service) List(ctx context.Context, p *auth.Principal, req page.Request) ([]Listed, string, error) {
	return page.List[Listed]{
		Start: page.Newest,
		Valid: ids.Webhook.Valid,
		Key:   func(listed Listed) string { return listed.Webhook.ID },
		Fetch: func(before string, count int32) ([]Listed, error) {
			return s.Store.ListWebhooks(ctx, p.Tenant.Name, before, count)
		},
	}.Page(req)
}

// Delete removes a webhook with its backlog. Posts that are under way may still arrive.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, id string) error {
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		hook, err := remove(ctx, q, p.Tenant.Name, id)
		if err != nil {
			return err
		}
		return announce(ctx, q, "webhook.deleted", p, hook)
	})
}

func remove(ctx context.Context, q *db.Queries, tenant, id string) (db.Webhook, error) {
	hook, err := store.Find(ctx, q.DeleteWebhook, ids.Webhook.Valid, "webhook", tenant, id)
	if err != nil {
		return hook, err
	}
	return hook, q.InsertDiscard(ctx, db.InsertDiscardParams{Version: id, Tenant: tenant, Name: secretName, Store: hook.Store})
}

// purge removes the webhooks of deleted tenants, which have had no turn since the deletion.
func (s *Service) purge(ctx context.Context) error {
	orphans, err := s.Store.ListWebhooksOfDeletedTenants(ctx)
	for _, hook := range orphans {
		err := s.Store.Tx(ctx, func(q *db.Queries) error {
			_, err := remove(ctx, q, hook.Tenant, hook.ID)
			return err
		})
		// Another replica may have been first.
		if err != nil && connect.CodeOf(err) != connect.CodeNotFound {
			return err
		}
	}
	return err
}

// announce names only the URL's host, since its path or query may be a credential.
func announce(ctx context.Context, q *db.Queries, what string, p *auth.Principal, hook db.Webhook) error {
	return q.InsertEvent(ctx, events.Encode(&v1.Event{Type: what, Tenant: hook.Tenant, KeyId: p.KeyID, Details: map[string]string{
		"webhook": hook.ID, "host": hostOf(hook.Url), "events": strings.Join(hook.Events, ","),
	}}))
}
