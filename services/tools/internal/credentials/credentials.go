// Package credentials keeps what the tool layer adds to its own requests.
//
// PostgreSQL says where a credential belongs, and a store has its value. Each put
// writes the value under a new version, and only then the one row that names
// both the version and the hosts. So no crash binds a value to another put's
// hosts. A version that no row names is on the list of discards until it is erased.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

// Layer names these credentials in replies, and their mount in Vault.
const Layer = "tools"

// storeTimeout bounds a call to the store.
const storeTimeout = 3 * time.Second

var credentialName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$`)

// ValidName reports whether a credential could have that name.
func ValidName(name string) bool { return credentialName.MatchString(name) }

var errNoStore = &secretstore.Failure{Reason: "the tool layer has no secret store; its operator passes --tools-secret-key-file or --vault-address"}

// Service is the domain of connector credentials.
type Service struct {
	DB *store.Store
	// Values is nil where the operator has set up no store.
	Values secretstore.Store
}

// Credential says where a value belongs.
type Credential struct {
	// Header is as in `Authorization: Bearer {}`.
	Name, Scope, Risk, Header, Version string
	// Hosts are names and *.SUFFIX patterns, in normal form.
	Hosts []string
}

// BoundTo reports whether the value may go to a host, which is a name without a port.
func (c Credential) BoundTo(host string) bool {
	host, err := hostname.Normal(host)
	return err == nil && !strings.HasPrefix(host, "*") &&
		slices.ContainsFunc(c.Hosts, func(pattern string) bool { return hostname.Matches(pattern, host) })
}

func described(row db.Credential) Credential {
	return Credential{Name: row.Name, Scope: row.Scope, Risk: row.Risk, Header: row.Header, Version: row.Version, Hosts: row.Hosts}
}

// Describe asks no store. Its errors are a [*call.Error].
func (s *Service) Describe(ctx context.Context, tenant, name string) (Credential, error) {
	row, err := s.forCall(ctx, tenant, name)
	return described(row), err
}

// ValueFor returns the value of the version that was described, and only for a host
// that it is bound to. Its errors are a [*call.Error], without an effect.
func (s *Service) ValueFor(ctx context.Context, tenant string, c Credential, host string) (secretstore.Value, error) {
	row, err := s.forCall(ctx, tenant, c.Name)
	switch {
	case err != nil:
		return secretstore.Value{}, err
	case row.Version != c.Version:
		return secretstore.Value{}, call.Errorf(call.Unavailable, "the credential %s was replaced during the call", c.Name)
	case !described(row).BoundTo(host):
		return secretstore.Value{}, call.Errorf(call.Denied, "the credential %s is not bound to the host %.255q", c.Name, host)
	}
	value, err := s.read(ctx, row)
	if err != nil {
		return value, call.Errorf(call.Unavailable, "the credential %s is unavailable: %s", c.Name, reason(err))
	}
	return value, nil
}

func (s *Service) forCall(ctx context.Context, tenant, name string) (row db.Credential, err error) {
	if ValidName(name) {
		if row, err = s.DB.GetCredential(ctx, tenant, name); err == nil {
			return row, nil
		} else if !store.NoRow(err) {
			return row, call.Explain(err)
		}
	}
	return row, call.Errorf(call.Denied, "the credential %.64s is not stored; an admin stores it with `glovebox secret put %.64s --layer tools --host HOST`", name, name)
}

func (s *Service) read(ctx context.Context, row db.Credential) (secretstore.Value, error) {
	if s.Values == nil {
		return secretstore.Value{}, errNoStore
	}
	if row.Store != s.Values.Name() {
		return secretstore.Value{}, &secretstore.Failure{Reason: fmt.Sprintf(
			"its value is in the %s store, and the tool layer uses the %s store; put the secret again", row.Store, s.Values.Name())}
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	return s.Values.Get(ctx, secretstore.Ref{Tenant: row.Tenant, Name: row.Name, Version: row.Version})
}

// reason returns what is fit to show of a store's error, and logs the rest.
func reason(err error) string {
	if !errors.Is(err, context.Canceled) {
		slog.Warn("the secret store failed", "error", err)
	}
	return secretstore.Reason(err, callers.Errors.Service)
}
