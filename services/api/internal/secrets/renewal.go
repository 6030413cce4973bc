package secrets

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const leasesEvery = time.Second

// RenewLeases extends the leases that this replica's login took, until ctx ends. It needs an Issuer.
func (s *Service) RenewLeases(ctx context.Context) {
	pace.Repeat(ctx, leasesEvery, "could not renew a Vault lease, and will try again", func(ctx context.Context) error {
		due, err := s.DB.ListLeasesToRenew(ctx, s.Issuer.Login())
		if err != nil {
			return err
		}
		return forEach(ctx, due, issueTimeout, func(ctx context.Context, lease db.SecretLease) error {
			ends, err := s.Issuer.Renew(ctx, lease.VaultLeaseID, lease.Login)
			if errors.Is(err, secretstore.ErrLeaseEnded) {
				return s.DB.SetLeaseState(ctx, lease.ID, replaced)
			} else if err != nil {
				return err
			}
			return s.DB.ExtendLease(ctx, lease.ID, halfwayTo(ends), ends)
		})
	})
}

// RevokeLeases ends any replica's leases whose sandbox or secret is gone, until ctx ends. It needs an Issuer.
func (s *Service) RevokeLeases(ctx context.Context) {
	pace.Repeat(ctx, leasesEvery, "could not revoke a Vault lease, and will try again", func(ctx context.Context) error {
		over, err := s.DB.ListLeasesToRevoke(ctx)
		if err != nil {
			return err
		}
		return forEach(ctx, over, issueTimeout, func(ctx context.Context, lease db.SecretLease) error {
			if err := s.Issuer.Revoke(ctx, lease.VaultLeaseID); err != nil {
				return err
			}
			if err := s.Values.Delete(ctx, secretstore.Ref{Tenant: lease.Tenant, Name: lease.Name, Version: lease.ID}); err != nil {
				return err
			}
			return s.DB.DeleteLease(ctx, lease.ID)
		})
	})
}
