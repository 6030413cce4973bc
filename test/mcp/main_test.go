// Package mcp tests the path of a call, and MCP, against a real instance: with the Go SDK's
// client, the TypeScript SDK's, and MCP's conformance suite. The one host that a pack here names has a route to loopback.
package mcp

import (
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	ticketHost = "api.tickets.example"
	// maxWorlds is how many tenants have a route, which is fixed when an instance starts.
	maxWorlds = 200
)

var check = stack.Check

var shared struct {
	once   sync.Once
	stack  *stack.Stack
	worlds atomic.Int32
	// bySecret has each *world, which the ticket server knows by its credential.
	bySecret sync.Map
}

func TestMain(m *testing.M) {
	code := m.Run()
	if shared.stack != nil {
		if err := shared.stack.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL: the shared instance:", err)
			code = 1
		}
	}
	os.Exit(code)
}

func instance(t *testing.T) *stack.Stack {
	shared.once.Do(func() {
		certificate := selfsigned.New(t, ticketHost)
		listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate.TLS}})
		check(t, err)
		go func() { _ = http.Serve(listener, http.HandlerFunc(serveTickets)) }()
		s, err := stack.New(routes(listener.Addr())...)
		check(t, err)
		authority := filepath.Join(filepath.Dir(s.Data), "ca.pem")
		check(t, os.WriteFile(authority, certificate.PEM, 0o644))
		s.Flags = append(s.Flags, "--egress-ca="+authority)
		if err := s.Launch(); err != nil {
			t.Fatal(err, s.Log(), s.Close())
		}
		shared.stack = s
	})
	if shared.stack == nil {
		t.Fatal("the instance did not start")
	}
	return shared.stack
}

func routes(to net.Addr) (flags []string) {
	for i := range maxWorlds {
		flags = append(flags, fmt.Sprintf("--egress-route=%s:443=%s@world-%d", ticketHost, to, i))
	}
	return flags
}

// world is a tenant with an agent, and its part of the ticket server.
type world struct {
	t     *testing.T
	stack *stack.Stack
	name  string
	// Client and admin have an admin's key.
	*glovebox.Client
	adminKey string
	admin    *glovebox.Tools
	agent    *v1.Key
	secret   string

	mu      sync.Mutex
	tickets []string
	// answer, if set, replaces the ticket server's.
	answer http.HandlerFunc
}

// newWorld approves the named packs. One with a dot is built in, and any other a folder of testdata/packs.
func newWorld(t *testing.T, packs ...string) *world {
	w := &world{t: t, stack: instance(t), name: fmt.Sprint("world-", shared.worlds.Add(1)-1), secret: "sk-" + rand.Text()}
	if shared.worlds.Load() > maxWorlds {
		t.Fatal("raise maxWorlds")
	}
	logged := len(w.stack.Log())
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("meanwhile the instance logged:\n%.8000s", w.stack.Log()[logged:])
		}
	})
	_, err := w.stack.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: w.name, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), Ceiling: new(`egress: {allow: [{host: ` + ticketHost + `, scopes: ["*"], accepts: ["*"]}]}`),
	}})
	check(t, err)
	w.adminKey, w.agent = w.key("admin", "*").GetKey(), w.key("agent")
	w.Client, w.admin = w.stack.ClientFor(t, w.adminKey), w.stack.ToolsFor(t, w.adminKey)
	shared.bySecret.Store("Bearer "+w.secret, w)
	w.store("write")
	for _, name := range packs {
		if !strings.Contains(name, ".") {
			name = w.add("packs/" + name)
		}
		stack.ApprovePack(t, w.admin, name, nil)
	}
	return w
}

// key makes one whose owner is its role, as the two-person rule needs.
func (w *world) key(role string, cleared ...string) *v1.Key {
	key, err := w.stack.Client.CreateKey(w.t.Context(), &v1.CreateKeyRequest{Tenant: w.name, Role: role, Owner: role, Cleared: cleared})
	check(w.t, err)
	return key
}

