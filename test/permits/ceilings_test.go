package permits

import (
	"net"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAPolicyMustFitItsTenantsCeiling(t *testing.T) {
	s := stack.Shared(t)
	options := glovebox.SandboxOptions{Policy: allow("host: a.corp.example", "host: b.other.example")}
	stack.Must(run(t, s.Client, options, "true"))(t)
	stack.Refused(t, stack.ErrOf(run(t, s.Client, glovebox.SandboxOptions{Policy: "egress: {default: public}"}, "true")), connect.CodePermissionDenied, "ceiling")

	admin := s.NewTenant(t)
	stack.Refused(t, stack.ErrOf(run(t, admin.Client, options, "true")), connect.CodePermissionDenied, "line 3", "line 4", "ceiling")
	stack.Must(run(t, admin.Client, glovebox.SandboxOptions{Policy: "files: {deny: [/etc/passwd]}"}, "true"))(t)

	stack.Must(0, configure(t, admin.Client, admin.Name, &v1.TenantSettings{Ceiling: new(allow("host: '*.corp.example'"))}))(t)
	stack.Refused(t, stack.ErrOf(run(t, admin.Client, options, "true")), connect.CodePermissionDenied, "line 4", "b.other.example")
	stack.Refused(t, stack.ErrOf(admin.CreateTask(t.Context(), &v1.CreateTaskRequest{Policy: options.Policy})), connect.CodePermissionDenied, "line 4")
	task := stack.Must(admin.CreateTask(t.Context(), &v1.CreateTaskRequest{Policy: allow("host: a.corp.example")}))(t)
	stack.Must(run(t, admin.Client, glovebox.SandboxOptions{TaskID: task.Id}, "true"))(t)

	stack.Must(0, configure(t, admin.Client, admin.Name, &v1.TenantSettings{Ceiling: new("")}))(t)
	stack.Refused(t, stack.ErrOf(run(t, admin.Client, glovebox.SandboxOptions{TaskID: task.Id}, "true")), connect.CodePermissionDenied, "ceiling")
	contains(t, eventsUntil(t, admin.Client, "tenant.ceiling_changed"), "tenant.updated")
}

func TestWhoMaySetATenantsBounds(t *testing.T) {
	admin, stranger := newTenant(t, ""), newTenant(t, "")
	const rego = "package glovebox.tenant\n\ndeny contains \"no deletes\" if input.method == \"DELETE\"\n"
	bounds := &v1.TenantSettings{Ceiling: new(allow("host: a.example")), Rego: new(rego), RedactPatterns: new("id: X[0-9]+")}
	stack.Refused(t, configure(t, newKey(t, admin, "runner", nil), admin.Name, bounds), connect.CodePermissionDenied, "admin")
	stack.Refused(t, configure(t, stranger.Client, admin.Name, bounds), connect.CodeNotFound)
	for _, more := range []*v1.TenantSettings{{Rego: new(rego), MaxSandboxes: new(uint32(0))}, {DefaultIsolation: new("")}} {
		stack.Refused(t, configure(t, admin.Client, admin.Name, more), connect.CodePermissionDenied, "operator")
	}
	for field, bad := range map[string]*v1.TenantSettings{
		"settings.ceiling: line 1":         {Ceiling: new("egres: {}")},
		"settings.rego":                    {Rego: new("package glovebox.tenant\ndeny contains x if x := http.send({})")},
		"settings.redact_patterns: line 1": {RedactPatterns: new("id: (")},
	} {
		stack.Refused(t, configure(t, admin.Client, admin.Name, bad), connect.CodeInvalidArgument, field)
	}
	stack.Must(0, configure(t, admin.Client, admin.Name, bounds))(t)
	stack.Must(0, configure(t, stack.Shared(t).Client, admin.Name, &v1.TenantSettings{MaxSandboxes: new(uint32(7))}))(t)
	got := stack.Must(admin.Tenants.GetTenant(t.Context(), &v1.GetTenantRequest{Name: admin.Name}))(t).Settings
	equal(t, "the bounds after another change", got.GetCeiling()+got.GetRego()+got.GetRedactPatterns(), *bounds.Ceiling+rego+*bounds.RedactPatterns)
	eventsUntil(t, admin.Client, "tenant.rego_changed")
}

func TestAKeyCannotEscapeItsCeiling(t *testing.T) {
	admin, ctx := newTenant(t, allow("host: '*'")), t.Context()
	narrow, wide := allow("host: a.example"), allow("host: b.example")
	bounded := newKey(t, admin, "admin", &narrow)
	own, others := newSandbox(t, bounded, glovebox.SandboxOptions{Policy: narrow}), newSandbox(t, admin.Client, glovebox.SandboxOptions{Policy: wide})
	stack.Must(admin.PutPolicy(ctx, "wide", wide))(t)

	for escape, err := range map[string]error{
		"a wider policy":    stack.ErrOf(run(t, bounded, glovebox.SandboxOptions{Policy: wide}, "true")),
		"a stored policy":   stack.ErrOf(run(t, bounded, glovebox.SandboxOptions{PolicyName: "wide"}, "true")),
		"another's task":    stack.ErrOf(run(t, bounded, glovebox.SandboxOptions{TaskID: others.Created.TaskId}, "true")),
		"another's sandbox": stack.ErrOf(bounded.Sandbox(others.ID).Exec(ctx, script("true"))),
		"another's files":   stack.ErrOf(bounded.Files.MakeFolder(ctx, &v1.MakeFolderRequest{SandboxId: others.ID, Path: "a"})),
		"a new key":         stack.ErrOf(bounded.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"})),
		"the tenant's Rego": configure(t, bounded, admin.Name, &v1.TenantSettings{Rego: new("")}),
		"storing a policy":  stack.ErrOf(bounded.PutPolicy(ctx, "wide", narrow)),
		"changing its own":  stack.ErrOf(bounded.ApplyPolicy(ctx, own.ID, wide)),
		"an admin's change": stack.ErrOf(admin.ApplyPolicy(ctx, own.ID, wide)),
		"storing a secret":  stack.ErrOf(bounded.Secrets.PutSecret(ctx, &v1.PutSecretRequest{Name: "a", Value: "12345678", Hosts: []string{"a.example"}, Scope: "a"})),
		"with an empty one": stack.ErrOf(run(t, newKey(t, admin, "runner", new("")), glovebox.SandboxOptions{Policy: narrow}, "true")),
	} {
		t.Run(escape, func(t *testing.T) { stack.Refused(t, err, connect.CodePermissionDenied, "ceiling") })
	}
	equal(t, "its own sandbox", stack.Must(own.Exec(ctx, script("echo ok")))(t).Stdout, "ok\n")
	stack.Refused(t, stack.ErrOf(admin.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Ceiling: new("[")})), connect.CodeInvalidArgument, "ceiling")
}

