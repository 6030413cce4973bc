package api

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestIsolationIsNeverDowngraded(t *testing.T) {
	admin := newTenant(t)
	offered := stack.Must(admin.stack.Client.Fleet.ListHosts(t.Context(), &v1.ListHostsRequest{}))(t).Items[0].Isolations
	slices.Sort(offered)
	for _, c := range []struct{ floor, byDefault, trust, isolation, want string }{
		{"process", "", "", "", "gvisor"},
		{"process", "", "", "process", "process"},
		{"process", "", "", "microvm", "microvm"},
		{"process", "", "read-only", "", "process"},
		{"process", "", "api", "", "process"},
		{"process", "", "code", "", "gvisor"},
		{"process", "", "untrusted", "", "microvm"},
		{"process", "", "strict", "", "microvm"},
		{"process", "", "code", "process", ""},
		{"process", "process", "", "", "process"},
		{"process", "process", "code", "", "gvisor"},
		{"gvisor", "", "api", "", "gvisor"},
		{"gvisor", "", "", "process", ""},
		{"gvisor", "", "api", "process", ""},
	} {
		admin.configure(t, &v1.TenantSettings{MinIsolation: &c.floor, DefaultIsolation: &c.byDefault})
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			request := fields{"trust": c.trust, "isolation": c.isolation}
			for name, request := range map[string]fields{"CreateSandbox": request, "CreateRun": request.with("command", []string{"true"})} {
				switch made, err := admin.call(t, "connect", methodNamed(name), request); {
				case c.want == "":
					stack.Refused(t, err, connect.CodeInvalidArgument, "isolation: ")
				case slices.Contains(offered, c.want):
					stack.Equal(t, name, text(stack.Must(made, err)(t), "isolation"), c.want)
				default:
					stack.Refused(t, err, connect.CodeFailedPrecondition, "isolation "+c.want, "offered: "+strings.Join(offered, ", "))
					if _, advised, ok := strings.Cut(err.Error(), "Pass --isolation "); ok {
						advised, _, _ = strings.Cut(advised, ",")
						stack.Must(admin.call(t, "connect", methodNamed(name), request.with("isolation", advised)))(t)
					} else if c.floor == "process" && c.trust == "" {
						t.Errorf("no way on is named: %v", err)
					}
				}
			}
		})
	}
}

func TestANewTenantHasTheDocumentedSettings(t *testing.T) {
	boss := operator(stack.Shared(t))
	tenant := stack.Must(boss.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: "test-" + strings.ToLower(rand.Text())}))(t)
	want := &v1.TenantSettings{
		MinIsolation: new("gvisor"), DefaultIsolation: new(""), MaxSandboxes: new(uint32(100)), MaxCpus: new(8.0),
		MaxMemoryMib: new(uint32(16384)), MaxDiskMib: new(uint32(65536)), MaxProcesses: new(uint32(4096)),
		MaxTtl: durationpb.New(24 * time.Hour), RequestsPerSecond: new(uint32(1000)),
		Ceiling: new(""), Rego: new(""), RedactPatterns: new(""), TwoPerson: new(true), KeyWritesPerHour: new(uint32(1000)), Budget: new(""),
	}
	if !proto.Equal(tenant.Settings, want) {
		t.Errorf("got %v, want %v", tenant.Settings, want)
	}

	update := func(settings *v1.TenantSettings) (*v1.Tenant, error) {
		return boss.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: tenant.Name, Settings: settings})
	}
	stack.Refused(t, stack.ErrOf(update(&v1.TenantSettings{DefaultIsolation: new("process")})), connect.CodeInvalidArgument, "settings.default_isolation")
	want.MaxSandboxes = new(uint32(0))
	if got := stack.Must(update(&v1.TenantSettings{MaxSandboxes: want.MaxSandboxes}))(t).Settings; !proto.Equal(got, want) {
		t.Errorf("after an update of one setting: got %v, want %v", got, want)
	}
}

func TestWhatNoHostHasIsRefusedWithWhatIsOffered(t *testing.T) {
	admin := newTenant(t)
	admin.configure(t, &v1.TenantSettings{MaxCpus: new(1024.0), MaxMemoryMib: new(uint32(1 << 24)), MaxDiskMib: new(uint32(1 << 24))})
	for phrase, options := range map[string]glovebox.SandboxOptions{
		"--cpus":   {CPUs: 1024},
		"--memory": {MemoryMiB: 1 << 24},
		"--disk":   {DiskMiB: 1 << 24},
	} {
		options.Isolation = "process"
		stack.Refused(t, stack.ErrOf(admin.CreateSandbox(t.Context(), options)), connect.CodeFailedPrecondition, phrase)
	}
	stack.Equal(t, "live sandboxes", admin.live(t), 0)
}
