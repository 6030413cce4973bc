// Package e2b tests the adapter for E2B's clients: with the published ones, and over plain HTTP.
package e2b

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) {
	// The tenant `default` finds this server under two names.
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "reached") }))
	address := origin.Listener.Addr().String()
	stack.Main(m, "--egress-route=shop.example:80="+address, "--egress-route=bank.example:80="+address)
}

// newTenant makes a tenant whose sandboxes are `process` ones by default, and whose ceiling is empty.
func newTenant(t *testing.T, s *stack.Stack) *stack.Tenant {
	t.Helper()
	tenant := s.NewTenant(t)
	update(t, s.Client, tenant.Name, &gloveboxv1.TenantSettings{DefaultIsolation: new("process")})
	return tenant
}

func update(t *testing.T, client *glovebox.Client, tenant string, settings *gloveboxv1.TenantSettings) {
	t.Helper()
	_, err := client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{Name: tenant, Settings: settings})
	stack.Check(t, err)
}

// e2bKey returns a key as E2B's clients want it.
func e2bKey(key string) string { return "e2b_" + strings.TrimPrefix(key, "gbx_") }