func TestCeilingsOnTheCommandLine(t *testing.T) {
	admin := stack.Shared(t).NewTenant(t)
	sh := newShell(t, stack.Shared(t).URL, admin.Key, map[string]string{
		"a.yaml": allow("host: a.example"), "b.yaml": allow("host: b.example"), "bad.yaml": "egres: {}",
		"any.yaml": allow("host: '*', scopes: ['*']"), "secret.yaml": allow("host: a.example, token_scope: tickets"),
		"bad.rego": "package other", "good.rego": "package glovebox.tenant\ndeny contains \"no\" if input.port == 80",
	})
	sh.refused(1, "policy check a.yaml", "line 3", "ceiling")
	contains(t, sh.ok("policy check a.yaml --offline"), "allow {host: a.example")
	contains(t, sh.ok("policy check a.yaml --ceiling a.yaml --rego good.rego"), "Ceiling:", "Rego:")
	sh.refused(1, "policy check a.yaml --ceiling b.yaml", "line 3")
	sh.refused(1, "policy check --ceiling bad.yaml", "--ceiling bad.yaml", "line 1")
	sh.refused(1, "policy check --rego bad.rego", "--rego bad.rego", "package glovebox.tenant")

	contains(t, sh.ok("tenant update "+admin.Name+" --ceiling any.yaml --rego good.rego"), "scopes", "input.port")
	sh.refused(0, "policy check secret.yaml", "glovebox secret put")
	contains(t, sh.ok("key create --role runner --ceiling a.yaml"), "runner (ceiling)", "a.example")
	sh.refused(2, "key create --role runner --ceiling=", "--ceiling")

	sh.url = "http://" + closedPort(t)
	sh.refused(0, "policy check a.yaml", "not checked against a ceiling")
	sh.refused(1, "policy check --rego good.rego", "needs an instance")
}

// closedPort returns a loopback address that was free a moment ago.
func closedPort(t *testing.T) string {
	listener := stack.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	stack.Must(0, listener.Close())(t)
	return listener.Addr().String()
}
