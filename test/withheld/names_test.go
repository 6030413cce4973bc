package withheld

import (
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// A sandbox can steer the next process id by forking, and chooses its files' attributes and owners.
func TestProcessIDsAndAttributes(t *testing.T) {
	eachReader(t, func(t *testing.T, r reader) {
		sandbox := r.sandbox(secret...)
		started := stack.Must(sandbox.Background(r.ctx, glovebox.Command{Args: sh("sleep 600")}, glovebox.BackgroundOptions{}))(t)
		stack.Equal(t, "a pid at the start", started.Pid != 0, r.cleared)
		stack.Equal(t, "a pid from GetRun", stack.Must(r.Runs.GetRun(r.ctx, &v1.GetRunRequest{Id: started.Id}))(t).Pid != 0, r.cleared)
		stack.Equal(t, "a pid from ListRuns", stack.All(t, r.ListRuns(r.ctx, glovebox.RunFilter{State: "running"}))[0].Pid != 0, r.cleared)

		options := glovebox.WriteOptions{Attributes: map[string]string{"note": marker}}
		r.way("WriteFile", wire(sandbox.WriteFileWith(r.ctx, "a", strings.NewReader(""), options)))
		r.way("MoveFile", wire(sandbox.Move(r.ctx, "a", "b")))
		r.way("StatFile", wire(sandbox.Stat(r.ctx, "b")))
	})
}
