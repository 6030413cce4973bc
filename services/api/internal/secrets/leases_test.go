package secrets_test

import (
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/vault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

// leasing is a fixture whose credentials are the names of roles that Vault makes in PostgreSQL.
type leasing struct {
	fixture
	server *vaulttest.Server
	crash  func()
}

func TestVaultLeases(t *testing.T) {
	database, server := storetest.NewDatabase(t), vaulttest.Start(t)
	server.Write(t, "sys/mounts/database", map[string]any{"type": "database"})
	server.Write(t, "database/config/test", map[string]any{
		"plugin_name": "postgresql-database-plugin", "connection_url": database.SuperuserURL, "allowed_roles": "*",
	})
	for name, test := range map[string]func(leasing){
		"each sandbox has one lease, which ends with it":  leasing.followsSandboxes,
		"a lease is renewed past its TTL":                 leasing.renews,
		"another replica revokes after a crash":           leasing.revokesAfterACrash,
		"a lease is replaced before its login ends":       leasing.outlivesALogin,
		"a lease that is lost or rejected is replaced":    leasing.replacesBadLeases,
		"a lease ends with its secret":                    leasing.followsSecrets,
		"unusable credentials are revoked, and then rare": leasing.boundsFailures,
		"another tenant's path is refused":                leasing.confines,
	} {
		t.Run(name, func(t *testing.T) { test(leasing{fixture: newFixture(t, database), server: server}.replica("1h")) })
	}
}

// replica starts another API's service, with a login of its own.
func (l leasing) replica(tokenTTL string) leasing {
	role := l.server.NewRole(l.T, map[string]any{"token_period": tokenTTL})
	outside, err := vault.New(vault.Config{
		Mount: secrets.Layer, Service: "the API",
		Address: l.server.Address, Roots: l.server.Roots, LeasePaths: []string{"database/creds/{tenant}_"},
		RoleID: secretstore.NewValue(role.ID), SecretID: secretstore.NewValue(role.SecretID),
	})
	l.must(err)
	l.Service = &secrets.Service{DB: l.DB, Events: &events.Log{}, Values: outside, Issuer: outside}
	l.crash = l.start(outside.Run, l.RenewLeases, l.RevokeLeases)
	return l
}

func (l leasing) request(field string) *v1.PutSecretRequest {
	req := request("", "db.example")
	req.Vault = &v1.VaultLease{Path: "database/creds/" + l.tenant + "_reports", Field: field}
	return req
}

func (l leasing) putLeased(ttl, field string) {
	l.Helper()
	l.server.Write(l.T, "database/roles/"+l.tenant+"_reports", map[string]any{
		"db_name": "test", "default_ttl": ttl, "creation_statements": `CREATE ROLE "{{name}}" LOGIN PASSWORD '{{password}}'`,
	})
	l.put(l.request(field))
}

func (l leasing) newSandbox() string {
	id := ids.Sandbox.New()
	l.database.Exec(l.T, `INSERT INTO sandboxes (tenant, id, task_id, owner_key_id, host_id, host_address, trust, isolation, template,
		milli_cpus, memory_mib, disk_mib, max_processes, single_run, created_at, expires_at)
		VALUES ($1, $2, '', '', 'host-1', '', '', '', '', 0, 0, 0, 0, false, now(), now() + interval '1 hour')`, l.tenant, id)
	return id
}

func (l leasing) end(sandboxID string) {
	l.database.Exec(l.T, "UPDATE sandboxes SET ended_at = now() WHERE id = $1", sandboxID)
}

func (l leasing) works(credential string) bool {
	return l.database.Count(l.T, "pg_roles WHERE rolname = $1", credential) == 1
}

func (l leasing) awaitRevoked(credential string) {
	l.Helper()
	l.await(credential+" works", func() any { return l.works(credential) }, false)
}

func (l leasing) leasesInVault() any {
	return len(l.server.Keys(l.T, "sys/leases/lookup/"+l.request("").Vault.Path))
}

func (l leasing) followsSandboxes() {
	l.putLeased("1h", "username")
	first, second := l.newSandbox(), l.newSandbox()
	l.equal("credentials of one sandbox, from two replicas", len(leaseAtOnce(first, l.fixture, l.replica("1h").fixture)), 1)
	ours, theirs := l.lease(first, false).Value, l.lease(second, false).Value
	l.await("leases", l.leasesInVault, 2)
	l.equal("they differ and work", ours != theirs && l.works(ours) && l.works(theirs), true)

	l.end(first)
	l.awaitRevoked(ours)
	l.await("rows", func() any { return l.rows("secret_leases") }, 1)
	l.equal("the other works", l.works(theirs), true)
	l.equal("stored credentials", len(l.server.Keys(l.T, "sandbox/metadata/"+l.tenant+"/tickets")), 1)
}

func (l leasing) renews() {
	l.crash()
	l = l.replica("8s")
	l.putLeased("8s", "username")
	sandbox := l.newSandbox()
	first := l.lease(sandbox, false).Value
	time.Sleep(10 * time.Second)
	l.equal("it works", l.works(first), true)
	l.equal("credential", l.lease(sandbox, false).Value, first)
}

func (l leasing) revokesAfterACrash() {
	l.putLeased("1h", "username")
	ended, live := l.newSandbox(), l.newSandbox()
	orphan, kept := l.lease(ended, false).Value, l.lease(live, false).Value
	l.crash()
	l.end(ended)
	l.equal("it works while no API runs", l.works(orphan), true)
	l = l.replica("1h")
	l.awaitRevoked(orphan)
	l.equal("the live sandbox's credential", l.lease(live, false).Value, kept)
}

func (l leasing) outlivesALogin() {
	doomed := l.replica("6s")
	l.putLeased("1h", "username")
	sandbox := l.newSandbox()
	first := doomed.lease(sandbox, false).Value
	doomed.crash()
	l.await("it is replaced", func() any {
		credential := l.lease(sandbox, false)
		if credential.Value == first {
			time.Sleep(credential.GoodFor.AsDuration())
		}
		l.equal("it works for as long as it was said to", l.works(credential.Value), true)
		return credential.Value != first
	}, true)
	l.awaitRevoked(first)
}

func (l leasing) replacesBadLeases() {
	l.putLeased("1h", "username")
	sandbox := l.newSandbox()
	first := l.lease(sandbox, false).Value
	l.equal("after a rejection of a new lease", l.lease(sandbox, true).Value, first)
	l.database.Exec(l.T, "UPDATE secret_leases SET created_at = now() - interval '11 seconds' WHERE tenant = $1", l.tenant)
	second := l.lease(sandbox, true).Value
	l.awaitRevoked(first)
	l.equal("its successor works", l.works(second), true)

	l.server.Write(l.T, "sys/leases/revoke-prefix/"+l.request("").Vault.Path, nil)
	l.database.Exec(l.T, "UPDATE secret_leases SET renew_at = now() WHERE tenant = $1", l.tenant)
	l.awaitRevoked(second)
	l.await("a working credential", func() any { return l.works(l.lease(sandbox, false).Value) }, true)
}

func (l leasing) followsSecrets() {
	l.putLeased("1h", "username")
	sandbox := l.newSandbox()
	first := l.lease(sandbox, false).Value
	l.putLeased("1h", "username")
	second := l.lease(sandbox, false).Value
	l.awaitRevoked(first)
	l.equal("its successor works", l.works(second), true)
	l.must(l.Delete(l.Context(), l.admin, "tickets"))
	l.awaitRevoked(second)
}

func (l leasing) boundsFailures() {
	l.putLeased("1h", "token")
	sandbox := l.newSandbox()
	for range 8 {
		stack.Refused(l.T, l.tryLease(sandbox, false), connect.CodeUnavailable, "no field token")
	}
	stack.Refused(l.T, l.tryLease(sandbox, false), connect.CodeUnavailable, "in a minute")
	l.equal("leases", l.leasesInVault(), 0)
	l.database.Exec(l.T, "UPDATE secret_leases SET created_at = now() - interval '61 seconds' WHERE tenant = $1", l.tenant)
	l.await("rows", func() any { return l.rows("secret_leases") }, 0)
}

func (l leasing) confines() {
	req := l.request("username")
	req.Vault.Path = "database/creds/" + l.tenant + "-2_reports"
	stack.Refused(l.T, l.tryPut(req), connect.CodePermissionDenied, "database/creds/"+l.tenant+"_")
	stack.Refused(l.T, newFixture(l.T, l.database).tryPut(req), connect.CodeFailedPrecondition, "--vault-address")
}
