package store

import (
	"cmp"
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// LockStorage lets a transaction store something for a tenant. The tenant
// exists, and is not deleted before the transaction ends.
func LockStorage(ctx context.Context, q *db.Queries, tenant string) error {
	if err := q.LockTenantStorage(ctx, tenant); err != nil {
		return err
	}
	_, err := q.GetTenant(ctx, tenant)
	if NoRow(err) {
		return fault.NotFound("tenant", tenant)
	}
	return err
}

// Stopped returns the refusal of new work if a tenant, or one of these keys of it, has been stopped.
func Stopped(tenant *db.Tenant, keyIDs ...string) error {
	if tenant.StoppedAt != nil {
		return fault.Precondition("tenant %s has been stopped, and takes no new work until `glovebox tenant resume %[1]s`", tenant.Name)
	}
	for _, id := range keyIDs {
		if slices.Contains(tenant.StoppedKeys, id) {
			return KeyStopped(id)
		}
	}
	return nil
}

// KeyStopped is the refusal that a key's stop causes.
func KeyStopped(id string) error {
	return fault.Precondition("key %s has been stopped, and can only read until another admin runs `glovebox key resume %[1]s`", id)
}

// CheckRunning is [Stopped], and the refusal of its budget, for the tenant as it is stored now.
func (s *Store) CheckRunning(ctx context.Context, tenant, keyID string) error {
	row, err := s.GetTenant(ctx, tenant)
	if NoRow(err) {
		return fault.NotFound("tenant", tenant)
	} else if err != nil {
		return err
	}
	return cmp.Or(Stopped(&row, keyID), TenantBudget(&row).Refusal())
}

// InsertSandbox is the statement of that name, with an error if a stop of the key or tenant, or its budget, is why it admitted nothing.
func (s *Store) InsertSandbox(ctx context.Context, params db.InsertSandboxParams) (admitted bool, err error) {
	if admitted, err = s.Queries.InsertSandbox(ctx, params); admitted || err != nil {
		return admitted, err
	}
	return false, s.CheckRunning(ctx, params.Tenant, params.OwnerKeyID)
}
