package hosts

import (
	"fmt"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestARestoredAPIOutnumbersWhatCameAfterItsBackup(t *testing.T) {
	t.Parallel()
	const later = 1_000_000
	cell, ctx := stack.StartHostless(t), t.Context()
	host := addStandIn(t, cell, "only")
	id := stack.Must(cell.Client.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "gvisor"}))(t).ID
	stack.Must(cell.Client.Fleet.DrainHost(ctx, &v1.DrainHostRequest{Host: host.id}))(t)
	awaitDrain(t, cell, host.id, "drained remaining:0 moved:0 paused:1 killed:0 map[paused:1]")

	// The database is as of now, and the host has since been put back in service.
	cell.Services["api"].Stop(t)
	host.locked(func() { host.cordon = &hostv1.Cordon{Revision: later} })
	afterRestore := cell.Command(t, "serve", "after-restore", "api")
	afterRestore.Env = append(afterRestore.Env, "GLOVEBOX_DATABASE_URL="+cell.Database(t, "api"))
	if result := stack.Run(t, afterRestore); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	cell.StartAPI(t)
	await(t, "true", func() string {
		found, _ := cell.FindHost(t, host.id)
		return fmt.Sprint(found.GetCordon().GetConfirmed())
	})

	// Its usage is metered by the turn, so it must not get one again that it has had.
	stack.Must(cell.Client.Fleet.UncordonHost(ctx, &v1.UncordonHostRequest{Host: host.id}))(t)
	stack.Must(cell.Client.Sandbox(id).Resume(ctx))(t)
	var turn uint64
	if host.locked(func() { turn = host.turns[id] }); turn <= later {
		t.Errorf("it was resumed in turn %d", turn)
	}
}
