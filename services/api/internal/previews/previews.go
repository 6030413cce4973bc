package previews

import (
	"context"
	"crypto/rand"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	defaultTTL    = time.Hour
	maxPerSandbox = 100
	// maxTokens bounds the repeats of one create.
	maxTokens = 64
	// keepExpired is how long a token's holder is told that it has expired, and not that it is wrong.
	keepExpired = 24 * time.Hour
	purgeEvery  = 10 * time.Minute
)

// Service keeps previews.
type Service struct {
	Site    Site
	Store   *store.Store
	Events  *events.Log
	Folder  *events.Folder
	Claims  *idempotency.Records
	Compute *compute.Service
	Proxy   *Proxy
}

// Create makes a preview and returns its token. Only the token's hash is
// stored, so a repeat gets the same preview with one more token.
func (s *Service) Create(ctx context.Context, p *auth.Principal, req *v1.CreatePreviewRequest, claim idempotency.Claim) (preview db.Preview, token string, err error) {
	token = newToken()
	earlier, err := s.Claims.Once(ctx, claim, func() error {
		preview, err = s.insert(ctx, p, req, claim, token)
		return err
	})
	if earlier != "" {
		preview, err = s.addToken(ctx, p, earlier, token)
	}
	return preview, token, err
}

func (s *Service) insert(ctx context.Context, p *auth.Principal, req *v1.CreatePreviewRequest, claim idempotency.Claim, token string) (preview db.Preview, err error) {
	sandbox, err := s.Proxy.ports.Allowed(ctx, p, req.SandboxId)
	if err != nil {
		return preview, err
	}
	if s.Site == (Site{}) {
		return preview, fault.Precondition("this API serves no previews; its operator passes --preview-listen")
	}
	now, ttl := time.Now(), defaultTTL
	if req.Ttl != nil {
		ttl = req.Ttl.AsDuration()
	}
	defer s.Events.Nudge()
	err = s.Store.Tx(ctx, func(q *db.Queries) error {
		if err := q.LockSandboxPreviews(ctx, sandbox.ID); err != nil {
			return err
		}
		if count, err := q.CountPreviews(ctx, sandbox.Tenant, sandbox.ID, now); err != nil {
			return err
		} else if count >= maxPerSandbox {
			return fault.New(connect.CodeResourceExhausted, "a sandbox has at most %d previews; delete one first", maxPerSandbox)
		}
		preview, err = q.InsertPreview(ctx, db.InsertPreviewParams{
			ID: ids.Preview.New(), Tenant: sandbox.Tenant, SandboxID: sandbox.ID, Port: int32(req.Port), Label: newLabel(req.Port),
			KeyID: p.KeyID, CreatedAt: now, ExpiresAt: now.Add(ttl),
		})
		if err != nil {
			return err
		}
		if err := q.InsertPreviewToken(ctx, hashOf(token), preview.ID); err != nil {
			return err
		}
		if err := claim.Record(ctx, q, preview.ID); err != nil {
			return err
		}
		return announce(ctx, q, "preview.created", p, sandbox, preview)
	})
	return preview, err
}

func (s *Service) addToken(ctx context.Context, p *auth.Principal, id, token string) (preview db.Preview, err error) {
	err = s.Store.Tx(ctx, func(q *db.Queries) error {
		preview, err = q.LockPreview(ctx, p.Tenant.Name, id)
		if store.NoRow(err) || err == nil && expired(preview) {
			return fault.New(connect.CodeAlreadyExists, "this %s made preview %s, which has expired or was deleted; use a new one", idempotency.Header, id)
		} else if err != nil {
			return err
		}
		if count, err := q.CountPreviewTokens(ctx, id); err != nil {
			return err
		} else if count >= maxTokens {
			return fault.New(connect.CodeAlreadyExists, "this %s has been answered %d times with preview %s; use a new one", idempotency.Header, maxTokens, id)
		}
		return q.InsertPreviewToken(ctx, hashOf(token), id)
	})
	return preview, err
}

// List lists a live sandbox's previews that have not expired, newest first.
func (s *Service) List(ctx context.Context, p *auth.Principal, req *v1.ListPreviewsRequest) ([]db.Preview, string, error) {
	sandbox, err := s.Compute.GetSandbox(ctx, p, req.SandboxId)
	if err != nil {
		return nil, "", err
	}
	return page.List[db.Preview]{
		Start: page.Newest,
		Valid: ids.Preview.Valid,
		Key:   func(preview db.Preview) string { return preview.ID },
		Fetch: func(before string, count int32) ([]db.Preview, error) {
			if sandbox.EndedAt != nil {
				return nil, nil
			}
			return s.Store.ListPreviews(ctx, db.ListPreviewsParams{Tenant: sandbox.Tenant, SandboxID: sandbox.ID, Before: before, Now: time.Now(), Count: count})
		},
	}.Page(req)
}

// Delete removes a preview of a sandbox that the caller may act on, and cuts its connections.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, id string) error {
	preview, err := store.Find(ctx, s.Store.GetPreview, ids.Preview.Valid, "preview", p.Tenant.Name, id)
	if err != nil {
		return err
	}
	sandbox, err := s.Compute.GetSandbox(ctx, p, preview.SandboxID)
	if err != nil {
		return err
	}
	if err := p.MustOwn(sandbox.TaskID, sandbox.OwnerKeyID); err != nil {
		return err
	}
	defer s.Events.Nudge()
	err = s.Store.Tx(ctx, func(q *db.Queries) error {
		if _, err := store.Find(ctx, q.DeletePreview, ids.Preview.Valid, "preview", preview.Tenant, id); err != nil {
			return err
		}
		return announce(ctx, q, "preview.deleted", p, sandbox, preview)
	})
	if err == nil {
		s.Proxy.withdraw(preview)
	}
	return err
}

// Purge removes expired previews until ctx ends.
func (s *Service) Purge(ctx context.Context) {
	pace.Repeat(ctx, purgeEvery, "could not remove expired previews, and will try again", func(ctx context.Context) error {
		return s.Store.PurgePreviews(ctx, time.Now().Add(-keepExpired))
	})
}

func announce(ctx context.Context, q *db.Queries, what string, p *auth.Principal, sandbox db.Sandbox, preview db.Preview) error {
	return q.InsertEvent(ctx, events.Encode(&v1.Event{
		Type: what, Tenant: preview.Tenant, KeyId: p.KeyID, TaskId: sandbox.TaskID, SandboxId: sandbox.ID,
		Details: map[string]string{"preview": preview.ID, "port": strconv.Itoa(int(preview.Port)), "expires_at": preview.ExpiresAt.UTC().Format(time.RFC3339)},
	}))
}

func expired(preview db.Preview) bool { return !time.Now().Before(preview.ExpiresAt) }

// newToken has a prefix for secret scanners, and 130 random bits.
func newToken() string { return tokenPrefix + strings.ToLower(rand.Text()[:tokenRandom]) }

const tokenPrefix, tokenRandom = "gbp_", 26

func hashOf(token string) []byte {
	hash := auth.Hash(token)
	return hash[:]
}
