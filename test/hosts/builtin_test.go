package hosts

import (
	"fmt"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestHostsWhoseBuiltInTemplatesDiffer(t *testing.T) {
	t.Parallel()
	cell, ctx := stack.StartHostless(t), t.Context()
	old := addStandIn(t, cell, "old")
	old.list(t, cell, standInBase, &v1.Template{Name: "data", Digest: "sha256:data"})
	onBase := stack.Must(cell.Client.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "gvisor"}))(t)
	fresh, ownBase := addStandIn(t, cell, "fresh"), &v1.Template{Name: "base", Digest: "sha256:another"}
	fresh.list(t, cell, ownBase)

	t.Run("a host that lacks one builds it, and the others serve meanwhile", func(t *testing.T) {
		for range 4 {
			sandbox := stack.Must(cell.Client.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "gvisor", Template: "data"}))(t)
			stack.Equal(t, "its host", sandbox.Created.HostId, old.id)
			stack.Must(sandbox.Kill(ctx))(t)
		}
		await(t, "[data] []", func() (asked string) {
			fresh.locked(func() { old.locked(func() { asked = fmt.Sprint(fresh.asked, old.asked) }) })
			return asked
		})
	})

	t.Run("a drain waits until another host has the build", func(t *testing.T) {
		stack.Must(cell.Client.Fleet.DrainHost(ctx, &v1.DrainHostRequest{Host: old.id}))(t)
		await(t, "true", func() string {
			host := awaitDrain(t, cell, old.id, "draining remaining:1 moved:0 paused:0 killed:0 map[movable:1]")
			return fmt.Sprint(strings.Contains(host.Residents[0].Failure, "build of template base"))
		})
		stack.Equal(t, "its state", stack.Must(onBase.Info(ctx))(t).State, "running")
		// As one that is of another release.
		fresh.list(t, cell, ownBase, &v1.Template{Digest: standInBase.Digest})
		awaitDrain(t, cell, old.id, "drained remaining:0 moved:1 paused:0 killed:0 map[]")
		stack.Equal(t, "its host", stack.Must(onBase.Info(ctx))(t).HostId, fresh.id)
	})
}
