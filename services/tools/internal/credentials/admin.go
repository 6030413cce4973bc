package credentials

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/page"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

const (
	maxCredentials = 1000

	versionID ids.Kind = "ver_"
)

var scopeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:/-]{0,127}$`)

// ValidScope reports whether a secret of either layer could have that scope.
func ValidScope(scope string) bool { return scopeName.MatchString(scope) }

// NormalHosts returns the hosts of a request in normal form, each once. No error quotes one, since a value is easily pasted there.
func NormalHosts(field string, patterns []string) (hosts []string, err error) {
	for i, pattern := range patterns {
		host, err := hostname.Normal(strings.TrimSpace(pattern))
		if err != nil {
			return nil, fault.Invalid(field, "host %d is not a name such as api.example or *.example; write no scheme, port, path or IP address", i+1)
		}
		if !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts, nil
}

// rowOf checks a put and returns its row, less the store.
func rowOf(tenant string, req *toolsv1.PutCredentialRequest) (row db.PutCredentialParams, err error) {
	row = db.PutCredentialParams{Tenant: tenant, Name: req.Name, Version: versionID.New(), Scope: cmp.Or(req.Scope, req.Name), Risk: cmp.Or(req.Risk, "write")}
	if !ValidScope(row.Scope) {
		return row, fault.Invalid("scope", "write letters, digits and any of _.:/- such as tickets:write")
	}
	if row.Hosts, err = NormalHosts("hosts", req.Hosts); err != nil {
		return row, err
	}
	if flaw := secretstore.NewValue(req.Value).Flaw(); flaw != "" {
		return row, fault.Invalid("value", "it %s", flaw)
	}
	name, value, err := secretstore.SplitHeader(req.Header)
	if err != nil {
		return row, fault.Invalid("header", "%s", err)
	}
	row.Header = name + ": " + value
	return row, nil
}

// Put stores a credential, or replaces the one of that name.
func (s *Service) Put(ctx context.Context, admin *call.Caller, req *toolsv1.PutCredentialRequest) (stored db.Credential, err error) {
	row, err := rowOf(admin.Tenant, req)
	if err != nil {
		return stored, err
	}
	if s.Values == nil {
		return stored, fault.Precondition("%s", errNoStore)
	}
	row.Store = s.Values.Name()
	// This spares the store a value that will be refused. The check that counts is under the lock.
	if err := checkRoom(ctx, s.DB.Queries, row); err != nil {
		return stored, err
	}
	if err := s.write(ctx, row, secretstore.NewValue(req.Value)); err != nil {
		return stored, fault.Unavailable("secret %s was not stored: %s", row.Name, reason(err))
	}
	err = s.DB.Change(ctx, row.Tenant, func(q *db.Queries) error {
		if err := checkRoom(ctx, q, row); err != nil {
			return err
		}
		if adopted, err := q.AdoptVersion(ctx, row.Version); err != nil {
			return err
		} else if adopted == 0 {
			return fault.Unavailable("storing secret %s took too long; try again", row.Name)
		}
		if err := q.DiscardCredential(ctx, row.Tenant, row.Name); err != nil {
			return err
		}
		if stored, err = q.PutCredential(ctx, row); err != nil {
			return err
		}
		return record(ctx, admin, "connector.stored", stored)
	})
	return stored, err
}

// write lists the version as a discard first, so that a crash leaves nothing for good.
func (s *Service) write(ctx context.Context, row db.PutCredentialParams, value secretstore.Value) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := s.DB.OfferVersion(ctx, db.OfferVersionParams{Version: row.Version, Tenant: row.Tenant, Name: row.Name, Store: row.Store}); err != nil {
		return err
	}
	return s.Values.Put(ctx, secretstore.Ref{Tenant: row.Tenant, Name: row.Name, Version: row.Version}, value)
}

func checkRoom(ctx context.Context, q *db.Queries, row db.PutCredentialParams) error {
	others, err := q.CountOtherCredentials(ctx, row.Tenant, row.Name)
	if err == nil && others >= maxCredentials {
		return fault.New(connect.CodeResourceExhausted, "a tenant has at most %d connector credentials; delete one first", maxCredentials)
	}
	return err
}

// Delete removes a credential. It needs no store: the value is erased once there is one.
func (s *Service) Delete(ctx context.Context, admin *call.Caller, name string) error {
	return s.DB.Change(ctx, admin.Tenant, func(q *db.Queries) error {
		old, err := find(ctx, q, admin.Tenant, name)
		if err != nil {
			return err
		}
		if err := q.DiscardCredential(ctx, old.Tenant, name); err != nil {
			return err
		}
		if err := q.DeleteCredential(ctx, old.Tenant, name); err != nil {
			return err
		}
		return record(ctx, admin, "connector.deleted", old)
	})
}

// Forget removes every credential of a tenant that has been deleted.
func (s *Service) Forget(ctx context.Context, tenant string) error {
	return s.DB.Change(ctx, tenant, func(q *db.Queries) error {
		if err := q.DeleteTenantCredentials(ctx, tenant); err != nil {
			return err
		}
		return q.DeleteTenantCredentialValues(ctx, tenant)
	})
}

func record(ctx context.Context, admin *call.Caller, change string, row db.Credential) error {
	return callers.Record(ctx, admin, change, map[string]string{
		"secret": row.Name, "version": row.Version, "scope": row.Scope, "risk": row.Risk, "hosts": strings.Join(row.Hosts, ","),
	})
}

// Get returns one of a tenant's credentials.
func (s *Service) Get(ctx context.Context, tenant, name string) (db.Credential, error) {
	return find(ctx, s.DB.Queries, tenant, name)
}

func find(ctx context.Context, q *db.Queries, tenant, name string) (row db.Credential, err error) {
	if ValidName(name) {
		if row, err = q.GetCredential(ctx, tenant, name); !store.NoRow(err) {
			return row, err
		}
	}
	return row, fault.NotFound("secret", name)
}

// List lists a tenant's credentials by name.
func (s *Service) List(ctx context.Context, tenant string, req page.Request) ([]db.Credential, string, error) {
	return page.List[db.Credential]{
		Valid: ValidName,
		Key:   func(row db.Credential) string { return row.Name },
		Fetch: func(after string, count int32) ([]db.Credential, error) {
			return s.DB.ListCredentials(ctx, tenant, after, count)
		},
	}.Page(req)
}
