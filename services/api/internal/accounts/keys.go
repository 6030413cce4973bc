package accounts

import (
	"cmp"
	"context"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// CreateKey makes a key, never an operator's, and returns its secret this once.
func (s *Service) CreateKey(ctx context.Context, p *auth.Principal, req *v1.CreateKeyRequest, claim idempotency.Claim) (key db.Key, secret string, err error) {
	tenant, err := s.GetTenant(ctx, p, cmp.Or(req.Tenant, p.Tenant.Name))
	if err != nil {
		return key, "", err
	}
	// Its tenant's log gets the hosts' events.
	if req.Role == auth.Autoscaler && (!p.Operator || tenant.Name != p.Tenant.Name) {
		return key, "", auth.DenyRole("only an operator makes an autoscaler's key, and in the operator's own tenant")
	}
	if err := checkCeiling("ceiling", req.Ceiling); err != nil {
		return key, "", err
	}
	owner, err := ownerFor(p, req.Owner)
	if err != nil {
		return key, "", err
	}
	cleared, err := clearance(req.Cleared)
	if err != nil {
		return key, "", err
	}
	secret = auth.NewSecret()
	hash := auth.Hash(secret)
	earlier, err := s.Claims.Once(ctx, claim, func() error {
		return s.commit(ctx, func(q *db.Queries) (err error) {
			if _, err := lockAsRunning(ctx, q, p, tenant.Name); err != nil {
				return err
			}
			key, err = insertKey(ctx, q, p.KeyID, db.InsertKeyParams{
				ID: ids.Key.New(), Tenant: tenant.Name, Hash: hash[:], Role: req.Role, Name: req.Name, Ceiling: req.Ceiling,
				Owner: owner, Cleared: cleared,
			})
			if err != nil {
				return err
			}
			return claim.Record(ctx, q, key.ID)
		})
	})
	if earlier != "" {
		err = fault.New(connect.CodeAlreadyExists,
			"this %s already made key %s, whose secret cannot be shown again; if it was not received, revoke that key and create another",
			idempotency.Header, earlier)
	}
	if err != nil {
		return db.Key{}, "", err
	}
	return key, secret, nil
}

func insertKey(ctx context.Context, q *db.Queries, byKeyID string, params db.InsertKeyParams) (db.Key, error) {
	key, err := q.InsertKey(ctx, params)
	if err != nil {
		return key, err
	}
	details := map[string]string{
		"key": key.ID, "role": key.Role, "owner": key.Owner, "cleared": strings.Join(key.Cleared, ","), events.Private + "name": key.Name,
	}
	if key.Ceiling != nil {
		details[events.Private+"ceiling_sha256"] = events.SHA256(*key.Ceiling)
	}
	if key.MemberID != "" {
		details["member"] = key.MemberID
	}
	if key.Operator {
		details[events.Private+"operator"] = "true"
	}
	return key, announce(ctx, q, &v1.Event{Type: "key.created", Tenant: key.Tenant, KeyId: byKeyID, Details: details})
}

// ListKeys lists a tenant's keys, revoked ones too.
func (s *Service) ListKeys(ctx context.Context, p *auth.Principal, req *v1.ListKeysRequest) ([]db.Key, string, error) {
	tenant, err := s.GetTenant(ctx, p, cmp.Or(req.Tenant, p.Tenant.Name))
	if err != nil {
		return nil, "", err
	}
	return page.List[db.Key]{
		Start: page.Newest,
		Valid: ids.Key.Valid,
		Key:   func(k db.Key) string { return k.ID },
		Bytes: func(k db.Key) int { return len(*cmp.Or(k.Ceiling, new(""))) },
		Fetch: func(before string, count int32) ([]db.Key, error) {
			return s.Store.ListKeys(ctx, tenant.Name, before, count)
		},
	}.Page(req)
}

// managedKey returns a key that the caller may revoke, stop or resume, which is what verb says.
func (s *Service) managedKey(ctx context.Context, p *auth.Principal, id, verb string) (db.Key, error) {
	if !ids.Key.Valid(id) {
		return db.Key{}, fault.NotFound("key", id)
	}
	key, err := s.Store.GetKey(ctx, id)
	switch {
	case store.NoRow(err), err == nil && key.Tenant != p.Tenant.Name && !p.Operator:
		return db.Key{}, fault.NotFound("key", id)
	case err == nil && key.Operator && !p.Operator:
		return db.Key{}, auth.DenyRole("only an operator %s an operator's key", verb)
	case err == nil && key.Role == auth.Autoscaler && !p.Operator:
		return db.Key{}, auth.DenyRole("only an operator %s an autoscaler's key", verb)
	}
	return key, err
}

// RevokeKey makes a key useless, and voids its tasks' grants. Revoking it again changes nothing.
func (s *Service) RevokeKey(ctx context.Context, p *auth.Principal, id string) (db.Key, error) {
	key, err := s.managedKey(ctx, p, id, "revokes")
	if err != nil {
		return key, err
	}
	err = s.change(ctx, key.Tenant, func(q *db.Queries) (err error) {
		if key, err = q.RevokeKey(ctx, id); store.NoRow(err) {
			key, err = q.GetKey(ctx, id)
			return err
		} else if err != nil {
			return err
		}
		return announce(ctx, q, keyRevoked(key.Tenant, id, p.KeyID))
	})
	if err == nil {
		s.void(ctx, &gatev1.StopRequest{Tenant: key.Tenant, KeyId: id, Reason: "key " + id + " was revoked", ByKeyId: p.KeyID})
	}
	return key, err
}

func keyRevoked(tenant, id, byKeyID string) *v1.Event {
	return &v1.Event{Type: "key.revoked", Tenant: tenant, KeyId: byKeyID, Details: map[string]string{"key": id}}
}
