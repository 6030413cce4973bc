package snapshots

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestADrainMovesASandboxWithItsCommand(t *testing.T) {
	t.Parallel()
	cell := stack.StartHostless(t)
	first := cell.AddHost(t, stack.HostFlags{Agent: hostFlags()})
	box := must(cell.Client.CreateSandbox(t.Context(), options{Isolation: *withMemory, TTL: time.Hour}))(t)
	waiter := must(box.Background(t.Context(), sh("n=41; echo before; until [ -e stop ]; do sleep 0.1; done; echo $((n+1))"), glovebox.BackgroundOptions{}))(t)
	second := cell.AddHost(t, stack.HostFlags{Agent: hostFlags()})

	must(cell.Client.Fleet.DrainHost(t.Context(), &v1.DrainHostRequest{Host: first.ID, KillAfter: durationpb.New(0)}))(t)
	// Its owner goes on working meanwhile, and each command runs once.
	commands := 0
	stack.Eventually(t, func() error {
		output(t, box, "echo >>log")
		commands++
		if cordon := must(cell.FindHost(t, first.ID))(t).Cordon; cordon.State != "drained" || cordon.Moved != 1 {
			return fmt.Errorf("the drain is at %v", cordon)
		}
		return nil
	})
	first.Agent.Stop(t)

	equal(t, "its new host", must(box.Info(t.Context()))(t).HostId, second.ID)
	equal(t, "what its commands wrote", output(t, box, "cat log; touch stop"), strings.Repeat("\n", commands))
	process := must(cell.Client.Attach(t.Context(), waiter.Id, glovebox.AttachOptions{}))(t)
	equal(t, "its command", must(process.Wait())(t).Stdout, "before\n42\n")
}
