// Package accounts manages tenants, their keys and their members.
package accounts

import (
	"context"
	"errors"
	"fmt"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// DefaultTenant is the operator's own tenant.
const DefaultTenant = "default"

// ErrRevoked is returned by [Service.Bootstrap] for an operator key that was revoked.
var ErrRevoked = errors.New("the operator key was revoked; start with a new one")

const minOperatorKeyBytes = 16

// Service is the domain of tenants and keys.
type Service struct {
	Store     *store.Store
	Keyring   *auth.Keyring
	Events    *events.Log
	Claims    *idempotency.Records
	Approvals *approvals.Service
	// OperatorGroup, if set, is the provider's group whose members are operators.
	OperatorGroup string
	// KillSandboxes ends the sandboxes of a tenant that has been deleted.
	KillSandboxes func(ctx context.Context, tenant string) error
	// Halt returns once nothing is left of a committed stop's sandboxes, grants and pending approvals.
	Halt func(context.Context, *gatev1.StopRequest) error
	// RefreshEgress returns once a tenant's live sandboxes are bound by its committed settings.
	RefreshEgress func(ctx context.Context, tenant string) error
}

// Bootstrap makes the default tenant, and the operator's key if one is given.
// It changes neither if they exist.
func (s *Service) Bootstrap(ctx context.Context, operatorKey string) error {
	if _, err := s.Store.InsertTenant(ctx, operatorSettings()); err != nil && !store.NoRow(err) {
		return fmt.Errorf("make the default tenant: %w", err)
	}
	if operatorKey == "" {
		return nil
	}
	if len(operatorKey) < minOperatorKeyBytes {
		return fmt.Errorf("the operator key must be at least %d random characters", minOperatorKeyBytes)
	}
	hash := auth.Hash(operatorKey)
	err := s.commit(ctx, func(q *db.Queries) error {
		_, err := insertKey(ctx, q, "", db.InsertKeyParams{
			ID: ids.Key.New(), Tenant: DefaultTenant, Hash: hash[:], Role: auth.Admin, Name: "operator", Operator: true,
			Owner: operatorOwner, Cleared: []string{},
		})
		return err
	})
	if !store.NoRow(err) {
		return err
	}
	known, err := s.Store.GetKeyByHash(ctx, hash[:])
	switch {
	case err != nil:
		return fmt.Errorf("look up the operator key: %w", err)
	case known.RevokedAt != nil:
		return ErrRevoked
	case !known.Operator:
		return fmt.Errorf("the operator key is already key %s of tenant %s; start with a new one", known.ID, known.Tenant)
	}
	return nil
}

// commit runs a transaction that writes events.
func (s *Service) commit(ctx context.Context, do func(*db.Queries) error) error {
	defer s.Events.Nudge()
	return s.Store.Tx(ctx, do)
}

// change is commit for a transaction that alters what replicas cache of a tenant.
func (s *Service) change(ctx context.Context, tenant string, do func(*db.Queries) error) error {
	// Also after an error, since a commit can succeed without saying so.
	defer s.Keyring.Invalidate(tenant)
	return s.commit(ctx, do)
}

func announce(ctx context.Context, q *db.Queries, event *v1.Event) error {
	return q.InsertEvent(ctx, events.Encode(event))
}