func (w *world) store(risk string) {
	_, err := w.admin.Connectors.PutCredential(w.t.Context(), &toolsv1.PutCredentialRequest{Name: "tickets", Value: w.secret, Hosts: []string{ticketHost}, Risk: risk})
	check(w.t, err)
}

// add adds a folder of testdata, and returns its pack's name.
func (w *world) add(folder string) string {
	files, err := pack.ReadFolder(os.DirFS("testdata"), folder)
	check(w.t, err)
	added, err := w.admin.AddPack(w.t.Context(), files)
	check(w.t, err)
	return added.Name
}

// serveTickets numbers each ticket, and is careless enough to repeat the credential.
func serveTickets(reply http.ResponseWriter, r *http.Request) {
	found, known := shared.bySecret.Load(r.Header.Get("Authorization"))
	if !known {
		http.Error(reply, "no such credential", http.StatusUnauthorized)
		return
	}
	w := found.(*world)
	body, _ := io.ReadAll(r.Body)
	w.mu.Lock()
	w.tickets = append(w.tickets, string(body))
	number, answer := len(w.tickets), w.answer
	w.mu.Unlock()
	if answer != nil {
		answer(reply, r)
	}
	reply.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(reply, `{"id": %d, "by": %q}`, number, r.Header.Get("Authorization"))
}

// beforeAnswering has the ticket server do something between taking a ticket and saying so.
func (w *world) beforeAnswering(do http.HandlerFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answer = do
}

// filed joins the bodies of all that has reached the ticket server with this world's credential.
func (w *world) filed() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return strings.Join(w.tickets, " ")
}

func (w *world) permitAll() {
	_, err := w.Rules.PutRules(w.t.Context(), &v1.PutRulesRequest{Rules: `permit: [{name: all, kind: call, risks: [write, pii], accepts: ["*"]}]`})
	check(w.t, err)
}

// pending waits for the one approval that is.
func (w *world) pending() (id string) {
	w.t.Helper()
	stack.Eventually(w.t, func() error {
		found := stack.All(w.t, w.ListApprovals(w.t.Context(), glovebox.ApprovalFilter{State: "pending"}))
		if len(found) != 1 {
			return fmt.Errorf("%d approvals are pending", len(found))
		}
		id = found[0].Id
		return nil
	})
	return id
}

func (w *world) approve(id string) {
	w.t.Helper()
	_, err := w.stack.ClientFor(w.t, w.key("approver").GetKey()).Approvals.Approve(w.t.Context(), &v1.ApproveRequest{Id: id})
	check(w.t, err)
}

// awaitOutcomes waits until the audit log has the end of just these calls, each as "PACK OUTCOME", in any order.
func (w *world) awaitOutcomes(want ...string) {
	w.t.Helper()
	slices.Sort(want)
	stack.Eventually(w.t, func() error {
		var got []string
		for _, entry := range stack.All(w.t, w.ListEntries(w.t.Context(), glovebox.EntryFilter{Type: "tool.finished"})) {
			got = append(got, entry.Details["pack"]+" "+entry.Details["outcome"])
		}
		if slices.Sort(got); len(got) < len(want) {
			return fmt.Errorf("the audit log has %q, want %q", got, want)
		}
		stack.Equal(w.t, "calls in the audit log", strings.Join(got, ", "), strings.Join(want, ", "))
		return nil
	})
}

// awaitRun waits until the tenant's newest run is in a state, and returns it.
func (w *world) awaitRun(state string) (run *glovebox.Run) {
	w.t.Helper()
	stack.Eventually(w.t, func() error {
		runs := stack.All(w.t, w.ListRuns(w.t.Context(), glovebox.RunFilter{}))
		if len(runs) == 0 || runs[0].State != state {
			return errors.New("no run is " + state)
		}
		run = runs[0]
		return nil
	})
	return run
}
