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
	stack.Must(cell.Client.CreateVolume(t.Context(), "data", 16))(t)
	volumes := []*glovebox.VolumeMount{{Name: "data"}}
	box := stack.Must(cell.Client.CreateSandbox(t.Context(), options{Isolation: *withMemory, TTL: time.Hour, Volumes: volumes}))(t)
	waiter := stack.Must(box.Background(t.Context(), sh("n=41; echo before; until [ -e stop ]; do sleep 0.1; done; echo $((n+1))"), glovebox.BackgroundOptions{}))(t)
	second := cell.AddHost(t, stack.HostFlags{Agent: hostFlags()})

	stack.Must(cell.Client.Fleet.DrainHost(t.Context(), &v1.DrainHostRequest{Host: first.ID, KillAfter: durationpb.New(0)}))(t)
	// Its owner goes on working meanwhile, and each command runs once.
	commands := 0
	stack.Eventually(t, func() error {
		output(t, box, "echo >>/volumes/data/log")
		commands++
		if cordon := stack.Must(cell.FindHost(t, first.ID))(t).Cordon; cordon.State != "drained" || cordon.Moved != 1 {
			return fmt.Errorf("the drain is at %v", cordon)
		}
		return nil
	})
	first.Agent.Stop(t)

	stack.Equal(t, "its new host", stack.Must(box.Info(t.Context()))(t).HostId, second.ID)
	output(t, box, "echo moved >>/volumes/data/log; touch stop")
	process := stack.Must(cell.Client.Attach(t.Context(), waiter.Id, glovebox.AttachOptions{}))(t)
	stack.Equal(t, "its command", stack.Must(process.Wait())(t).Stdout, "before\n42\n")
	stack.Equal(t, "what its kill says", stack.Must(box.Kill(t.Context()))(t).Message, "")
	saved := stack.Must(cell.Client.Run(t.Context(), options{Isolation: "process", Volumes: volumes}, sh("cat /volumes/data/log")))(t)
	stack.Equal(t, "what its commands wrote", saved.Stdout, strings.Repeat("\n", commands)+"moved\n")
}
