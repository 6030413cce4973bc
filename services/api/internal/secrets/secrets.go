// Package secrets keeps the credentials that egress adds to a sandbox's requests.
//
// PostgreSQL says where a secret belongs, and a [secretstore.Store] has its value. Each put
// writes the value under a new version, and only then the one row that names
// both the version and the hosts. So no crash binds a value to another put's
// hosts. A version that no row names is on the list of discards until it is erased.
package secrets

import (
	"context"
	"regexp"

	"golang.org/x/sync/singleflight"

	"github.com/glovebox-dev/glovebox/internal/netguard"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// The kinds of secret.
const (
	Static = "static"
	OAuth  = "oauth"
	Vault  = "vault"
	AWS    = "aws"
)

// Layer is the only layer whose secrets the API keeps.
const Layer = "sandbox"

var secretName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// Service is the domain of secrets.
type Service struct {
	DB     *store.Store
	Events *events.Log
	// Values is nil where the operator has set up no store.
	Values secretstore.Store
	// Issuer is nil without Vault.
	Issuer Issuer
	// Dialer reaches token URLs. Nil means public addresses, directly.
	Dialer *netguard.Dialer
	// Changed, if set, is called after a put or a delete.
	Changed func(ctx context.Context, tenant string) error

	tokens  tokenCache
	leasing singleflight.Group
}

// Get returns one of the caller's secrets.
func (s *Service) Get(ctx context.Context, p *auth.Principal, name string) (db.Secret, error) {
	return s.find(ctx, p.Tenant.Name, name)
}

func (s *Service) find(ctx context.Context, tenant, name string) (db.Secret, error) {
	return store.Find(ctx, s.DB.GetSecret, secretName.MatchString, "secret", tenant, name)
}

// List lists the caller's secrets by name.
func (s *Service) List(ctx context.Context, p *auth.Principal, req page.Request) ([]db.Secret, string, error) {
	return page.List[db.Secret]{
		Valid: secretName.MatchString,
		Key:   func(secret db.Secret) string { return secret.Name },
		Fetch: func(after string, count int32) ([]db.Secret, error) {
			return s.DB.ListSecrets(ctx, p.Tenant.Name, after, count)
		},
	}.Page(req)
}
