package secrets

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	maxSecrets = 1000
	// abandonAfter is when the value of a put that never committed is erased.
	abandonAfter = 2 * time.Minute

	versionID ids.Kind = "ver_"
)

// Put stores a secret, or replaces the one of that name.
func (s *Service) Put(ctx context.Context, p *auth.Principal, req *v1.PutSecretRequest) (secret db.Secret, err error) {
	row, err := describe(req)
	if err != nil {
		return secret, err
	}
	row.Tenant, row.Version = p.Tenant.Name, versionID.New()
	if err := s.checkPath(row); err != nil {
		return secret, err
	}
	// This spares the store a value that will be refused. The check that counts is under the lock.
	if err := checkRoom(ctx, s.DB.Queries, row); err != nil {
		return secret, err
	}
	if err := s.writeValue(ctx, &row, secretstore.NewValue(req.Value)); err != nil {
		return secret, explain("secret "+row.Name+" was not stored", err)
	}
	err = s.change(ctx, row.Tenant, func(q *db.Queries) (err error) {
		if err := checkRoom(ctx, q, row); err != nil {
			return err
		}
		if err := swapVersions(ctx, q, row); err != nil {
			return err
		}
		if secret, err = q.PutSecret(ctx, row); err != nil {
			return err
		}
		return announce(ctx, q, "secret.stored", p, secret)
	})
	return secret, err
}

func (s *Service) checkPath(row db.PutSecretParams) error {
	if row.Kind != Vault {
		return nil
	}
	if s.Issuer == nil {
		return fault.Precondition("%s", errNoIssuer)
	}
	if err := s.Issuer.Permits(row.Tenant, row.VaultPath); err != nil {
		return fault.Denied("vault.path: %s", err)
	}
	return nil
}

// writeValue lists the version as a discard first, so that a crash leaves nothing for good.
func (s *Service) writeValue(ctx context.Context, row *db.PutSecretParams, value secretstore.Value) error {
	if s.Values == nil {
		return errNoStore
	}
	row.Store = s.Values.Name()
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	err := s.DB.InsertDiscard(ctx, db.InsertDiscardParams{
		Version: row.Version, Tenant: row.Tenant, Name: row.Name, Store: row.Store, AfterSeconds: abandonAfter.Seconds(),
	})
	if err != nil || row.Kind == Vault {
		return err
	}
	return s.Values.Put(ctx, secretstore.Ref{Tenant: row.Tenant, Name: row.Name, Version: row.Version}, value)
}

func checkRoom(ctx context.Context, q *db.Queries, row db.PutSecretParams) error {
	if others, err := q.CountOtherSecrets(ctx, row.Tenant, row.Name); err != nil {
		return err
	} else if others >= maxSecrets {
		return fault.New(connect.CodeResourceExhausted, "a tenant has at most %d secrets; delete one first", maxSecrets)
	}
	rivals, err := q.ListSecretsOfScopes(ctx, row.Tenant, []string{row.Scope})
	for _, rival := range rivals {
		if host, shared := sharedHost(row.Hosts, rival.Hosts); shared && rival.Name != row.Name {
			return fault.New(connect.CodeAlreadyExists,
				"secret %s already has scope %s for %s; put that name to rotate it, or choose another scope", rival.Name, row.Scope, host)
		}
	}
	return err
}

// swapVersions takes the new version off the list of discards, and puts the old one on it.
func swapVersions(ctx context.Context, q *db.Queries, row db.PutSecretParams) error {
	if adopted, err := q.AdoptDiscard(ctx, row.Version); err != nil {
		return err
	} else if adopted == 0 {
		return fault.Unavailable("storing secret %s took too long; try again", row.Name)
	}
	old, err := q.GetSecret(ctx, row.Tenant, row.Name)
	if store.NoRow(err) {
		return nil
	} else if err != nil {
		return err
	}
	return discard(ctx, q, old)
}

// Delete removes a secret. It needs no store: the value is erased once there is one.
func (s *Service) Delete(ctx context.Context, p *auth.Principal, name string) error {
	if !secretName.MatchString(name) {
		return fault.NotFound("secret", name)
	}
	return s.change(ctx, p.Tenant.Name, func(q *db.Queries) error {
		old, err := q.DeleteSecret(ctx, p.Tenant.Name, name)
		if store.NoRow(err) {
			return fault.NotFound("secret", name)
		} else if err != nil {
			return err
		}
		if err := discard(ctx, q, old); err != nil {
			return err
		}
		return announce(ctx, q, "secret.deleted", p, old)
	})
}

// change commits do while it holds the tenant's lock, and then tells the tenant's live sandboxes.
func (s *Service) change(ctx context.Context, tenant string, do func(*db.Queries) error) error {
	err := s.DB.Tx(ctx, func(q *db.Queries) error {
		if _, err := q.LockTenant(ctx, tenant); store.NoRow(err) {
			return fault.NotFound("tenant", tenant)
		} else if err != nil {
			return err
		}
		return do(q)
	})
	s.Events.Nudge()
	if err != nil || s.Changed == nil {
		return err
	}
	if err := s.Changed(ctx, tenant); err != nil {
		slog.Warn("a change of secrets did not reach every host", "tenant", tenant, "error", err)
		reason := "the API's log says why"
		if shown, ok := errors.AsType[*connect.Error](err); ok {
			reason = shown.Message()
		}
		return fault.Unavailable("the change is stored, but some live sandboxes may keep the old secret for a minute: %s", reason)
	}
	return nil
}

func announce(ctx context.Context, q *db.Queries, what string, p *auth.Principal, secret db.Secret) error {
	return q.InsertEvent(ctx, events.Encode(&v1.Event{Type: what, Tenant: secret.Tenant, KeyId: p.KeyID, Details: map[string]string{
		"secret": secret.Name, "version": secret.Version, "kind": secret.Kind,
		"scope": secret.Scope, "risk": secret.Risk, "hosts": strings.Join(secret.Hosts, ","),
	}}))
}
