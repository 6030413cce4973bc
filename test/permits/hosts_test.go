package permits

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (f *fleet) permits(t *testing.T, identity *tls.Config) egressv1connect.PermitServiceClient {
	client := rpc.Client(f.peers, identity)
	t.Cleanup(client.CloseIdleConnections)
	return egressv1connect.NewPermitServiceClient(client, rpc.BaseURL, rpc.Options())
}

func (f *fleet) putSecret(t *testing.T, name, host, scope string) error {
	return stack.ErrOf(f.Secrets.PutSecret(t.Context(), &v1.PutSecretRequest{Name: name, Value: "value-of-" + name, Hosts: []string{host}, Scope: scope}))
}

func TestAHostLearnsOnlyOfItsOwnLiveSandboxes(t *testing.T) {
	f, ctx := startFleet(t, nil), t.Context()
	stack.Must(0, f.putSecret(t, "named", "*.corp.example", "tickets"))(t)
	stack.Must(0, f.putSecret(t, "other-host", "b.example", "tickets"))(t)
	stack.Must(0, f.putSecret(t, "other-scope", "a.corp.example", "billing"))(t)
	text := allow("host: a.corp.example, token_scope: tickets") + "  presets: [pip]\n"
	key := stack.Must(f.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Ceiling: new(policy.DefaultCeiling + "# the key's")}))(t)
	runner := stack.Must(glovebox.New(glovebox.Options{URL: f.URL(), Key: key.GetKey()}))(t)
	sandbox := newSandbox(t, runner, glovebox.SandboxOptions{Trust: "api", Policy: text, Inputs: []*glovebox.Input{{Name: "a", Label: "legal"}}})

	permits := f.permits(t, nil)
	get := func(host string) (*egressv1.Permit, error) {
		return permits.GetPermit(ctx, &egressv1.GetPermitRequest{HostId: host, SandboxId: sandbox.ID})
	}
	lease := func(host, name string) (*egressv1.Credential, error) {
		return permits.LeaseSecret(ctx, &egressv1.LeaseSecretRequest{HostId: host, SandboxId: sandbox.ID, Name: name})
	}
	permit := stack.Must(get("host-a"))(t)
	equal(t, "the task", permit.TaskId, sandbox.Created.TaskId)
	equal(t, "the rules", permit.Rules, &egressv1.Rules{
		Tenant: "default", Policy: text, TenantCeiling: policy.DefaultCeiling, KeyCeiling: key.Ceiling,
		Trust: "api", Labels: []string{"legal"}, Presets: f.heartbeat("host-a").Presets[:1],
	})
	equal(t, "bindings", len(permit.Bindings), 1)
	equal(t, "the credential", stack.Must(lease("host-a", "named"))(t).Value, "value-of-named")
	for _, name := range []string{"other-host", "other-scope", "none"} {
		stack.Refused(t, stack.ErrOf(lease("host-a", name)), connect.CodePermissionDenied, name)
	}
	stack.Refused(t, stack.ErrOf(get("host-b")), connect.CodeNotFound)
	stack.Refused(t, stack.ErrOf(lease("host-b", "named")), connect.CodeNotFound)

	f.drain()
	stack.Must(sandbox.Exec(ctx, script("true")))(t)
	stack.Must(newSandbox(t, runner, glovebox.SandboxOptions{Policy: text, Env: map[string]string{"INDEX": "own"}}).Exec(ctx, script("true")))(t)
	equal(t, "a preset's variables, unless the sandbox has its own", f.drain(), "run map[INDEX:host-a]; run map[]")

	stack.Must(f.ApplyPolicy(ctx, sandbox.ID, allow("host: a.corp.example")))(t)
	stack.Refused(t, stack.ErrOf(lease("host-a", "named")), connect.CodePermissionDenied)
	stack.Must(sandbox.Kill(ctx))(t)
	stack.Refused(t, stack.ErrOf(get("host-a")), connect.CodeNotFound)
}

// identity returns a self-signed identity, which it adds to the peers that all of them trust.
func identity(t *testing.T, peers *x509.CertPool, commonName string, dnsNames ...string) *tls.Config {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, DNSNames: dnsNames, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour),
	}
	encoded := stack.Must(x509.CreateCertificate(rand.Reader, template, template, stack.Must(public, err)(t), private))(t)
	peers.AddCert(stack.Must(x509.ParseCertificate(encoded))(t))
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{encoded}, PrivateKey: private}},
		RootCAs:      peers, ClientCAs: peers, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func TestACertificateSpeaksOnlyForItsOwnHost(t *testing.T) {
	peers := x509.NewCertPool()
	byName, byDNS, other := identity(t, peers, "host-a"), identity(t, peers, "egress", "host-a"), identity(t, peers, "host-b", "*")
	f := startFleet(t, identity(t, peers, "api"))
	stack.Must(0, f.putSecret(t, "named", "a.example", "tickets"))(t)
	sandbox := newSandbox(t, f.Client, glovebox.SandboxOptions{Policy: allow("host: a.example, token_scope: tickets")})
	get, lease := &egressv1.GetPermitRequest{HostId: "host-a", SandboxId: sandbox.ID}, &egressv1.LeaseSecretRequest{HostId: "host-a", SandboxId: sandbox.ID, Name: "named"}
	stack.Must(f.permits(t, byName).GetPermit(t.Context(), get))(t)
	stack.Must(f.permits(t, byDNS).LeaseSecret(t.Context(), lease))(t)
	stack.Refused(t, stack.ErrOf(f.permits(t, other).GetPermit(t.Context(), get)), connect.CodePermissionDenied, "certificate")
	stack.Refused(t, stack.ErrOf(f.permits(t, other).LeaseSecret(t.Context(), lease)), connect.CodePermissionDenied, "certificate")
}

