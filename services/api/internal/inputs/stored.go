// Package inputs turns the inputs that a request names into the bytes that a
// host may see, and keeps those that an admin has stored.
package inputs

import (
	"context"
	"strconv"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// maxStoredBytes bounds one stored input, and the other two all of a tenant's.
	maxStoredBytes = 8 << 20
	maxTenantBytes = 1 << 30
	maxTenantCount = 1000
)

// Service is the domain of inputs.
type Service struct {
	Store  *store.Store
	Events *events.Log
	Claims *idempotency.Records
}

// Stored describes a stored input.
type Stored = db.ListInputsRow

// Create stores an input. Of one that is to be redacted it stores only the result.
func (s *Service) Create(ctx context.Context, p *auth.Principal, req *v1.CreateInputRequest, claim idempotency.Claim) (Stored, error) {
	if err := admit.InputName("name", req.Name); err != nil {
		return Stored{}, err
	}
	if err := admit.Label("label", req.Label); err != nil {
		return Stored{}, err
	}
	content := req.Content
	if len(content) > maxStoredBytes {
		return Stored{}, fault.Invalid("content", "is %d bytes, and a stored input may have %d MiB; split it", len(content), maxStoredBytes>>20)
	}
	if req.Redact {
		patterns, err := patternsOf(p)
		if err != nil {
			return Stored{}, err
		}
		if content, err = redacted(patterns, "content", req.Name, content, maxStoredBytes); err != nil {
			return Stored{}, err
		}
	}
	input := db.Input{
		Tenant: p.Tenant.Name, ID: ids.Input.New(), Name: req.Name, Label: req.Label, Redacted: req.Redact,
		Size: int32(len(content)), CreatedAt: time.Now().Truncate(time.Microsecond), Content: content,
	}
	if input.Content == nil {
		input.Content = []byte{} // Nil would be NULL.
	}
	earlier, err := s.Claims.Once(ctx, claim, func() error { return s.insert(ctx, p, input, claim) })
	if earlier != "" {
		input, err = s.get(ctx, p, earlier)
	}
	return Stored{ID: input.ID, Name: input.Name, Label: input.Label, Redacted: input.Redacted, Size: input.Size, CreatedAt: input.CreatedAt}, err
}

func (s *Service) insert(ctx context.Context, p *auth.Principal, input db.Input, claim idempotency.Claim) error {
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		if err := store.LockStorage(ctx, q, input.Tenant); err != nil {
			return err
		}
		held, err := q.MeasureInputs(ctx, input.Tenant)
		if err != nil {
			return err
		}
		if held.Count >= maxTenantCount || held.Bytes+int64(input.Size) > maxTenantBytes {
			return fault.New(connect.CodeResourceExhausted, "tenant %s may store %d inputs of %d MiB in all; delete some",
				input.Tenant, maxTenantCount, maxTenantBytes>>20)
		}
		if err := q.InsertInput(ctx, db.InsertInputParams(input)); err != nil {
			return err
		}
		if err := claim.Record(ctx, q, input.ID); err != nil {
			return err
		}
		return q.InsertEvent(ctx, event("input.stored", p, map[string]string{
			"input": input.ID, "label": input.Label, events.Private + "name": input.Name,
			events.Private + "bytes": strconv.Itoa(len(input.Content)), events.Private + "sha256": events.SHA256(input.Content),
		}))
	})
}

func (s *Service) get(ctx context.Context, p *auth.Principal, id string) (db.Input, error) {
	return store.Find(ctx, s.Store.GetInput, ids.Input.Valid, "input", p.Tenant.Name, id)
}

// List lists the tenant's stored inputs, newest first.
func (s *Service) List(ctx context.Context, p *auth.Principal, req *v1.ListInputsRequest) ([]Stored, string, error) {
	return page.List[Stored]{
		Start: page.Newest,
		Valid: ids.Input.Valid,
		Key:   func(input Stored) string { return input.ID },
		Fetch: func(before string, count int32) ([]Stored, error) {
			return s.Store.ListInputs(ctx, p.Tenant.Name, before, count)
		},
	}.Page(req)
}

// Delete forgets a stored input.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, id string) error {
	if !ids.Input.Valid(id) {
		return fault.NotFound("input", id)
	}
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, func(q *db.Queries) error {
		if deleted, err := q.DeleteInput(ctx, p.Tenant.Name, id); err != nil {
			return err
		} else if deleted == 0 {
			return fault.NotFound("input", id)
		}
		return q.InsertEvent(ctx, event("input.deleted", p, map[string]string{"input": id}))
	})
}

func event(kind string, by *auth.Principal, details map[string]string) []byte {
	return events.Encode(&v1.Event{Type: kind, Tenant: by.Tenant.Name, KeyId: by.KeyID, Details: details})
}
