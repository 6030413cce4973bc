package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// ErrLeaseEnded is what an [Issuer] returns for a lease that it no longer has.
var ErrLeaseEnded = errors.New("the lease has ended")

// Issuer makes credentials that end with their leases.
type Issuer interface {
	// Permits returns an error, fit to show, unless the operator gives path to the tenant.
	Permits(tenant, path string) error
	Issue(ctx context.Context, tenant, path string) (Issued, error)
	// Login names the current login. Only its leases can be renewed.
	Login() string
	// Renew returns the lease's new end.
	Renew(ctx context.Context, leaseID, login string) (time.Time, error)
	// Revoke ends any login's lease, if it still lasts.
	Revoke(ctx context.Context, leaseID string) error
}

// Issued is a new credential.
type Issued struct {
	LeaseID, Login string
	// Ends is when the lease or its login ends, whichever is first.
	Ends      time.Time
	Renewable bool
	Fields    map[string]Value
}

// credential picks from the fields what the secret asks for.
func (i Issued) credential(secret db.Secret) (*egressv1.Credential, error) {
	field, credential := secret.VaultField, &egressv1.Credential{}
	if secret.AwsRegion != "" {
		field = "secret_key"
		credential.AwsAccessKeyId = i.Fields["access_key"].Reveal()
		credential.AwsSessionToken = cmp.Or(i.Fields["session_token"].Reveal(), i.Fields["security_token"].Reveal())
		if credential.AwsAccessKeyId == "" {
			return nil, &Failure{Reason: "Vault's reply has no field access_key"}
		}
	}
	value, found := i.Fields[field]
	if !found {
		return nil, &Failure{Reason: "Vault's reply has no field " + field}
	}
	if flaw := value.flaw(); flaw != "" {
		return nil, &Failure{Reason: fmt.Sprintf("the field %s of Vault's reply %s", field, flaw)}
	}
	credential.Value = value.Reveal()
	return credential, nil
}
