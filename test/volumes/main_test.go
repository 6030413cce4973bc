// Package volumes tests what a caller attaches to a sandbox: volumes, metadata, a working folder and its expiry.
// What a sandbox sees of a volume on each isolation is in test/conformance.
package volumes

import (
	"context"
	"fmt"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) {
	stack.Main(m, "--pool-min=-1", "--max-volumes=4", "--max-volumes-mib=100")
}

type options = glovebox.SandboxOptions

func sh(script string) glovebox.Command {
	return glovebox.Command{Args: []string{"bash", "-c", script}}
}

// newBox makes a sandbox that ends with the test.
func newBox(t *testing.T, client *glovebox.Client, o options) *glovebox.Sandbox {
	t.Helper()
	o.Isolation = "process"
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
	return strings.TrimSpace(run.Stdout)
}

func awaitState(t *testing.T, box *glovebox.Sandbox, want string) {
	t.Helper()
	stack.Eventually(t, func() error {
		info, err := box.Info(t.Context())
		if got := strings.TrimSpace(info.GetState() + " " + info.GetEnding()); got != want {
			return fmt.Errorf("the sandbox is %q, not %s (%w)", got, want, err)
		}
		return nil
	})
}

// with returns options that mount volumes, each written as NAME or NAME:ro.
func with(volumes ...string) options {
	o := options{Isolation: "process", Cwd: "/volumes/" + strings.TrimSuffix(volumes[0], ":ro")}
	for _, volume := range volumes {
		name, readOnly := strings.CutSuffix(volume, ":ro")
		o.Volumes = append(o.Volumes, &glovebox.VolumeMount{Name: name, ReadOnly: readOnly})
	}
	return o
}

// once returns all that a command printed in a sandbox of its own.
func once(t *testing.T, client *glovebox.Client, o options, script string) string {
	t.Helper()
	run := stack.Must(client.Run(t.Context(), o, sh(script)))(t)
	return strings.TrimSpace(run.Stdout + run.Stderr + run.Message)
}

// newTenant returns one that has the volume `data`, of 16 MiB.
func newTenant(t *testing.T) *stack.Tenant {
	t.Helper()
	tenant := stack.Shared(t).NewTenant(t)
	stack.Must(tenant.CreateVolume(t.Context(), "data", 16))(t)
	return tenant
}

func awaitFree(t *testing.T, client *glovebox.Client) (volume *glovebox.Volume) {
	t.Helper()
	stack.Eventually(t, func() (err error) {
		if volume, err = client.GetVolume(t.Context(), "data"); volume.GetSandboxId() != "" {
			return fmt.Errorf("the volume is still held: %v", volume)
		}
		return err
	})
	return volume
}
