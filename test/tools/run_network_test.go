package tools

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// routedHosts all lead to a test's own server. No policy here allows another, so nothing else is dialed.
var routedHosts = []string{"git.example", "www.shop.example", "cdn.example", "other.example"}

// routedSite answers 200 to what a test does not handle, and notes all that arrives.
type routedSite struct {
	*http.ServeMux
	mu       sync.Mutex
	arrivals []string
}

func (s *routedSite) answer(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	s.arrivals = append(s.arrivals, strings.TrimSpace(r.Method+" "+r.Host+r.URL.Path+" "+r.Header.Get("Authorization")))
	s.mu.Unlock()
	if _, pattern := s.Handler(r); pattern != "" {
		s.ServeHTTP(w, r)
	}
}

// arrived returns what has arrived since it was last asked.
func (s *routedSite) arrived() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() { s.arrivals = nil }()
	return slices.Clone(s.arrivals)
}

// Routes are fixed when an instance starts, so these cases share one of their own.
func TestPacksWithANetwork(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*desk, *routedSite){
		"code has none":                   codeHasNoNetwork,
		"a pack reaches only its target":  packReachesOnlyItsTarget,
		"git clones and commits":          gitClonesAndCommits,
		"a push needs one approval":       pushNeedsOneApproval,
		"a push ignores the workspace":    pushIgnoresTheWorkspace,
		"a label stops a push":            labelStopsAPush,
		"a cut push has no known outcome": cutPushHasNoKnownOutcome,
	}
	certificate, authority := selfsigned.New(t, routedHosts...), filepath.Join(t.TempDir(), "ca.pem")
	stack.Check(t, os.WriteFile(authority, certificate.PEM, 0o600))
	flags, sites := []string{"--egress-ca=" + authority}, map[string]*routedSite{}
	for name := range cases {
		sites[name] = &routedSite{ServeMux: http.NewServeMux()}
		secure, plain := httptest.NewUnstartedServer(http.HandlerFunc(sites[name].answer)), httptest.NewServer(http.HandlerFunc(sites[name].answer))
		secure.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
		secure.StartTLS()
		t.Cleanup(secure.Close)
		t.Cleanup(plain.Close)
		for _, host := range routedHosts {
			for port, server := range map[int]*httptest.Server{443: secure, 80: plain, 8080: plain} {
				flags = append(flags, fmt.Sprintf("--egress-route=%s:%d=%s@%s", host, port, server.Listener.Addr(), strings.ReplaceAll(name, " ", "-")))
			}
		}
	}
	instance := stack.Start(t, flags...)
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tenant := &stack.Tenant{Name: strings.ReplaceAll(name, " ", "-")}
			_, err := instance.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: tenant.Name, Settings: &v1.TenantSettings{
				MinIsolation: new("process"), TwoPerson: new(false), Ceiling: new(`egress: {allow: [{host: "*", scopes: ["*"], accepts: ["*"]}]}`),
			}})
			stack.Check(t, err)
			key, err := instance.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: tenant.Name, Role: "admin"})
			stack.Check(t, err)
			tenant.Client, tenant.Key, tenant.Tools = instance.ClientFor(t, key.GetKey()), key.GetKey(), instance.ToolsFor(t, key.GetKey())
			run(deskIn(t, instance, tenant, "workspace.open", "shell.run", "python.run"), sites[name])
		})
	}
}

func codeHasNoNetwork(d *desk, site *routedSite) {
	t := d.t
	key := d.admin.NewKey(t, "runner")
	runner := d.stack.ClientFor(t, key.GetKey())
	task, err := runner.CreateTask(t.Context(), &v1.CreateTaskRequest{Policy: "egress: {allow: [{host: www.shop.example}]}"})
	stack.Check(t, err)
	const code = "import urllib.request as r; print(r.urlopen('https://www.shop.example/a').status)"
	plain, err := runner.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}, glovebox.Command{Args: []string{"python3", "-c", code}})
	stack.Check(t, err)
	d.same("a plain run in the task", plain.Stdout, "200\n")
	d.same("its requests", site.arrived(), []string{"GET www.shop.example/a"})

	d.agent, d.task = d.stack.ToolsFor(t, key.GetKey()), task.Id
	for _, place := range []*desk{d, d.open(nil)} {
		got := place.call("python.run", given{"code": code}).has("exit_code", 1, "stdout", "")
		d.same("the call's task", got.TaskId, task.Id)
		stack.Contains(t, got.OutputJson, "403", `"host":"www.shop.example"`)
	}
	d.same("the calls' requests", site.arrived(), []string{})
}

const siteSecret = "tok-0123456789abcdef0123456789abcdef"

func (d *desk) storeSecret(host, risk string) {
	_, err := d.admin.Secrets.PutSecret(d.t.Context(), &v1.PutSecretRequest{Name: "site", Hosts: []string{host}, Scope: "site", Risk: risk, Value: siteSecret})
	stack.Check(d.t, err)
}

func packReachesOnlyItsTarget(d *desk, site *routedSite) {
	try := func(url, tries string) outcome {
		return d.call("probe", given{"url": url, "code": "out['got'] = ' '.join(status(*t.split()) for t in [" + tries + "])"})
	}
	d.storeSecret("www.shop.example", "read")
	addProbe(d, `target: {argument: url, hosts: ["*.shop.example"], methods: [GET]}`, &glovebox.Terms{Hosts: []string{"cdn.example"}, TokenScope: "site"})
	got := try("https://www.shop.example/a", `'https://www.shop.example/b', 'https://cdn.example/c', 'https://other.example/d',
		'http://www.shop.example:8080/e', '-d x https://www.shop.example/f'`).has("got", "200 200 403 403 403")
	stack.Contains(d.t, got.OutputJson, `{"host":"other.example","method":"GET","path":"/d","port":443,"reason":"no rule allows`)
	d.same("what arrived", site.arrived(), []string{"GET www.shop.example/b Bearer " + siteSecret, "GET cdn.example/c"})
	try("http://www.shop.example:8080", `'http://www.shop.example:8080/a', 'http://www.shop.example/b', 'https://www.shop.example/c'`).has("got", "200 403 403")
	d.call("probe", given{"code": "status('https://cdn.example/a'); fail('failed')"}).fails("failed", "it says no", "Egress denied GET cdn.example:443/a")

	addProbe(d, `target: {argument: url, hosts: ["*"], reach: path}`, &glovebox.Terms{Hosts: []string{"git.example"}})
	try("https://git.example/a/b/", `'https://git.example/a/b/c', 'https://git.example/a/bc', '--path-as-is https://git.example/a/b/../c'`).has("got", "200 403 403")
	try("https://other.example/a", "").fails("denied", "git.example")
	d.same("what arrived", site.arrived(), []string{"GET www.shop.example:8080/a", "GET git.example/a/b/c"})
}
