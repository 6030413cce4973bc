package secrets

import (
	"context"
	"encoding/base64"
	"errors"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// issueTimeout is longer than a store's, since Vault calls on another system.
	issueTimeout = 8 * time.Second
	// endMargin is how near its end a lease is replaced.
	endMargin = 2 * time.Second

	// The states of a lease after `new`.
	current  = "current"
	replaced = "replaced"

	leaseID ids.Kind = "lease_"
)

var errNoIssuer = &secretstore.Failure{Reason: "this API leases nothing from Vault; its operator passes --vault-address and --vault-lease-paths"}

// leaseFromVault gives the sandbox's own credential, which it has Vault make if there is none.
func (s *Service) leaseFromVault(ctx context.Context, secret db.Secret, sandboxID string, rejected bool) (*egressv1.Credential, error) {
	if s.Issuer == nil {
		return nil, errNoIssuer
	}
	// A lease that Vault has made must be recorded, even if the caller has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), issueTimeout)
	defer cancel()
	shared, err, _ := s.leasing.Do(sandboxID+secret.Version, func() (any, error) {
		lease, err := s.DB.GetCurrentLease(ctx, sandboxID, secret.Version)
		switch {
		case store.NoRow(err):
			return s.issue(ctx, secret, sandboxID)
		case err != nil:
			return nil, err
		case time.Until(lease.ExpiresAt) > endMargin && (!rejected || time.Since(lease.CreatedAt) < rejectionEvery):
			if credential, err := s.readLease(ctx, lease); !errors.Is(err, secretstore.ErrNoValue) {
				return credential, err
			}
		}
		if err := s.DB.SetLeaseState(ctx, lease.ID, replaced); err != nil {
			return nil, err
		}
		return s.issue(ctx, secret, sandboxID)
	})
	if err != nil {
		return nil, err
	}
	return proto.CloneOf(shared.(*egressv1.Credential)), nil
}

// issue records a lease before anything else can fail, so that it is revoked whatever follows.
func (s *Service) issue(ctx context.Context, secret db.Secret, sandboxID string) (*egressv1.Credential, error) {
	if err := s.checkRecentFailures(ctx, secret, sandboxID); err != nil {
		return nil, err
	}
	issued, err := s.Issuer.Issue(ctx, secret.Tenant, secret.VaultPath)
	if err != nil {
		return nil, err
	}
	row := db.InsertLeaseParams{
		ID: leaseID.New(), Tenant: secret.Tenant, SandboxID: sandboxID, Name: secret.Name, SecretVersion: secret.Version,
		VaultLeaseID: issued.LeaseID, Login: issued.Login, ExpiresAt: issued.Ends,
	}
	if issued.Renewable {
		row.RenewAt = halfwayTo(issued.Ends)
	}
	if err := s.DB.InsertLease(ctx, row); err != nil {
		return nil, errors.Join(err, s.Issuer.Revoke(ctx, issued.LeaseID))
	}
	credential, err := pickCredential(issued, secret)
	if err == nil {
		err = s.writeLease(ctx, secretstore.Ref{Tenant: row.Tenant, Name: row.Name, Version: row.ID}, credential)
	}
	if err != nil {
		return nil, errors.Join(err, s.Issuer.Revoke(ctx, issued.LeaseID))
	}
	if err := s.DB.SetLeaseState(ctx, row.ID, current); store.Duplicate(err) {
		return s.yield(ctx, row)
	} else if err != nil {
		return nil, err
	}
	credential.GoodFor = goodUntil(issued.Ends)
	return credential, nil
}

// checkRecentFailures keeps a sandbox from having Vault make credential after
// credential that cannot be used. Each such one leaves a `new` row for a minute.
func (s *Service) checkRecentFailures(ctx context.Context, secret db.Secret, sandboxID string) error {
	const most = 8
	failures, err := s.DB.CountNewLeases(ctx, sandboxID, secret.Version)
	if err == nil && failures >= most {
		err = &secretstore.Failure{Reason: "the last credentials that Vault made for this sandbox could not be used; try again in a minute"}
	}
	return err
}

// yield gives up a lease for the one that another replica took meanwhile.
func (s *Service) yield(ctx context.Context, ours db.InsertLeaseParams) (*egressv1.Credential, error) {
	if err := s.DB.SetLeaseState(ctx, ours.ID, replaced); err != nil {
		return nil, err
	}
	theirs, err := s.DB.GetCurrentLease(ctx, ours.SandboxID, ours.SecretVersion)
	if err != nil {
		return nil, err
	}
	return s.readLease(ctx, theirs)
}

func (s *Service) writeLease(ctx context.Context, ref secretstore.Ref, credential *egressv1.Credential) error {
	encoded, err := proto.Marshal(credential)
	if err != nil {
		return err
	}
	return s.Values.Put(ctx, ref, secretstore.NewValue(base64.StdEncoding.EncodeToString(encoded)))
}

func (s *Service) readLease(ctx context.Context, lease db.SecretLease) (*egressv1.Credential, error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	value, err := s.Values.Get(ctx, secretstore.Ref{Tenant: lease.Tenant, Name: lease.Name, Version: lease.ID})
	if err != nil {
		return nil, err
	}
	encoded, err := base64.StdEncoding.DecodeString(value.Reveal())
	credential := &egressv1.Credential{}
	if err == nil {
		err = proto.Unmarshal(encoded, credential)
	}
	credential.GoodFor = goodUntil(lease.ExpiresAt)
	return credential, err
}

func halfwayTo(end time.Time) *time.Time { return new(time.Now().Add(time.Until(end) / 2)) }