func TestEveryHostConfirmsAChangeFirst(t *testing.T) {
	f, ctx := startFleet(t, nil), t.Context()
	sandbox := newSandbox(t, f.Client, glovebox.SandboxOptions{})
	task := sandbox.Created.TaskId
	newSandbox(t, f.Client, glovebox.SandboxOptions{TaskID: task})
	const content, delivered = "to ann@corp.example", "; input to [REDACTED:email]"
	const ofTask, ofTenant = "refresh task; refresh task", "refresh tenant; refresh tenant"
	for _, c := range []struct {
		name, refreshes, then string
		change                func() error
	}{
		{"a streamed input", ofTask, delivered, func() error {
			return stack.ErrOf(sandbox.AddInputWith(ctx, "a", strings.NewReader(content), glovebox.InputOptions{Label: "legal", Redact: true}))
		}},
		{"an input of another sandbox", ofTask, delivered, func() error {
			return stack.ErrOf(f.CreateSandbox(ctx, glovebox.SandboxOptions{
				Isolation: "process", TaskID: task, Inputs: []*glovebox.Input{{Name: "a", Content: []byte(content), Label: "secret", Redact: true}},
			}))
		}},
		{"a policy", ofTask, "", func() error { return stack.ErrOf(f.ApplyPolicy(ctx, task, allow("host: a.example"))) }},
		{"a ceiling", ofTenant, "", func() error { return configure(t, f.Client, "default", &v1.TenantSettings{Ceiling: new("")}) }},
		{"Rego", ofTenant, "", func() error { return configure(t, f.Client, "default", &v1.TenantSettings{Rego: new("")}) }},
		{"a secret", ofTenant, "", func() error { return f.putSecret(t, "named", "a.example", "tickets") }},
	} {
		f.locked(func() { f.deaf = "host-b" })
		stack.Refused(t, c.change(), connect.CodeUnavailable, "host host-b did not confirm")
		equal(t, c.name+", unconfirmed", f.drain(), c.refreshes)
		f.locked(func() { f.deaf = "" })
		stack.Must(0, c.change())(t)
		equal(t, c.name+", repeated", f.drain(), c.refreshes+c.then)
	}
	equal(t, "labels", taskOf(t, f.Client, task).Labels, "[legal secret]")
}

func TestDenialsAreKeptShownAndSuggested(t *testing.T) {
	f, ctx := startFleet(t, nil), t.Context()
	attempt := func(host, denial, fix string) *egressv1.Attempt {
		return &egressv1.Attempt{Host: host, Port: 443, Protocol: "https", Method: "GET", Path: "/a", Denial: denial, Fix: fix}
	}
	f.locked(func() {
		f.result = []*egressv1.Attempt{attempt("allowed.example", "", ""), attempt("denied.example", "no rule\x1b[2J", "{host: denied.example}\u202e\n")}
		f.live = []*egressv1.Attempt{attempt("live.example", "no rule", "")}
	})
	sandbox := newSandbox(t, f.Client, glovebox.SandboxOptions{})
	sh := newShell(t, f.URL(), f.key, nil)
	for _, command := range []string{"run --isolation process", "sandbox exec " + sandbox.ID} {
		equal(t, command, sh.try(command+" true").Stderr,
			`glovebox: denied GET denied.example:443/a: no rule\x1b[2J`+"\n"+`  to allow it, add to egress.allow: {host: denied.example}\u202e\n`+"\n")
	}

	done := stack.Must(sandbox.Exec(ctx, script("true")))(t)
	want := []*v1.Denial{{Host: "denied.example", Port: 443, Method: "GET", Path: "/a", Reason: f.result[1].Denial, Rule: f.result[1].Fix}}
	equal(t, "denials", done.Denials, want)
	equal(t, "stored denials", stack.Must(f.Runs.GetRun(ctx, &v1.GetRunRequest{Id: done.Id}))(t).Denials, want)
	other := stack.Must(glovebox.New(glovebox.Options{URL: f.URL(), Key: stack.Must(f.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}))(t).GetKey()}))(t)
	equal(t, "another key's view", stack.Must(other.Runs.GetRun(ctx, &v1.GetRunRequest{Id: done.Id}))(t).Denials, "[]")
	equal(t, "another key's list", stack.All(t, other.ListRuns(ctx, glovebox.RunFilter{}))[0].Denials, "[]")

	suggested := func(id string) (hosts []string) {
		for _, rule := range stack.Must(policy.Parse(sh.ok("policy suggest " + id)))(t).Egress().Allow {
			hosts = append(hosts, rule.Host)
		}
		return hosts
	}
	equal(t, "for a run", suggested(done.Id), "[allowed.example denied.example]")
	equal(t, "for a live sandbox", suggested(sandbox.ID), "[allowed.example denied.example live.example]")
	stack.Must(sandbox.Kill(ctx))(t)
	equal(t, "for an ended sandbox", suggested(sandbox.ID), "[allowed.example denied.example]")
}
