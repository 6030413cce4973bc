package tools

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func connectorPut(name string) *toolsv1.PutCredentialRequest {
	return &toolsv1.PutCredentialRequest{Name: name, Value: "tools-" + rand.Text(), Hosts: []string{"api.tickets.example"}}
}

// superuserOf opens one of an instance's databases, as only root can.
func superuserOf(t *testing.T, s *stack.Stack, database string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), "postgres://cluster_owner@/"+database+"?sslmode=disable&host="+s.RunPath("db"))
	stack.Check(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// keeps waits until one of the tool layer's tables has that many rows of the tenant.
func (r registrar) keeps(table string, want int) {
	r.t.Helper()
	conn := superuserOf(r.t, r.stack, "tools")
	stack.Eventually(r.t, func() error {
		var got int
		if err := conn.QueryRow(r.t.Context(), "SELECT count(*) FROM "+table+" WHERE tenant = $1", r.Name).Scan(&got); err != nil || got == want {
			return err
		}
		return fmt.Errorf("%s has %d rows, want %d", table, got, want)
	})
}

func TestAConnectorCredentialIsStoredReplacedAndErased(t *testing.T) {
	r := newRegistrar(t)
	first, second := connectorPut("tickets"), connectorPut("tickets")
	stored, err := r.Tools.Connectors.PutCredential(t.Context(), first)
	stack.Check(t, err)
	if got := fmt.Sprint(stored.Layer, stored.Hosts, stored.Scope, " ", stored.Risk, " ", stored.Header); got != "tools[api.tickets.example]tickets write Authorization: Bearer {}" {
		t.Errorf("the defaults are %s", got)
	}
	second.Hosts, second.Header, second.Risk = []string{"*.Bücher.example.", "*.xn--bcher-kva.example"}, "x-key: {}", "read"
	replaced, err := r.Tools.Connectors.PutCredential(t.Context(), second)
	stack.Check(t, err)
	if fmt.Sprint(replaced.Hosts, replaced.Header) != "[*.xn--bcher-kva.example]X-Key: {}" || replaced.Version == stored.Version {
		t.Errorf("it was replaced by %v", replaced)
	}
	_, err = r.stack.NewTenant(t).Tools.Connectors.GetCredential(t.Context(), &toolsv1.GetCredentialRequest{Name: "tickets"})
	stack.Refused(t, err, connect.CodeNotFound)
	shown := r.send(http.MethodGet, r.stack.ToolsURL+"/v1/secrets", r.Key, "")
	stack.Contains(t, shown, replaced.Version)

	for _, want := range []string{"200 ", "404 "} {
		stack.Contains(t, r.send(http.MethodDelete, r.stack.ToolsURL+"/v1/secrets/tickets", r.Key, ""), want)
	}
	r.keeps("credential_values", 0)
	entries := r.logged("connector", 3)
	if last := entries[2]; last.Type != "connector.deleted" || last.Details["version"] != replaced.Version || last.Details["hosts"] != replaced.Hosts[0] {
		t.Errorf("the last entry is %v", last)
	}
	if all := fmt.Sprint(stored, replaced, shown, entries, r.stack.Log()); strings.Contains(all, first.Value) || strings.Contains(all, second.Value) {
		t.Error("a reply or a log has a value")
	}
}

func TestABadConnectorCredentialIsRefusedWithoutItsValue(t *testing.T) {
	r := newRegistrar(t)
	value := "tools-" + rand.Text()
	for body, says := range map[string]string{
		`"value": "short", "hosts": ["a.example"]`:            "shorter than 8 bytes",
		`"value": "VALUE\nX-More: 1", "hosts": ["a.example"]`: "line break",
		`"value": "VALUE"`: "hosts",
		`"value": "VALUE", "hosts": ["https://me:VALUE@a.example"]`:            "host 1 is not a name",
		`"value": "VALUE", "hosts": ["*"]`:                                     "host 1 is not a name",
		`"value": "VALUE", "hosts": ["a.example"], "header": "X-Key: VALUE"`:   "{} once",
		`"value": "VALUE", "hosts": ["a.example"], "header": "Host: {}"`:       "cannot carry a secret",
		`"value": "VALUE", "hosts": ["a.example"], "risk": "none"`:             "risk",
		`"value": "VALUE", "hosts": ["a.example"], "scope": "tickets and all"`: "scope",
		`"value": VALUE`: "malformed",
	} {
		got := r.send(http.MethodPut, r.stack.ToolsURL+"/v1/secrets/tickets", r.Key, "{"+strings.ReplaceAll(body, "VALUE", value)+"}")
		if stack.Contains(t, got, "400 ", says); strings.Contains(got, value) {
			t.Errorf("the value is in %s", got)
		}
	}
	r.keeps("credential_values", 0)
}

func TestDeletingATenantErasesItsPacksAndCredentials(t *testing.T) {
	r := newRegistrar(t)
	r.add("mirror.one", "{}")
	_, err := r.Tools.Connectors.PutCredential(t.Context(), connectorPut("tickets"))
	stack.Check(t, err)
	forget := func(client *glovebox.Tools) error {
		_, err := client.Packs.ForgetTenant(t.Context(), &toolsv1.ForgetTenantRequest{Name: r.Name})
		return err
	}
	stack.Refused(t, forget(r.stack.Tools), connect.CodeFailedPrecondition, "exists")
	// To another tenant's admin, this one does not exist.
	stack.Refused(t, forget(r.stack.NewTenant(t).Tools), connect.CodePermissionDenied, "operator")
	r.keeps("credential_values", 1)
	r.keeps("packs", 1)

	if result := r.stack.CLI(t, "tenant", "delete", r.Name); result.Code != 0 || result.Stderr != "" {
		t.Fatalf("%+v", result)
	}
	stack.Check(t, forget(r.stack.Tools)) // The tool layer would also get there by itself.
	for _, table := range []string{"packs", "credentials", "credential_values"} {
		r.keeps(table, 0)
	}
	// The tool layer knows a tenant by its name alone.
	_, err = r.stack.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: r.Name})
	stack.Refused(t, err, connect.CodeAlreadyExists)
}
