package secrets

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// maxGoodFor bounds how long a host that missed a change goes on with an old value.
const maxGoodFor = time.Minute

// Bindings says where the tenant's secrets of these scopes belong. It asks no store.
func (s *Service) Bindings(ctx context.Context, tenant string, scopes []string) ([]*egressv1.Binding, error) {
	if len(scopes) == 0 {
		return nil, nil
	}
	rows, err := s.DB.ListSecretsOfScopes(ctx, tenant, scopes)
	if err != nil {
		return nil, err
	}
	bindings := make([]*egressv1.Binding, len(rows))
	for i, row := range rows {
		bindings[i] = &egressv1.Binding{
			Name: row.Name, Hosts: row.Hosts, Scope: row.Scope, Risk: row.Risk,
			Header: row.Header, HeaderValue: row.HeaderValue, SwapIn: row.SwapIn, Version: row.Version,
		}
		if row.AwsRegion != "" {
			bindings[i].Aws = &egressv1.AwsSigning{Region: row.AwsRegion, Service: row.AwsService}
		}
	}
	return bindings, nil
}

// Lease returns a secret's credential for a sandbox, which the caller has found
// to be live and to have that binding. rejected says that an upstream refused
// the last one. Its errors are Connect errors, and fit to show.
func (s *Service) Lease(ctx context.Context, tenant, sandboxID, name string, rejected bool) (*egressv1.Credential, error) {
	credential, err := s.lease(ctx, tenant, sandboxID, name, rejected)
	if errors.Is(err, secretstore.ErrNoValue) {
		// A rotation may have erased the version between the two reads.
		credential, err = s.lease(ctx, tenant, sandboxID, name, rejected)
	}
	if err != nil {
		return nil, explain("secret "+name+" is unavailable", err)
	}
	return credential, nil
}

func (s *Service) lease(ctx context.Context, tenant, sandboxID, name string, rejected bool) (*egressv1.Credential, error) {
	reading, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	secret, err := s.find(reading, tenant, name)
	if err != nil {
		return nil, err
	}
	credential, err := s.credentialOf(ctx, secret, sandboxID, rejected)
	if err != nil {
		return nil, err
	}
	credential.Version = secret.Version
	return credential, nil
}

func (s *Service) credentialOf(ctx context.Context, secret db.Secret, sandboxID string, rejected bool) (*egressv1.Credential, error) {
	switch secret.Kind {
	case OAuth:
		return s.leaseToken(ctx, secret, rejected)
	case Vault:
		return s.leaseFromVault(ctx, secret, sandboxID, rejected)
	case Static, AWS:
		value, err := s.readValue(ctx, secret)
		return &egressv1.Credential{Value: value.Reveal(), AwsAccessKeyId: secret.AwsAccessKeyID, GoodFor: durationpb.New(maxGoodFor)}, err
	}
	return nil, &secretstore.Failure{Reason: "this version of Glovebox does not support its kind, " + secret.Kind}
}

func (s *Service) readValue(ctx context.Context, secret db.Secret) (secretstore.Value, error) {
	if s.Values == nil {
		return secretstore.Value{}, errNoStore
	}
	if secret.Store != s.Values.Name() {
		return secretstore.Value{}, &secretstore.Failure{Reason: fmt.Sprintf(
			"its value is in the %s store, and this API uses the %s store; put the secret again", secret.Store, s.Values.Name())}
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.Values.Get(ctx, secretstore.Ref{Tenant: secret.Tenant, Name: secret.Name, Version: secret.Version})
}
