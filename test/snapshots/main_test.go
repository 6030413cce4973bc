// Package snapshots tests what surrounds a pause or a fork: the store, labels, quota, several hosts and crashes.
// What a sandbox sees of one is in test/conformance.
package snapshots

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var withMemory = flag.String("isolation", "gvisor", "the isolation that stands for those whose snapshots hold memory")

func TestMain(m *testing.M) {
	flag.Parse()
	stack.Main(m, append(hostFlags(), "--max-snapshots=3", "--max-snapshots-mib=16")...)
}

func hostFlags() []string {
	flags := []string{"--pool-min=-1", "--isolations=process," + *withMemory}
	if *withMemory == "microvm" {
		flags = append(flags, "--allow-emulation")
	}
	return flags
}

type options = glovebox.SandboxOptions

func sh(script string) glovebox.Command {
	return glovebox.Command{Args: []string{"bash", "-c", script}}
}

// newBox makes a sandbox that ends with the test.
func newBox(t *testing.T, client *glovebox.Client, o options) *glovebox.Sandbox {
	t.Helper()
	box := stack.Must(client.CreateSandbox(t.Context(), o))(t)
	t.Cleanup(func() { _, _ = box.Kill(context.Background()) }) // Its tenant may be gone.
	return box
}

func output(t *testing.T, box *glovebox.Sandbox, script string) string {
	t.Helper()
	run := stack.Must(box.Exec(t.Context(), sh(script)))(t)
	if run.Ending != "exited" || run.ExitCode != 0 {
		t.Fatalf("%s: %v", script, run)
	}
	return run.Stdout
}

func state(t *testing.T, box *glovebox.Sandbox) string {
	t.Helper()
	info := stack.Must(box.Info(t.Context()))(t)
	return strings.TrimSpace(info.State + " " + info.Ending)
}

func awaitState(t *testing.T, box *glovebox.Sandbox, want string) {
	t.Helper()
	stack.Eventually(t, func() error {
		if got := state(t, box); got != want {
			return fmt.Errorf("the sandbox is %s, not %s", got, want)
		}
		return nil
	})
}

func configure(t *testing.T, tenant *stack.Tenant, settings *v1.TenantSettings) {
	t.Helper()
	stack.Must(stack.Shared(t).Client.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: tenant.Name, Settings: settings}))(t)
}

// folderOf is where the shared instance keeps a tenant's snapshots.
func folderOf(t *testing.T, tenant *stack.Tenant) string {
	return filepath.Join(stack.Shared(t).DataPath("artifacts"), "staging", "_snapshots", tenant.Name)
}

func stored(t *testing.T, tenant *stack.Tenant) []string {
	return stack.Must(filepath.Glob(folderOf(t, tenant) + "/*"))(t)
}

func awaitErased(t *testing.T, tenant *stack.Tenant) {
	t.Helper()
	stack.Eventually(t, func() error {
		if left := stored(t, tenant); len(left) > 0 {
			return fmt.Errorf("the store still has %v", left)
		}
		return nil
	})
}

// eachKind runs a test with a sandbox that is frozen in place, and with one that is paused into a snapshot.
func eachKind(t *testing.T, test func(t *testing.T, isolation string)) {
	t.Parallel()
	for _, isolation := range []string{"process", *withMemory} {
		t.Run(isolation, func(t *testing.T) { test(t, isolation) })
	}
}
