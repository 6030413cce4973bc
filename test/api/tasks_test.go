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
	task := stack.Must(admin.CreateTask(t.Context(), &v1.CreateTaskRequest{Name: "report", Policy: policy}))(t)
	stack.Equal(t, "the task", fmt.Sprint(task.State, task.Name, task.KeyId, task.Policy), "activereport"+admin.keyID+policy)

	options, read := glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}, glovebox.Command{Args: []string{"cat", "/etc/passwd"}}
	run := stack.Must(admin.Run(t.Context(), options, read))(t)
	stack.Equal(t, "task", run.TaskId, task.Id)
	stack.Equal(t, "stderr", run.Stderr, "cat: /etc/passwd: Permission denied\n")
	options.Policy = "files: {deny: []}"
	stack.Refused(t, stack.ErrOf(admin.Run(t.Context(), options, read)), connect.CodeInvalidArgument, "policy: ")

	own := stack.Must(admin.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process", Policy: policy}, read))(t)
	stack.Equal(t, "the policy of a run's own task", stack.Must(admin.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: own.TaskId}))(t).Policy, policy)
}

func TestStopKillsATaskAndNothingElse(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	task := stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	options := glovebox.SandboxOptions{Isolation: "process", TaskID: task.Id}
	sandbox, outside := stack.Must(admin.CreateSandbox(ctx, options))(t), admin.newSandbox(t)
	inSandbox := sleeper(t, sandbox)
	alone := stack.Must(admin.Start(ctx, options, glovebox.Command{Args: []string{"sleep", "600"}}))(t)

	for range 2 {
		stack.Equal(t, "state", stack.Must(admin.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: task.Id}))(t).State, "stopped")
		stack.Equal(t, "live sandboxes", admin.live(t), 1)
	}
	stack.Equal(t, "the run in a sandbox", stack.Must(admin.Runs.GetRun(ctx, &v1.GetRunRequest{Id: inSandbox.Id}))(t).Ending, "killed")
	stack.Equal(t, "the run on its own", stack.Must(alone.Wait())(t).Ending, "killed")
	stack.Equal(t, "the sandbox", stack.Must(sandbox.Info(ctx))(t).Ending, "killed")
	stack.Equal(t, "another task's sandbox", shell(t, outside, "echo alive"), "alive\n")
	stack.Refused(t, stack.ErrOf(admin.CreateSandbox(ctx, options)), connect.CodeFailedPrecondition, "stopped")
	stack.Refused(t, stack.ErrOf(sandbox.Exec(ctx, glovebox.Command{Args: []string{"true"}})), connect.CodeFailedPrecondition, "ended")
}

func TestNoCreateSlipsPastAStop(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	for round := range 12 {
		task := stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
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
		stack.Equal(t, "live sandboxes", admin.live(t), 0)
	}
	// No host failed, so nothing was lost.
	for _, sandbox := range stack.All(t, admin.ListSandboxes(ctx, glovebox.SandboxFilter{State: "all"})) {
		stack.Equal(t, "a sandbox's ending", sandbox.Ending, "killed")
	}
	for _, run := range stack.All(t, admin.ListRuns(ctx, glovebox.RunFilter{})) {
		stack.Equal(t, "a run's ending", run.Ending, "killed")
	}
}
