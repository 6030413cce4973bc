package secrets_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// fixture is one replica's service, and a tenant of its own.
type fixture struct {
	*testing.T
	*secrets.Service
	database storetest.Database
	admin    *auth.Principal
	tenant   string
}

func newFixture(t *testing.T, database storetest.Database) fixture {
	t.Helper()
	values, err := embedded.New(secrets.SealedRows{DB: database.Store}, secretstore.NewValue(embedded.NewKey()))
	f := fixture{T: t, database: database, Service: &secrets.Service{DB: database.Store, Events: &events.Log{}, Values: values}}
	f.must(err)
	tenant, err := database.InsertTenant(t.Context(), db.InsertTenantParams{Name: strings.ToLower(rand.Text()[:10])})
	f.must(err)
	f.admin, f.tenant = &auth.Principal{Role: auth.Admin, Tenant: tenant}, tenant.Name
	return f
}

func (f fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f fixture) equal(what string, got, want any) {
	f.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		f.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// await waits until get returns want.
func (f fixture) await(what string, get func() any, want any) {
	f.Helper()
	stack.Eventually(f.T, func() error {
		if got := get(); got != want {
			return fmt.Errorf("%s: got %v, want %v", what, got, want)
		}
		return nil
	})
}

// start runs loops until stop is called or the test ends.
func (f fixture) start(loops ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.Context())
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	f.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func request(value string, hosts ...string) *v1.PutSecretRequest {
	return &v1.PutSecretRequest{Name: "tickets", Scope: "tickets:read", Value: value, Hosts: hosts}
}

func (f fixture) tryPut(req *v1.PutSecretRequest) error {
	_, err := f.Put(f.Context(), f.admin, req)
	return err
}

func (f fixture) put(req *v1.PutSecretRequest) {
	f.Helper()
	f.must(f.tryPut(req))
}

func (f fixture) tryLease(sandboxID string, rejected bool) error {
	_, err := f.Lease(f.Context(), f.tenant, sandboxID, "tickets", rejected)
	return err
}

func (f fixture) lease(sandboxID string, rejected bool) *egressv1.Credential {
	f.Helper()
	credential, err := f.Lease(f.Context(), f.tenant, sandboxID, "tickets", rejected)
	f.must(err)
	return credential
}

// leaseAtOnce returns the distinct values that several callers got.
func leaseAtOnce(sandboxID string, replicas ...fixture) map[string]bool {
	var mu sync.Mutex
	var callers sync.WaitGroup
	values := map[string]bool{}
	for i := range 8 {
		callers.Go(func() {
			f := replicas[i%len(replicas)]
			credential, err := f.Lease(f.Context(), f.tenant, sandboxID, "tickets", false)
			if err != nil {
				f.Error(err)
			}
			mu.Lock()
			defer mu.Unlock()
			values[credential.GetValue()] = true
		})
	}
	callers.Wait()
	return values
}

func (f fixture) bindings() []*egressv1.Binding {
	f.Helper()
	bindings, err := f.Bindings(f.Context(), f.tenant, []string{"tickets:read", "unused"})
	f.must(err)
	return bindings
}

func (f fixture) rows(table string) int {
	return f.database.Count(f.T, table+" WHERE tenant = $1", f.tenant)
}
