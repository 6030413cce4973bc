package calls

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	shopHost, otherHost = "api.shop.example", "other.example"
	shop, other         = "https://" + shopHost, "https://" + otherHost
	// charging is a policy under which each write to the shop stops at the gate.
	charging = "egress: {allow: [{host: " + shopHost + ", token_scope: shop}]}\n"
)

// origin notes what reaches it.
type origin struct {
	*httptest.Server
	mu       sync.Mutex
	arrivals []string
}

func newOrigin(t *testing.T, certificate selfsigned.Certificate) *origin {
	o := new(origin)
	o.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.arrivals = append(o.arrivals, r.Method+" "+r.Host+r.URL.Path)
		_, _ = io.WriteString(w, "arrived")
	}))
	o.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	o.Config.ErrorLog = log.New(io.Discard, "", 0)
	o.StartTLS()
	t.Cleanup(o.Close)
	return o
}

func (o *origin) arrived() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.Join(o.arrivals, ", ")
}

// world is a tenant with a secret at risk write, and the server that its routes lead to.
type world struct {
	// Client has an admin's key.
	*glovebox.Client
	// agent belongs to another person.
	agent  *caller
	origin *origin
	t      *testing.T
	stack  *stack.Lone
	tenant string
}

func newWorld(t *testing.T, instance *stack.Lone, tenant string, o *origin) *world {
	stack.Must(instance.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: tenant, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), Ceiling: new(`egress: {allow: [{host: "*", scopes: ["*"], accepts: ["*"]}]}`),
	}}))(t)
	w := &world{origin: o, t: t, stack: instance, tenant: tenant}
	w.Client, w.agent = w.key(&v1.CreateKeyRequest{Role: "admin", Owner: "admin"}).plain, w.key(&v1.CreateKeyRequest{Role: "agent", Owner: "developer"})
	w.store("write")
	return w
}

func (w *world) key(request *v1.CreateKeyRequest) *caller {
	w.t.Helper()
	request.Tenant = w.tenant
	key := stack.Must(w.stack.Client.CreateKey(w.t.Context(), request))(w.t)
	return &caller{Client: w.client(key.GetKey(), token), plain: w.client(key.GetKey(), ""), t: w.t, keyID: key.Id, secret: key.GetKey()}
}

func (w *world) role(role string) *caller {
	w.t.Helper()
	return w.key(&v1.CreateKeyRequest{Role: role, Owner: "a-" + role})
}

func (w *world) client(key, delegate string) *glovebox.Client {
	client := stack.Must(glovebox.New(glovebox.Options{URL: w.stack.URL, Key: key, Delegate: delegate}))(w.t)
	w.t.Cleanup(client.Close)
	return client
}

func (w *world) configure(settings *v1.TenantSettings) {
	w.t.Helper()
	stack.Must(w.stack.Client.Tenants.UpdateTenant(w.t.Context(), &v1.UpdateTenantRequest{Name: w.tenant, Settings: settings}))(w.t)
}

func (w *world) store(risk string) {
	w.t.Helper()
	stack.Must(w.Secrets.PutSecret(w.t.Context(), &v1.PutSecretRequest{Name: "shop", Hosts: []string{shopHost}, Scope: "shop", Risk: risk, Value: "made-up-secret-value"}))(w.t)
}

func (w *world) putRules(rules string) {
	w.t.Helper()
	stack.Must(w.Rules.PutRules(w.t.Context(), &v1.PutRulesRequest{Rules: rules}))(w.t)
}

func (w *world) approval(id string) *v1.Approval {
	w.t.Helper()
	return stack.Must(w.GetApproval(w.t.Context(), id))(w.t)
}

func (w *world) approve(id string) {
	w.t.Helper()
	stack.Must(w.Approvals.Approve(w.t.Context(), &v1.ApproveRequest{Id: id}))(w.t)
}

// approved has a person approve a call, which then goes ahead.
func (w *world) approved(c *caller, request *v1.BeginCallRequest) *call {
	w.t.Helper()
	waiting := c.begin(request).is("pending")
	w.approve(waiting.ApprovalId)
	return waiting.again().is("go")
}

// pending waits for an approval of a kind.
func (w *world) pending(kind string) (found *v1.Approval) {
	w.t.Helper()
	stack.Eventually(w.t, func() error {
		all := stack.All(w.t, w.ListApprovals(w.t.Context(), glovebox.ApprovalFilter{State: "pending"}))
		if i := slices.IndexFunc(all, func(a *v1.Approval) bool { return a.Kind == kind }); i >= 0 {
			found = all[i]
			return nil
		}
		return fmt.Errorf("no %s is pending", kind)
	})
	return found
}

// logged waits for the entries of a type whose detail has a value, until there are so many.
func (w *world) logged(count int, kind, detail, value string) (found []*v1.Entry) {
	w.t.Helper()
	stack.Eventually(w.t, func() error {
		found = slices.DeleteFunc(stack.All(w.t, w.ListEntries(w.t.Context(), glovebox.EntryFilter{Type: kind})),
			func(e *v1.Entry) bool { return e.Details[detail] != value })
		if len(found) != count {
			return fmt.Errorf("%d entries %s have %s %s, want %d", len(found), kind, detail, value, count)
		}
		return nil
	})
	return found
}

// finished returns the details of a call's one `tool.finished`.
func (w *world) finished(id string) map[string]string {
	w.t.Helper()
	return w.logged(1, "tool.finished", "call", id)[0].Details
}

// sql changes a service's database, in place of waiting for hours.
func (w *world) sql(database, statement string, arguments ...any) {
	w.t.Helper()
	conn := stack.Must(pgx.Connect(w.t.Context(), w.stack.Database(w.t, database)))(w.t)
	defer func() { _ = conn.Close(context.Background()) }()
	stack.Must(conn.Exec(w.t.Context(), statement, arguments...))(w.t)
}
