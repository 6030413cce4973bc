package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	// tenantPool is how many tenants can have a route, since routes are fixed when an instance starts.
	tenantPool = 300
	// ceiling allows no host that lacks a route, so nothing else is dialed.
	ceiling = `egress:
  allow:
    - {host: ` + upstreamHost + `, scopes: ["*"], accepts: ["*"]}
`
)

// scene is what surrounds one instance: each tenant's upstream, the identity provider, and a server by which specs reach both.
type scene struct {
	provider  *oidctest.Provider
	upstreams map[string]*upstream // by tenant
	server    *httptest.Server
	dir       string

	instance atomic.Pointer[stack.Stack]
	taken    atomic.Int32
}

func tenantName(number int) string {
	if number == 1 {
		return "acme"
	}
	return fmt.Sprint("acme-", number)
}

func newScene() (*scene, error) {
	s := &scene{upstreams: map[string]*upstream{}}
	certificate, err := selfsigned.Make(upstreamHost)
	if err != nil {
		return nil, err
	}
	if s.provider, err = oidctest.New(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "glovebox-console-"); err != nil {
		return nil, err
	}
	for number := 1; number <= tenantPool; number++ {
		s.upstreams[tenantName(number)] = newUpstream(certificate)
	}
	s.server = httptest.NewServer(s.routes())
	if err := errors.Join(os.Chmod(s.dir, 0o755), os.WriteFile(s.authority(), certificate.PEM, 0o644)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *scene) close() {
	s.server.Close()
	s.provider.Close()
	for _, upstream := range s.upstreams {
		upstream.server.Close()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *scene) authority() string { return filepath.Join(s.dir, "ca.pem") }

// flags are for `glovebox up`.
func (s *scene) flags() []string {
	flags := append(s.provider.Flags(), "--egress-ca="+s.authority())
	for tenant, upstream := range s.upstreams {
		flags = append(flags, fmt.Sprintf("--egress-route=%s:443=%s@%s", upstreamHost, upstream.server.Listener.Addr(), tenant))
	}
	return flags
}

// env is what the specs are told.
func (s *scene) env() []string {
	instance := s.instance.Load()
	return []string{
		"GLOVEBOX_URL=" + instance.URL, "GLOVEBOX_TOOLS_URL=" + instance.ToolsURL, "GLOVEBOX_KEY=" + instance.Key, "GLOVEBOX_DATA=" + instance.Data,
		"GLOVEBOX_TEST_PROGRAM=" + instance.Bin, "GLOVEBOX_TEST_SCENE=" + s.server.URL, "GLOVEBOX_TEST_ISSUER=" + s.provider.Issuer,
	}
}

// sharedScene starts the shared instance if need be.
func sharedScene(t *testing.T) *scene {
	t.Helper()
	shared.instance.Store(stack.Shared(t))
	return shared
}

// ownScene is for a test that stops or configures its instance. flags go to `glovebox up`.
func ownScene(t *testing.T, flags ...string) (*scene, *stack.Stack) {
	t.Helper()
	s, err := newScene()
	stack.Check(t, err)
	t.Cleanup(s.close)
	s.instance.Store(stack.Start(t, append(s.flags(), flags...)...))
	return s, s.instance.Load()
}

// createTenant makes the pool's next tenant.
func (s *scene) createTenant(ctx context.Context) (string, error) {
	name := tenantName(int(s.taken.Add(1)))
	if s.upstreams[name] == nil {
		return "", fmt.Errorf("all %d tenants with a route are used: start the instance anew, or raise tenantPool", tenantPool)
	}
	_, err := s.instance.Load().Client.CreateTenant(ctx, &v1.CreateTenantRequest{Name: name, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), DefaultIsolation: new("process"), Ceiling: new(ceiling),
	}})
	return name, err
}

// newTenant is for a Go test that seeds. Its specs get the tenant if play is given [within].
func (s *scene) newTenant(t *testing.T) *stack.Tenant {
	t.Helper()
	instance := s.instance.Load()
	name, err := s.createTenant(t.Context())
	stack.Check(t, err)
	key, err := instance.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: name, Role: "admin", Owner: "admin@corp.example"})
	stack.Check(t, err)
	return &stack.Tenant{Client: instance.ClientFor(t, key.GetKey()), Tools: instance.ToolsFor(t, key.GetKey()), Name: name, Key: key.GetKey()}
}

// within is the variable that gives every test of a spec this tenant, in place of a fresh one.
func within(tenant *stack.Tenant) string { return "GLOVEBOX_TEST_TENANT=" + tenant.Name }

func (s *scene) routes() http.Handler {
	routes := http.NewServeMux()
	handle := func(pattern string, answer func(*http.Request) (any, error)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			reply, err := answer(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	handle("POST /tenants", func(r *http.Request) (any, error) { return s.createTenant(r.Context()) })
	handle("GET /tenants/{name}/arrivals", func(r *http.Request) (any, error) {
		if upstream := s.upstreams[r.PathValue("name")]; upstream != nil {
			return upstream.arrived(), nil
		}
		return nil, errors.New("that tenant has no upstream")
	})
	handle("POST /accounts", func(r *http.Request) (any, error) {
		var account oidctest.Account
		if err := json.NewDecoder(r.Body).Decode(&account); err != nil {
			return nil, err
		}
		s.provider.Put(account)
		return account, nil
	})
	return routes
}
