// Package permits tests what bounds a task's egress, short of the proxy: ceilings,
// stored policies, labels, inputs, and what the API tells the hosts.
package permits

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) { stack.Main(m) }

// equal compares what the values print as.
func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s: got %.300q, want %.300q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

var contains = stack.Contains

// allow is a policy, or a ceiling, with one rule on each line from the third.
func allow(rules ...string) string {
	return "egress:\n  allow:\n    - {" + strings.Join(rules, "}\n    - {") + "}\n"
}

// newTenant returns the admin of a new tenant, who has set its ceiling.
func newTenant(t testing.TB, ceiling string) *stack.Tenant {
	t.Helper()
	tenant := stack.Shared(t).NewTenant(t)
	stack.Must(0, configure(t, tenant.Client, tenant.Name, &v1.TenantSettings{Ceiling: &ceiling}))(t)
	return tenant
}

func configure(t testing.TB, by *glovebox.Client, tenant string, settings *v1.TenantSettings) error {
	return stack.ErrOf(by.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: tenant, Settings: settings}))
}

func newKey(t testing.TB, admin *stack.Tenant, role string, ceiling *string) *glovebox.Client {
	t.Helper()
	return stack.Shared(t).ClientFor(t, stack.Must(admin.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: role, Ceiling: ceiling}))(t).GetKey())
}

func script(text string) glovebox.Command { return glovebox.Command{Args: []string{"sh", "-c", text}} }

// run runs a script in a sandbox of its own.
func run(t testing.TB, by *glovebox.Client, options glovebox.SandboxOptions, text string) (*glovebox.Run, error) {
	options.Isolation = "process"
	return by.Run(t.Context(), options, script(text))
}

func newSandbox(t testing.TB, by *glovebox.Client, options glovebox.SandboxOptions) *glovebox.Sandbox {
	t.Helper()
	options.Isolation = "process"
	return stack.Must(by.CreateSandbox(t.Context(), options))(t)
}

func taskOf(t testing.TB, by *glovebox.Client, id string) *v1.Task {
	t.Helper()
	return stack.Must(by.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: id}))(t)
}

// eventsUntil returns the types of the tenant's events, up to the first of type last.
func eventsUntil(t testing.TB, by *glovebox.Client, last string) string {
	t.Helper()
	stream := stack.Must(by.Events.WatchEvents(patient(t), &v1.WatchEventsRequest{After: "0"}))(t)
	var types []string
	for stream.Receive() {
		if types = append(types, stream.Msg().Type); stream.Msg().Type == last {
			return strings.Join(types, " ")
		}
	}
	t.Fatalf("no %s after %v: %v", last, types, stream.Err())
	return ""
}

// patient ends a stream that a fault would leave open.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	t.Cleanup(cancel)
	return ctx
}

// shell runs the CLI with one key, in a folder that holds the given files.
type shell struct {
	t             *testing.T
	url, key, dir string
}

func newShell(t *testing.T, url, key string, files map[string]string) shell {
	dir := t.TempDir()
	for name, content := range files {
		stack.Must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))(t)
	}
	return shell{t, url, key, dir}
}

func (sh shell) try(line string) stack.Result {
	sh.t.Helper()
	cmd := exec.CommandContext(patient(sh.t), stack.Must(stack.Binary())(sh.t), strings.Fields(line)...)
	cmd.Dir, cmd.Env = sh.dir, []string{"GLOVEBOX_URL=" + sh.url, "GLOVEBOX_KEY=" + sh.key}
	return stack.Run(sh.t, cmd)
}

func (sh shell) ok(line string) string {
	sh.t.Helper()
	result := sh.try(line)
	if result.Code != 0 {
		sh.t.Fatalf("%s: %+v", line, result)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

func (sh shell) refused(code int, line string, parts ...string) {
	sh.t.Helper()
	result := sh.try(line)
	equal(sh.t, line+": the exit code", result.Code, code)
	contains(sh.t, result.Stderr, parts...)
}
