package api

import (
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestUntrustedCodeGetsOnlyHostsThatAreNamedExactly(t *testing.T) {
	admin := newTenant(t)
	admin.configure(t, &v1.TenantSettings{Ceiling: new(`egress: {default: public, presets: [pip], allow: [{host: "*"}]}`)})
	for _, broad := range []string{"default: public", "presets: [pip]", `allow: [{host: "*.a.example"}]`, `allow: [{host: a.example}, {host: "*.b.example"}]`} {
		policy := "egress: {" + broad + "}"
		task := stack.Must(admin.Tasks.CreateTask(t.Context(), &v1.CreateTaskRequest{Policy: policy}))(t)
		for _, trust := range []string{"untrusted", "strict"} {
			for _, options := range []glovebox.SandboxOptions{{Trust: trust, Policy: policy}, {Trust: trust, TaskID: task.Id}} {
				stack.Refused(t, stack.ErrOf(admin.CreateSandbox(t.Context(), options)), connect.CodePermissionDenied, "trust "+trust, "names exactly")
			}
		}
	}
}

func TestAMissingIsolationIsRefusedWithTheHostsReason(t *testing.T) {
	admin := newTenant(t)
	reasons := map[string]string{}
	for _, runtime := range stack.Must(admin.stack.Client.Fleet.ListHosts(t.Context(), &v1.ListHostsRequest{}))(t).Items[0].Runtimes {
		reasons[runtime.Isolation] = runtime.Unavailable
	}
	stack.Contains(t, reasons["microvm"], "--isolations")
	stack.Contains(t, reasons["gvisor"], "--isolations")
	refused := func(trust string, phrases ...string) {
		t.Helper()
		stack.Refused(t, stack.ErrOf(admin.CreateSandbox(t.Context(), glovebox.SandboxOptions{Trust: trust})), connect.CodeFailedPrecondition, phrases...)
	}
	update := "`glovebox tenant update " + admin.tenant
	admin.configure(t, &v1.TenantSettings{MinIsolation: new("process"), DefaultIsolation: new("")})
	refused("untrusted", "isolation microvm", reasons["microvm"], "Trust untrusted needs at least microvm")
	refused("", "isolation gvisor", reasons["gvisor"], "Pass --isolation process", update+" --default-isolation process`")
	admin.configure(t, &v1.TenantSettings{MinIsolation: new("gvisor")})
	refused("", reasons["gvisor"], update+" --min-isolation process --default-isolation process`")
}
