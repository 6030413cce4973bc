package accounts

import (
	"context"
	"regexp"
	"sync"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/budgets"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

var tenantName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,62}$`)

// CreateTenant makes a tenant.
func (s *Service) CreateTenant(ctx context.Context, p *auth.Principal, req *v1.CreateTenantRequest, claim idempotency.Claim) (db.Tenant, error) {
	if err := checkBounds(req.Settings); err != nil {
		return db.Tenant{}, err
	}
	chosen, err := apply(defaultSettings(req.Name), req.Settings)
	if err != nil {
		return db.Tenant{}, err
	}
	var tenant db.Tenant
	earlier, err := s.Claims.Once(ctx, claim, func() error {
		return s.commit(ctx, func(q *db.Queries) (err error) {
			if tenant, err = q.InsertTenant(ctx, chosen); store.NoRow(err) {
				return fault.New(connect.CodeAlreadyExists, "name: %s is taken, by a tenant that exists or was deleted", req.Name)
			} else if err != nil {
				return err
			}
			if err := claim.Record(ctx, q, tenant.Name); err != nil {
				return err
			}
			created := &v1.Event{Type: "tenant.created", Tenant: tenant.Name, KeyId: p.KeyID, Details: privately(describe(chosen))}
			if err := announce(ctx, q, created); err != nil {
				return err
			}
			return setBudget(ctx, q, p, &tenant, req.Settings)
		})
	})
	if earlier != "" {
		return s.GetTenant(ctx, p, earlier)
	}
	return tenant, err
}

// GetTenant returns the caller's tenant, or for an operator any.
func (s *Service) GetTenant(ctx context.Context, p *auth.Principal, name string) (db.Tenant, error) {
	if !tenantName.MatchString(name) || name != p.Tenant.Name && !p.Operator {
		return db.Tenant{}, fault.NotFound("tenant", name)
	}
	tenant, err := s.Store.GetTenant(ctx, name)
	if store.NoRow(err) {
		err = fault.NotFound("tenant", name)
	}
	return tenant, err
}

// ListTenants lists, by name, the tenants that the caller may see.
func (s *Service) ListTenants(ctx context.Context, p *auth.Principal, req *v1.ListTenantsRequest) ([]db.Tenant, string, error) {
	return page.List[db.Tenant]{
		Valid: tenantName.MatchString,
		Key:   func(t db.Tenant) string { return t.Name },
		Bytes: func(t db.Tenant) int { return len(t.Ceiling) + len(t.Rego) + len(t.RedactPatterns) },
		Fetch: func(after string, count int32) ([]db.Tenant, error) {
			if p.Operator {
				return s.Store.ListTenants(ctx, after, count)
			}
			if p.Tenant.Name <= after {
				return nil, nil
			}
			own, err := s.GetTenant(ctx, p, p.Tenant.Name)
			return []db.Tenant{own}, err
		},
	}.Page(req)
}

// UpdateTenant changes the settings that are given. Live sandboxes keep their
// size and isolation, and are bound by a new ceiling or Rego module when it returns.
func (s *Service) UpdateTenant(ctx context.Context, p *auth.Principal, req *v1.UpdateTenantRequest) (tenant db.Tenant, err error) {
	if _, err := s.GetTenant(ctx, p, req.Name); err != nil {
		return tenant, err
	}
	if !p.Operator && needsOperator(req.Settings) {
		return tenant, auth.DenyRole("a tenant's admin may change its ceiling, rego, redact_patterns and key_writes_per_hour; the other settings need an operator's key")
	}
	if err := checkBounds(req.Settings); err != nil {
		return tenant, err
	}
	// A caller that hangs up must not leave a commit that the hosts never hear of.
	ctx = context.WithoutCancel(ctx)
	err = s.change(ctx, req.Name, func(q *db.Queries) error {
		current, err := lockTenant(ctx, q, req.Name)
		if err != nil {
			return err
		}
		chosen, err := apply(settingsOf(current), req.Settings)
		if err != nil {
			return err
		}
		if tenant, err = q.UpdateTenant(ctx, db.UpdateTenantParams(chosen)); err != nil {
			return err
		}
		for _, event := range eventsOf(current, chosen, req.Settings) {
			event.Tenant, event.KeyId = req.Name, p.KeyID
			if err := announce(ctx, q, event); err != nil {
				return err
			}
		}
		return setBudget(ctx, q, p, &tenant, req.Settings)
	})
	if err == nil && budgets.IsZero(req.Settings.GetBudget()) {
		err = s.Halt(ctx, budgets.StopRequest(store.TenantBudget(&tenant)))
	}
	// Also for a text that is the same as before, which is how a caller repeats a change that a host did not confirm.
	if err == nil && (req.Settings.Ceiling != nil || req.Settings.Rego != nil) {
		err = s.RefreshEgress(ctx, req.Name)
	}
	return tenant, err
}

// setBudget gives a tenant that is locked the budget in changes, if there is one.
func setBudget(ctx context.Context, q *db.Queries, p *auth.Principal, tenant *db.Tenant, changes *v1.TenantSettings) error {
	if changes == nil || changes.Budget == nil {
		return nil
	}
	budget, err := budgets.Set(ctx, q, store.TenantBudget(tenant), *changes.Budget, p.KeyID)
	tenant.Budget, tenant.BudgetState = budget.Amount, budget.State
	return err
}

// DeleteTenant revokes a tenant's keys, erases its secrets, stored inputs, policies and members,
// kills its sandboxes and voids its grants. The package erasure removes the rest.
func (s *Service) DeleteTenant(ctx context.Context, p *auth.Principal, name string) error {
	if _, err := s.GetTenant(ctx, p, name); err != nil {
		return err
	}
	if !p.Operator {
		return auth.DenyRole("deleting a tenant needs an operator's key")
	}
	if name == DefaultTenant {
		return fault.Precondition("the tenant %s holds the operator's keys and cannot be deleted", name)
	}
	err := s.change(ctx, name, func(q *db.Queries) error {
		// What is being stored commits first, and is erased below. What comes later finds no tenant.
		if err := q.LockTenantStorage(ctx, name); err != nil {
			return err
		}
		if err := q.LockMembers(ctx); err != nil {
			return err
		}
		if deleted, err := q.DeleteTenant(ctx, name); err != nil || deleted == 0 {
			return err
		}
		if err := q.DeleteTenantSecrets(ctx, name); err != nil {
			return err
		}
		if err := q.DeleteTenantInputs(ctx, name); err != nil {
			return err
		}
		if err := q.DeleteTenantTemplates(ctx, name); err != nil {
			return err
		}
		if err := q.DeleteTenantPolicies(ctx, name); err != nil {
			return err
		}
		if err := q.DeleteTenantMembers(ctx, name); err != nil {
			return err
		}
		revoked, err := q.RevokeTenantKeys(ctx, name)
		if err != nil {
			return err
		}
		for _, id := range revoked {
			if err := announce(ctx, q, keyRevoked(name, id, p.KeyID)); err != nil {
				return err
			}
		}
		return announce(ctx, q, &v1.Event{Type: "tenant.deleted", Tenant: name, KeyId: p.KeyID})
	})
	if err != nil {
		return err
	}
	var voiding sync.WaitGroup
	defer voiding.Wait()
	voiding.Go(func() {
		s.void(ctx, &gatev1.StopRequest{Tenant: name, Reason: "tenant " + name + " was deleted", ByKeyId: p.KeyID})
	})
	return s.KillSandboxes(ctx, name)
}
