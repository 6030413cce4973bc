package secrets

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Issuer makes credentials that end with their leases.
type Issuer interface {
	// Permits returns an error, fit to show, unless the operator gives path to the tenant.
	Permits(tenant, path string) error
	Issue(ctx context.Context, tenant, path string) (secretstore.Issued, error)
	// Login names the current login. Only its leases can be renewed.
	Login() string
	// Renew returns the lease's new end.
	Renew(ctx context.Context, leaseID, login string) (time.Time, error)
	// Revoke ends any login's lease, if it still lasts.
	Revoke(ctx context.Context, leaseID string) error
}

// pickCredential takes from the fields what the secret asks for.
func pickCredential(i secretstore.Issued, secret db.Secret) (*egressv1.Credential, error) {
	field, credential := secret.VaultField, &egressv1.Credential{}
	if secret.AwsRegion != "" {
		field = "secret_key"
		credential.AwsAccessKeyId = i.Fields["access_key"].Reveal()
		credential.AwsSessionToken = cmp.Or(i.Fields["session_token"].Reveal(), i.Fields["security_token"].Reveal())
		if credential.AwsAccessKeyId == "" {
			return nil, &secretstore.Failure{Reason: "Vault's reply has no field access_key"}
		}
	}
	value, found := i.Fields[field]
	if !found {
		return nil, &secretstore.Failure{Reason: "Vault's reply has no field " + field}
	}
	if flaw := value.Flaw(); flaw != "" {
		return nil, &secretstore.Failure{Reason: fmt.Sprintf("the field %s of Vault's reply %s", field, flaw)}
	}
	credential.Value = value.Reveal()
	return credential, nil
}
