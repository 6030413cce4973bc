package budgets

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestARunawayTaskStopsAtItsBudget(t *testing.T) {
	own, ctx := newTenant(t, stack.Shared(t)), t.Context()
	const amount = "1.5"
	task := stack.Must(own.CreateTask(ctx, &v1.CreateTaskRequest{Budget: amount}))(t)
	if task.Budget != amount || task.BudgetState != "ok" {
		t.Errorf("the new task is %v", task)
	}
	run := stack.Must(own.Run(ctx, inTask(task.Id), busyLoop))(t)
	own.checkOvershoot(t, run, amount)
	stack.Contains(t, run.Message, task.Id)
	own.announces(t, "set warned refusing stopped")

	if task = stack.Must(own.Tasks.GetTask(ctx, &v1.GetTaskRequest{Id: task.Id}))(t); task.State != "stopped" || task.BudgetState != "stopped" {
		t.Errorf("the task is %v", task)
	}
	stack.Refused(t, stack.ErrOf(own.Run(ctx, inTask(task.Id), trivial)), connect.CodeResourceExhausted, task.Id, amount, "a larger budget")
	stack.Must(own.Run(ctx, small, trivial))(t) // Other tasks go on.
}

func TestATenantStopsAtItsBudgetUntilThatIsRaised(t *testing.T) {
	own, ctx := newTenant(t, stack.Shared(t)), t.Context()
	const amount = "1.5"
	own.setBudget(t, amount)
	own.checkOvershoot(t, stack.Must(own.Run(ctx, small, busyLoop))(t), amount)
	stack.Refused(t, stack.ErrOf(own.Run(ctx, small, trivial)), connect.CodeResourceExhausted, "monthly budget", "--budget")
	stack.Refused(t, stack.ErrOf(own.CreateTask(ctx, &v1.CreateTaskRequest{})), connect.CodeResourceExhausted, own.name)
	stack.Must(newTenant(t, stack.Shared(t)).Run(ctx, small, trivial))(t)

	// Neither the tenant nor the stop switch lifts it.
	_, err := own.Tenants.UpdateTenant(ctx, &v1.UpdateTenantRequest{Name: own.name, Settings: &v1.TenantSettings{Budget: new("")}})
	stack.Refused(t, err, connect.CodePermissionDenied, "operator")
	stack.Must(own.Tenants.ResumeTenant(ctx, &v1.ResumeTenantRequest{Name: own.name}))(t)
	stack.Refused(t, stack.ErrOf(own.CreateSandbox(ctx, small)), connect.CodeResourceExhausted, "budget")

	// Nor does raising it lift a person's stop.
	stack.Must(own.Tenants.StopTenant(ctx, &v1.StopTenantRequest{Name: own.name}))(t)
	own.setBudget(t, "1000")
	own.awaitState(t, "ok")
	stack.Refused(t, stack.ErrOf(own.Run(ctx, small, trivial)), connect.CodeFailedPrecondition, "stopped")
	stack.Must(own.Tenants.ResumeTenant(ctx, &v1.ResumeTenantRequest{Name: own.name}))(t)
	stack.Must(own.Run(ctx, small, trivial))(t)
	own.announces(t, "set warned refusing stopped set lifted")
}

func TestARefusingBudgetKillsNothing(t *testing.T) {
	own, ctx := newTenant(t, stack.Shared(t)), t.Context()
	// It ends by its CPU time, so that a busy machine leaves the sum as it is.
	spent := own.spent(t, stack.Must(own.Run(ctx, small, glovebox.Command{Args: []string{"sh", "-c", "ulimit -t 1; while :; do :; done"}}))(t))
	idle := stack.Must(own.CreateSandbox(ctx, small))(t)
	own.setBudget(t, strconv.FormatFloat(spent/0.955, 'f', 6, 64))
	own.awaitState(t, "refusing")

	stack.Refused(t, stack.ErrOf(idle.Exec(ctx, trivial)), connect.CodeResourceExhausted, "95%")
	stack.Refused(t, stack.ErrOf(idle.Extend(ctx, time.Hour)), connect.CodeResourceExhausted, "95%")
	stack.Refused(t, stack.ErrOf(own.CreateSandbox(ctx, small)), connect.CodeResourceExhausted, "95%")
	stack.Must(idle.WriteFile(ctx, "note", strings.NewReader("still here"), 0))(t)

	own.setBudget(t, "")
	stack.Must(idle.Exec(ctx, trivial))(t)
	own.announces(t, "set warned refusing set lifted")
}

func TestABudgetOfZeroAdmitsNothing(t *testing.T) {
	own, ctx := newTenant(t, stack.Shared(t)), t.Context()
	task := stack.Must(own.CreateTask(ctx, &v1.CreateTaskRequest{Budget: "0.00"}))(t)
	stack.Refused(t, stack.ErrOf(own.Run(ctx, inTask(task.Id), trivial)), connect.CodeResourceExhausted, task.Id, "budget of 0.00")

	sandbox := stack.Must(own.CreateSandbox(ctx, small))(t)
	run := stack.Must(sandbox.Background(ctx, sleeping, glovebox.BackgroundOptions{}))(t)
	waiting := stack.Must(own.Runs.CreateRun(ctx, &v1.CreateRunRequest{Command: trivial.Args, Isolation: "process", Policy: "risk: [write]"}))(t)
	if stopped := own.setBudget(t, "0"); stopped.BudgetState != "stopped" || stopped.StoppedAt != nil {
		t.Errorf("the tenant is %v", stopped)
	}
	stack.Refused(t, stack.ErrOf(own.Run(ctx, small, trivial)), connect.CodeResourceExhausted, "budget of 0")
	stack.Contains(t, own.awaitRun(t, run.Id).Message, own.name, "budget")
	if state := stack.Must(own.GetApproval(ctx, waiting.ApprovalId))(t).State; state != "denied" {
		t.Errorf("the approval that was pending is %s", state)
	}
	own.announces(t, "set warned refusing stopped set warned refusing stopped")
}
