// Package gate tests the permission gate from real sandboxes, against servers on loopback.
// Every host that a policy here allows has a route, so nothing else is dialed.
package gate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	shop     = "https://api.shop.example"
	shopRule = "{host: api.shop.example, token_scope: shop}"
	// charging is a policy under which each write to the shop stops at the gate.
	charging  = "egress: {allow: [" + shopRule + "]}\n"
	permitAll = "permit: [{name: all, scope: shop}]"
	// secret is what egress adds for the scope.
	secret = "sk-0123456789abcdef0123456789abcdef"
)

var check = stack.Check

// world is a tenant with a billing secret, and the server that its routes lead to.
type world struct {
	*origin
	// Client has an admin's key, and runner one of another owner.
	*glovebox.Client
	runner *glovebox.Client
	t      *testing.T
	stack  *stack.Stack
	tenant string
}

// routes returns the flags that lead a tenant's connections to an origin.
func routes(tenant string, o *origin) (flags []string) {
	for _, from := range []string{"api.shop.example:443", "other.example:443"} {
		flags = append(flags, fmt.Sprintf("--egress-route=%s=%s@%s", from, o.listener.Addr(), tenant))
	}
	return flags
}

// newCertificate returns one for the origins, and the flag that has egress trust it.
func newCertificate(t *testing.T) (selfsigned.Certificate, string) {
	certificate, file := selfsigned.New(t, "api.shop.example", "other.example"), filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(file, certificate.PEM, 0o600))
	return certificate, "--egress-ca=" + file
}

// inOneInstance runs each case in a world of its own. Routes are fixed when an instance starts.
func inOneInstance(t *testing.T, cases map[string]func(*world), flags ...string) {
	certificate, trust := newCertificate(t)
	origins := map[string]*origin{}
	for name := range cases {
		origins[name] = newOrigin(t, certificate)
		flags = append(flags, routes(strings.ReplaceAll(name, " ", "-"), origins[name])...)
	}
	instance := stack.Start(t, append(flags, trust)...)
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run(newWorld(t, instance, strings.ReplaceAll(name, " ", "-"), origins[name]))
		})
	}
}

func newWorld(t *testing.T, instance *stack.Stack, tenant string, o *origin) *world {
	_, err := instance.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: tenant, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), Ceiling: new(`egress: {allow: [{host: "*", scopes: ["*"], accepts: ["*"]}]}`),
	}})
	check(t, err)
	w := &world{origin: o, t: t, stack: instance, tenant: tenant}
	w.Client, w.runner = w.key("admin", "admin"), w.key("runner", "developer")
	w.store("billing")
	return w
}

func (w *world) key(role, owner string) *glovebox.Client {
	key, err := w.stack.Client.CreateKey(w.t.Context(), &v1.CreateKeyRequest{Tenant: w.tenant, Role: role, Owner: owner})
	check(w.t, err)
	return w.stack.ClientFor(w.t, key.GetKey())
}

func (w *world) store(risk string, swapIn ...string) {
	_, err := w.Secrets.PutSecret(w.t.Context(), &v1.PutSecretRequest{Name: "shop", Hosts: []string{"api.shop.example"}, Scope: "shop", Risk: risk, Value: secret, SwapIn: swapIn})
	check(w.t, err)
}

func (w *world) putRules(rules string) {
	w.t.Helper()
	_, err := w.Rules.PutRules(w.t.Context(), &v1.PutRulesRequest{Rules: rules})
	check(w.t, err)
}

func (w *world) approvals(state string) []*v1.Approval {
	w.t.Helper()
	return stack.All(w.t, w.ListApprovals(w.t.Context(), glovebox.ApprovalFilter{State: state}))
}

// pending waits for an approval, which must be the only one, and returns all of it.
func (w *world) pending() *v1.Approval {
	w.t.Helper()
	var found []*v1.Approval
	stack.Eventually(w.t, func() error {
		if found = w.approvals("pending"); len(found) == 0 {
			return errors.New("no approval is pending")
		}
		return nil
	})
	stack.Equal(w.t, "pending approvals", len(found), 1)
	return w.approval(found[0].Id)
}

func (w *world) approval(id string) *v1.Approval {
	w.t.Helper()
	approval, err := w.GetApproval(w.t.Context(), id)
	check(w.t, err)
	return approval
}

func (w *world) approve(id string) {
	w.t.Helper()
	_, err := w.Approvals.Approve(w.t.Context(), &v1.ApproveRequest{Id: id})
	check(w.t, err)
}

// approveAsAnother is for a task in which the admin has acted.
func (w *world) approveAsAnother(id string) {
	w.t.Helper()
	_, err := w.key("approver", "other").Approvals.Approve(w.t.Context(), &v1.ApproveRequest{Id: id})
	check(w.t, err)
}

func (w *world) deny(id, comment string) {
	w.t.Helper()
	_, err := w.Approvals.Deny(w.t.Context(), &v1.DenyRequest{Id: id, Comment: comment})
	check(w.t, err)
}

// awaitOutcome waits until the gate has the outcome, which it may get after the program has.
func (w *world) awaitOutcome(id, outcome string) {
	w.t.Helper()
	stack.Eventually(w.t, func() error {
		if got := w.approval(id).Outcome; got != outcome {
			return fmt.Errorf("the outcome of %s is %q, want %q", id, got, outcome)
		}
		return nil
	})
}
