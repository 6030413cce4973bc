package api

import (
	"fmt"
	"slices"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestRunsAreFoundByStateWithTheirTagsAndProcessIDs(t *testing.T) {
	t.Parallel()
	tenant, ctx := stack.Shared(t).NewTenant(t), t.Context()
	sandbox, err := tenant.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process"})
	stack.Check(t, err)
	_, err = tenant.Run(ctx, glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"true"}, Tag: "alone"})
	stack.Check(t, err)
	_, err = sandbox.Exec(ctx, glovebox.Command{Args: []string{"true"}, Tag: "done"})
	stack.Check(t, err)

	// Nobody asks for the start of this one, so its pid comes later.
	result := make(chan *v1.Run, 1)
	go func() {
		run, _ := tenant.Runs.CreateRun(ctx, &v1.CreateRunRequest{SandboxId: sandbox.ID, Command: []string{"sh", "-c", "echo $$; exec sleep 600"}, Tag: "waited for"})
		result <- run
	}()
	var running []*v1.Run
	stack.Eventually(t, func() error {
		if running = stack.All(t, tenant.ListRuns(ctx, glovebox.RunFilter{State: "running"})); len(running) != 1 || running[0].Pid == 0 {
			return fmt.Errorf("running: %v", running)
		}
		return nil
	})
	for filter, want := range map[glovebox.RunFilter][]string{
		{}:                  {"waited for", "done", "alone"},
		{State: "all"}:      {"waited for", "done", "alone"},
		{State: "finished"}: {"done", "alone"},
		{State: "finished", SandboxID: sandbox.ID}: {"done"},
		{State: "running", SandboxID: sandbox.ID}:  {"waited for"},
	} {
		var tags []string
		for _, run := range stack.All(t, tenant.ListRuns(ctx, filter)) {
			tags = append(tags, run.Tag)
		}
		if !slices.Equal(tags, want) {
			t.Errorf("%+v: got %q, want %q", filter, tags, want)
		}
	}
	if others := stack.All(t, stack.Shared(t).NewTenant(t).ListRuns(ctx, glovebox.RunFilter{State: "running"})); len(others) > 0 {
		t.Errorf("another tenant sees %v", others)
	}
	_, err = tenant.Runs.SignalRun(ctx, &v1.SignalRunRequest{Id: running[0].Id, Signal: "KILL"})
	stack.Check(t, err)
	if run := <-result; run.GetPid() != running[0].Pid || run.Stdout != fmt.Sprintln(run.Pid) || run.Tag != "waited for" {
		t.Errorf("listed with the pid %d, it ended as %v", running[0].Pid, run)
	}
	_, err = tenant.Runs.CreateRun(ctx, &v1.CreateRunRequest{SandboxId: sandbox.ID, Command: []string{"true"}, Detachable: true, DropOutput: true})
	stack.Refused(t, err, connect.CodeInvalidArgument, "detachable")
}
