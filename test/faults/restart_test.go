package faults

import (
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestDataSurvivesARestart(t *testing.T) {
	t.Parallel()
	s := stack.Start(t)
	tenant, ctx, operatorKey := s.NewTenant(t), t.Context(), s.Key
	revoked := stack.Must(tenant.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}))(t)
	stack.Must(tenant.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: revoked.Id}))(t)
	task := stack.Must(tenant.CreateTask(ctx, &v1.CreateTaskRequest{Name: "report", Policy: "files: {deny: [/etc/passwd]}"}))(t)
	once := func() *v1.Run {
		return stack.Must(tenant.Run(glovebox.WithIdempotencyKey(ctx, "once"), inProcess, sh("cat /proc/sys/kernel/random/uuid; exit 3")))(t)
	}
	first := once()
	sandbox := stack.Must(tenant.CreateSandbox(ctx, inProcess))(t)
	cut := stack.Must(sandbox.Background(ctx, sh("echo so far; touch written; sleep 600"), glovebox.BackgroundOptions{}))(t)
	shell(t, sandbox, "until test -e written; do sleep 0.01; done")

	s.Restart(t)
	tenant.Close()
	if s.Key != operatorKey {
		t.Error("the operator's key changed")
	}
	if again := once(); !proto.Equal(again, first) || first.Stdout == "" {
		t.Errorf("a repeat got %v, and the first %v", again, first)
	}
	if got := stack.Must(tenant.Tasks.GetTask(ctx, &v1.GetTaskRequest{Id: task.Id}))(t); !proto.Equal(got, task) {
		t.Errorf("the task is %v, and was %v", got, task)
	}
	_, err := s.ClientFor(t, revoked.GetKey()).Tasks.ListTasks(ctx, &v1.ListTasksRequest{})
	stack.Refused(t, err, connect.CodeUnauthenticated)
	// A stop ends sandboxes, and records that before the API goes.
	if got := stack.Must(tenant.Runs.GetRun(ctx, &v1.GetRunRequest{Id: cut.Id}))(t); got.Ending != "killed" || got.Stdout != "so far\n" {
		t.Errorf("the run that the stop cut off is %v", got)
	}
	if got := stack.Must(sandbox.Info(ctx))(t); got.Ending != "killed" {
		t.Errorf("the sandbox is %v", got)
	}
	settled(t, s, tenant, 0)
	eventsMatch(t, tenant)
}
