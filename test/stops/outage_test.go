package stops

import (
	"errors"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestASilentGateDoesNotHoldUpTheKill(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Start(t), t.Context()
	admin, tenant := newAdmin(t, s), newAdmin(t, s)
	runner := admin.newKey("runner")
	sandboxes := []*glovebox.Sandbox{admin.newSandbox(), runner.newSandbox(), tenant.newSandbox()}
	stops := []func() error{
		func() error {
			return stack.ErrOf(admin.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: sandboxes[0].Created.TaskId}))
		},
		func() error { return admin.stopKey(runner) },
		func() error { return tenant.stopTenant(tenant) },
	}
	thaw := freeze(t, s, "gate")
	answers := make(chan error, 4)
	for _, stop := range stops {
		go func() { answers <- stop() }()
	}
	for _, sandbox := range sandboxes {
		awaitEnded(t, sandbox)
	}
	stack.Equal(t, "calls that have given up on the gate", len(answers), 0)
	go func() { answers <- admin.resumeKey(runner) }()
	stack.Must(admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: admin.newKey("runner").id}))(t)
	for range cap(answers) {
		stack.Refused(t, <-answers, connect.CodeUnavailable, "was stopped and stays so", "sandboxes are dead", "gate has not confirmed", "repeat")
	}
	refusedAsStopped(t, stack.ErrOf(runner.CreateSandbox(ctx, inProcess)))

	thaw()
	for _, stop := range stops {
		stack.Check(t, stop())
	}
	stack.Check(t, admin.resumeKey(runner))
	runner.newSandbox()
}

func TestASilentHostKeepsAStopInForce(t *testing.T) {
	t.Parallel()
	s := stack.Start(t)
	admin, tenant := newAdmin(t, s), newAdmin(t, s)
	runner := admin.newKey("runner")
	sandboxes := []*glovebox.Sandbox{runner.newSandbox(), tenant.newSandbox()}
	egress := rpc.Client("unix:"+s.RunPath("permits/api.sock"), nil)
	defer egress.CloseIdleConnections()
	permit := func(sandbox *glovebox.Sandbox) error {
		return stack.ErrOf(egressv1connect.NewPermitServiceClient(egress, rpc.BaseURL, rpc.Options()).GetPermit(
			t.Context(), &egressv1.GetPermitRequest{HostId: s.HostID, SandboxId: sandbox.ID}))
	}
	stack.Check(t, errors.Join(permit(sandboxes[0]), permit(sandboxes[1])))

	thaw := freeze(t, s, "hostagent")
	stops := []func() error{
		background(func() error { return admin.stopKey(runner) }),
		background(func() error { return tenant.stopTenant(tenant) }),
	}
	for _, sandbox := range sandboxes {
		stack.Eventually(t, func() error {
			if connect.CodeOf(permit(sandbox)) != connect.CodeNotFound {
				return errors.New("egress still gets a permit")
			}
			return nil
		})
		stack.Equal(t, "the ending of a sandbox without a permit", stack.Must(sandbox.Info(t.Context()))(t).Ending, "")
	}
	for _, err := range []error{admin.resumeKey(runner), stops[0](), stops[1]()} {
		stack.Refused(t, err, connect.CodeUnavailable, "may live until their host answers", "repeat")
	}
	refusedAsStopped(t, stack.ErrOf(runner.CreateTask(t.Context(), &v1.CreateTaskRequest{})))

	thaw()
	stack.Eventually(t, func() error { return admin.resumeKey(runner) })
	stack.Equal(t, "live sandboxes", admin.live(), 0)
}
