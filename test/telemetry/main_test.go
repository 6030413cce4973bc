// Package telemetry tests metrics, readiness and traces on a real instance, and deploy/monitoring against them.
// The one host that a policy here allows has a route to loopback, so nothing else is dialed.
package telemetry

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	tenantName = "acme-tenant"
	shopHost   = "api.shop.example"
	shopSecret = "sk-0123456789abcdef0123456789abcdef"
	shopPolicy = "egress: {allow: [{host: " + shopHost + ", token_scope: shop}]}\n"
)

var check = stack.Check

// world is an instance that traces every call, a tenant of it, and the servers around it.
type world struct {
	*stack.Stack
	admin     *stack.Tenant
	metrics   port
	collector *collector

	mu sync.Mutex
	// arrived holds the trace headers of each request to the shop.
	arrived []string
}

func TestAnInstance(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	t.Run("a tool call is one trace", w.toolCallIsOneTrace)
	t.Run("each run in a sandbox has its own connections", w.runsHaveTheirOwnConnections)
	t.Run("an approved run stays in its trace", w.approvedRunStaysInItsTrace)
	t.Run("calls are counted by procedure and code", w.callsAreCounted)
	t.Run("nothing of a tenant is exported", w.nothingOfATenantIsExported)
	t.Run("all that is named is exported", w.allThatIsNamedIsExported)
	t.Run("profiles", w.profiles)
	t.Run("readiness names what is silent", w.readinessNamesWhatIsSilent)
}

func newWorld(t *testing.T) *world {
	w := &world{metrics: newPort(t), collector: newCollector(t)}
	certificate, authority := selfsigned.New(t, shopHost), filepath.Join(t.TempDir(), "ca.pem")
	check(t, os.WriteFile(authority, certificate.PEM, 0o600))
	shop := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.arrived = append(w.arrived, r.Header.Get("Traceparent")+r.Header.Get("Tracestate"))
	}))
	shop.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	shop.StartTLS()
	t.Cleanup(shop.Close)
	w.Stack = stack.Start(t, "--isolations=process", w.metrics.flag(), "--pprof", "--otlp-endpoint="+w.collector.url, "--trace-ratio=1",
		"--egress-ca="+authority, fmt.Sprintf("--egress-route=%s:443=%s@%s", shopHost, shop.Listener.Addr(), tenantName))

	_, err := w.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: tenantName, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), TwoPerson: new(false), Ceiling: new(`egress: {allow: [{host: "*", scopes: ["*"]}]}`),
	}})
	check(t, err)
	key, err := w.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: tenantName, Role: "admin"})
	check(t, err)
	w.admin = &stack.Tenant{Name: tenantName, Key: key.GetKey(), Client: w.ClientFor(t, key.GetKey()), Tools: w.ToolsFor(t, key.GetKey())}
	_, err = w.admin.Secrets.PutSecret(t.Context(), &v1.PutSecretRequest{Name: "shop", Hosts: []string{shopHost}, Scope: "shop", Risk: "billing", Value: shopSecret})
	check(t, err)
	return w
}

// port is a metrics port on a Unix socket.
type port string

func newPort(t *testing.T) port { return port("unix:" + stack.PublicDir(t) + "/metrics.sock") }

func (p port) flag() string { return "--metrics-listen=" + string(p) }

// get returns the status, a space and the body.
func (p port) get(t *testing.T, path string) string {
	t.Helper()
	client := rpc.Client(string(p), nil)
	defer client.CloseIdleConnections()
	return send(t, client, http.MethodGet, rpc.BaseURL+path, "")
}

// send is as get. headers are names and values in turn.
func send(t *testing.T, client *http.Client, method, url, body string, headers ...string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	check(t, err)
	for ; len(headers) > 0; headers = headers[2:] {
		request.Header.Set(headers[0], headers[1])
	}
	response, err := client.Do(request)
	check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	check(t, err)
	return fmt.Sprint(response.StatusCode, " ", strings.TrimSpace(string(reply)))
}

// await waits until what get returns matches each of the patterns.
func await(t *testing.T, get func() string, patterns ...string) {
	t.Helper()
	stack.Eventually(t, func() error {
		got := get()
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)^" + pattern + "$").MatchString(got) {
				return fmt.Errorf("no line is %s in:\n%.30000s", pattern, ourLines(got))
			}
		}
		return nil
	})
}

func ourLines(text string) string {
	return regexp.MustCompile(`(?m)^(#|go_|process_|\w+_bucket).*\n`).ReplaceAllString(text, "")
}

func (p port) await(t *testing.T, path string, patterns ...string) {
	t.Helper()
	await(t, func() string { return p.get(t, path) }, patterns...)
}
