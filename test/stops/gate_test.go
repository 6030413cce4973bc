package stops

import (
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// waiting returns a run that waits for an approval.
func (k key) waiting() *v1.Run {
	k.t.Helper()
	run := stack.Must(k.Runs.CreateRun(k.t.Context(), &v1.CreateRunRequest{
		Isolation: "process", Command: nothing.Args, Inputs: []*v1.Input{{Name: "people", Label: "pii"}},
	}))(k.t)
	stack.Equal(k.t, "the run", run.State, "waiting")
	return run
}

func (k key) approvalOf(run *v1.Run) string {
	k.t.Helper()
	return stack.Must(k.Approvals.GetApproval(k.t.Context(), &v1.GetApprovalRequest{Id: run.ApprovalId}))(k.t).State
}

func TestAStopDeniesWhatIsPendingForGood(t *testing.T) {
	eachScope(t, func(t *testing.T, noun string, sc scope) {
		admin := newAdmin(t, stack.Shared(t))
		runner := admin.newKey("runner")
		run, siblings := runner.waiting(), admin.newKey("runner").waiting()
		stack.Check(t, sc.stop(admin, runner))
		stack.Equal(t, "the approval", admin.approvalOf(run), "denied")
		stack.Equal(t, "another key's is pending", admin.approvalOf(siblings) == "pending", noun == "key")
		stack.Check(t, sc.resume(admin, runner))
		stack.Equal(t, "the approval after the resume", admin.approvalOf(run), "denied")
	})
}

func TestStoppingATaskAndRevokingAKeyReachTheGate(t *testing.T) {
	admin, ctx := newAdmin(t, stack.Shared(t)), t.Context()
	runner := admin.newKey("runner")
	first, second := runner.waiting(), runner.waiting()
	stack.Must(runner.Tasks.StopTask(ctx, &v1.StopTaskRequest{Id: first.TaskId}))(t)
	stack.Equal(t, "the stopped task's approval", admin.approvalOf(first), "denied")
	stack.Equal(t, "another task's", admin.approvalOf(second), "pending")
	stack.Must(admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: runner.id}))(t)
	stack.Equal(t, "the revoked key's", admin.approvalOf(second), "denied")
}
