package api

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestATasksPolicyHoldsForItsSandboxes(t *testing.T) {
	admin := newTenant(t)
	const policy = "files: {deny: [/etc/passwd]}"
	task := must(admin.CreateTask(t.Context(), &v1.CreateTaskRequest{Name: "report", Policy: policy}))(t)
	equal(t, "the task", fmt.Sprint(task.State, task.Name, task.KeyId, task.Policy), "activereport"+admin.keyID+policy)

	options, read := glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}, glovebox.Command{Args: []string{"cat", "/etc/passwd"}}
	run := must(admin.Run(t.Context(), options, read))(t)
	equal(t, "task", run.TaskId, task.Id)
	equal(t, "stderr", run.Stderr, "cat: /etc/passwd: Permission denied\n")
	options.Policy = "files: {deny: []}"
	stack.Refused(t, errOf(admin.Run(t.Context(), options, read)), connect.CodeInvalidArgument, "policy: ")

	own := must(admin.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process", Policy: policy}, read))(t)
	equal(t, "the policy of a run's own task", must(admin.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: own.TaskId}))(t).Policy, policy)
}

func TestStopKillsATaskAndNothingElse(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	task := must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	options := glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}
	sandbox, outside := must(admin.CreateSandbox(ctx, options))(t), admin.newSandbox(t)
	inSandbox := sleeper(t, sandbox)
	alone := must(admin.Start(ctx, options, glovebox.Command{Args: []string{"sleep", "600"}}))(t)

	for range 2 {
		equal(t, "state", must(admin.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: task.Id}))(t).State, "stopped")
		equal(t, "live sandboxes", admin.live(t), 1)
	}
	equal(t, "the run in a sandbox", must(admin.Runs.GetRun(ctx, &v1.GetRunRequest{Id: inSandbox.Id}))(t).Ending, "killed")
	equal(t, "the run on its own", must(alone.Wait())(t).Ending, "killed")
	equal(t, "the sandbox", must(sandbox.Info(ctx))(t).Ending, "killed")
	equal(t, "another task's sandbox", shell(t, outside, "echo alive"), "alive\n")
	stack.Refused(t, errOf(admin.CreateSandbox(ctx, options)), connect.CodeFailedPrecondition, "stopped")
	stack.Refused(t, errOf(sandbox.Exec(ctx, glovebox.Command{Args: []string{"true"}})), connect.CodeFailedPrecondition, "ended")
}

func TestNoCreateSlipsPastAStop(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	for round := range 12 {
		task := must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
		var turn atomic.Int32
		_, errs := race(7, func() (any, error) {
			switch turn := int(turn.Add(1)); {
			case turn == 4:
				time.Sleep(time.Duration(round%6) * time.Millisecond) // Each round meets the creates at another stage.
				return admin.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: task.Id})
			case turn%2 == 0:
				return admin.Runs.CreateRun(ctx, &v1.CreateRunRequest{Isolation: "process", TaskId: task.Id, Command: []string{"sleep", "600"}})
			default:
				return admin.Sandboxes.CreateSandbox(ctx, &v1.CreateSandboxRequest{Isolation: "process", TaskId: task.Id})
			}
		})
		for _, err := range errs {
			stack.Refused(t, err, connect.CodeFailedPrecondition)
		}
		equal(t, "live sandboxes", admin.live(t), 0)
	}
	// No host failed, so nothing was lost.
	for _, sandbox := range stack.All(t, admin.ListSandboxes(ctx, glovebox.SandboxFilter{State: "all"})) {
		equal(t, "a sandbox's ending", sandbox.Ending, "killed")
	}
	for _, run := range stack.All(t, admin.ListRuns(ctx, glovebox.RunFilter{})) {
		equal(t, "a run's ending", run.Ending, "killed")
	}
}
