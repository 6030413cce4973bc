package volumes

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAVolumeOutlastsRestartsAndHosts(t *testing.T) {
	t.Parallel()
	cell, flags := stack.StartHostless(t), stack.HostFlags{Agent: []string{"--pool-min=-1", "--isolations=process"}}
	api, first := cell.Services["api"], cell.AddHost(t, flags)
	startAPI := func() {
		api.Start(t)
		cell.URL = "http://" + api.Address
		cell.Client = cell.ClientFor(t, cell.Key)
	}
	write := func(script string) string {
		box := stack.Must(cell.Client.CreateSandbox(t.Context(), with("data")))(t)
		output(t, box, script)
		return box.ID
	}
	stack.Must(cell.Client.CreateVolume(t.Context(), "data", 16))(t)

	id := write("echo crash >>log")
	first.Agent.Kill(t)
	first.Agent.Start(t)
	stack.Must(cell.Client.Sandbox(id).Kill(t.Context()))(t)

	write("echo shutdown >>log")
	first.Agent.Stop(t)
	stack.Equal(t, "what the host kept", len(stack.Must(os.ReadDir(first.Data+"/volumes"))(t)), 0)

	second := cell.AddHost(t, flags)
	write("echo unattended >>log")
	api.Kill(t)
	second.Agent.Stop(t)
	startAPI()
	second.Agent.Start(t)
	stack.Equal(t, "its message", awaitFree(t, cell.Client).Message, "")

	// This host loses what it kept.
	id = write("echo lost >>log")
	api.Kill(t)
	second.Agent.Stop(t)
	stack.Check(t, os.RemoveAll(second.Data+"/volumes"))
	startAPI()
	second.Agent.Start(t)
	stack.Contains(t, awaitFree(t, cell.Client).Message, fmt.Sprint("sandbox ", id), "are lost")
	stack.Equal(t, "what it holds", once(t, cell.Client, with("data"), "echo $(cat log)"), "crash shutdown unattended")

	stack.Eventually(t, func() error { // An API meters as it starts.
		usage, err := cell.Client.Usage.GetUsage(t.Context(), &v1.GetUsageRequest{})
		if !strings.Contains(usage.String(), "stored_byte_hours") {
			return fmt.Errorf("the volume is not metered: %v (%w)", usage, err)
		}
		return nil
	})
}
