package snapshots

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestLabelsGoWithEveryCopy(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	uncleared := stack.Shared(t).ClientFor(t, stack.Must(tenant.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: "runner"}))(t).GetKey())
	box := newBox(t, uncleared, options{Isolation: "process", Inputs: []*v1.Input{{Name: "secret", Content: []byte("marker7f3a"), Label: "confidential"}}})
	snapshot := stack.Must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)
	stack.Equal(t, "the snapshot, to that key", fmt.Sprint(snapshot.Labels, snapshot.Size), "[confidential] 0")

	clean := stack.Must(uncleared.CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t)
	for name, made := range map[string]*glovebox.Sandbox{
		"a fork":                   stack.Must(box.Fork(t.Context(), glovebox.ForkOptions{}))(t)[0],
		"a fork into another task": stack.Must(box.Fork(t.Context(), glovebox.ForkOptions{TaskID: clean.Id}))(t)[0],
		"a sandbox in a new task":  newBox(t, uncleared, options{SnapshotID: snapshot.Id, Policy: "egress: {default: deny}"}),
	} {
		run := stack.Must(made.Exec(t.Context(), sh("cat /inputs/secret")))(t)
		stack.Equal(t, name+": withheld", run.Withheld && !strings.Contains(run.String(), "marker"), true)
		stack.Equal(t, name+": to an admin", output(t, tenant.Sandbox(made.ID), "cat /inputs/secret"), "marker7f3a")
		task := stack.Must(tenant.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: made.Created.TaskId}))(t)
		stack.Equal(t, name+": labels", fmt.Sprint(task.Labels), "[confidential]")
	}
}

func TestACopyWidensNoLimit(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: "process", MemoryMiB: 64, Policy: "limits: {writes: 1}"})
	output(t, box, "head -c 30M /dev/zero | tr '\\0' x >file")
	snapshot := stack.Must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)
	for phrase, o := range map[string]options{"memory_mib": {MemoryMiB: 128}, "trust": {Trust: "api"}, "`limits`": {Policy: "limits: {writes: 2}"}} {
		o.SnapshotID = snapshot.Id
		stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), o)), connect.CodeInvalidArgument, phrase)
	}
	loose := stack.Must(tenant.CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t)
	stack.Refused(t, stack.ErrOf(box.Fork(t.Context(), glovebox.ForkOptions{TaskID: loose.Id})), connect.CodeInvalidArgument, "`limits`")

	configure(t, tenant, &v1.TenantSettings{MaxSandboxes: new(uint32(3))})
	stack.Refused(t, stack.ErrOf(box.Fork(t.Context(), glovebox.ForkOptions{Count: 3})), connect.CodeResourceExhausted, "room for 2")
	once := glovebox.WithIdempotencyKey(t.Context(), "once")
	forks, again := stack.Must(box.Fork(once, glovebox.ForkOptions{Count: 2}))(t), stack.Must(box.Fork(once, glovebox.ForkOptions{Count: 2}))(t)
	stack.Equal(t, "a repeat", again[0].ID+again[1].ID, forks[0].ID+forks[1].ID)
	stack.Equal(t, "their task", forks[0].Created.TaskId, box.Created.TaskId)
	stack.Equal(t, "what is stored", len(stored(t, tenant)), 1)
	// The 30 MiB of files count against the copy's 64, as they do against its parent's.
	stack.Equal(t, "40 MiB more", stack.Must(forks[0].Exec(t.Context(), sh("exec python3 -c 'x = b\"x\" * (40 << 20)'")))(t).Ending, "out_of_memory")

	stack.Must(forks[1].Kill(t.Context()))(t)
	configure(t, tenant, &v1.TenantSettings{MinIsolation: new("microvm")})
	stack.Eventually(t, func() error {
		made, err := tenant.CreateSandbox(t.Context(), options{SnapshotID: snapshot.Id})
		if err == nil {
			stack.Must(made.Kill(t.Context()))(t)
		} else if strings.Contains(err.Error(), "min_isolation") {
			return nil
		}
		return fmt.Errorf("below the floor: %w", err)
	})
}

func TestEachForkNeedsItsOwnApproval(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	configure(t, tenant, &v1.TenantSettings{TwoPerson: new(false)})
	asked := 0
	approve := func(id string) {
		asked++
		stack.Eventually(t, func() error { return stack.ErrOf(tenant.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})) })
	}
	box := newBox(t, tenant.Client, options{Isolation: "process", Policy: "risk: [deploy]", OnWaiting: approve})
	output(t, box, "echo kept >file")
	forks := stack.Must(box.Fork(t.Context(), glovebox.ForkOptions{Count: 2, OnWaiting: approve}))(t)
	stack.Equal(t, "approvals", asked, 3)
	stack.Equal(t, "a copy's file", output(t, forks[1], "cat file"), "kept\n")
	awaitErased(t, tenant)

	deny := func(id string) { stack.Must(tenant.Approvals.Deny(t.Context(), &v1.DenyRequest{Id: id}))(t) }
	_, err := box.Fork(t.Context(), glovebox.ForkOptions{Count: 2, OnWaiting: deny})
	stack.Equal(t, "a denied fork fails", err != nil, true)
	awaitErased(t, tenant)
}

func TestWhoShapedASnapshotCannotApproveItsCopy(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	keyOf := func(role, owner string) *glovebox.Client {
		key := stack.Must(stack.Shared(t).Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: tenant.Name, Role: role, Owner: owner}))(t)
		return stack.Shared(t).ClientFor(t, key.GetKey())
	}
	developer, meddler, copier, reviewer := keyOf("runner", "developer"), keyOf("admin", "meddler"), keyOf("admin", "copier"), keyOf("approver", "reviewer")
	approve := func(id string) { stack.Must(reviewer.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id}))(t) }
	const policy = "risk: [deploy]"
	box := newBox(t, developer, options{Isolation: "process", Policy: policy, Env: map[string]string{"OLD": "1"}, OnWaiting: approve})
	output(t, meddler.Sandbox(box.ID), "echo planted >file")
	snapshot := stack.Must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)

	existing := stack.Must(copier.CreateTask(t.Context(), &v1.CreateTaskRequest{Policy: policy}))(t)
	for name, o := range map[string]options{"a new task": {Policy: policy}, "another task": {TaskID: existing.Id}} {
		o.SnapshotID, o.Env = snapshot.Id, map[string]string{"NEW": "1"}
		o.OnWaiting = func(id string) {
			asked := stack.Must(reviewer.GetApproval(t.Context(), id))(t)
			stack.Equal(t, name+": askers and variables", fmt.Sprint(asked.CoAskers, asked.GetExecution().GetEnvNames()), "[meddler developer] [NEW OLD]")
			stack.Refused(t, stack.ErrOf(meddler.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})), connect.CodePermissionDenied, "two-person")
			approve(id)
		}
		newBox(t, copier, o)
	}
}

func TestAPausedSandboxHoldsASlotOnlyOnAHost(t *testing.T) {
	eachKind(t, func(t *testing.T, isolation string) {
		tenant := stack.Shared(t).NewTenant(t)
		configure(t, tenant, &v1.TenantSettings{MaxSandboxes: new(uint32(1))})
		box := newBox(t, tenant.Client, options{Isolation: isolation})
		stack.Must(box.Pause(t.Context()))(t)
		other, err := tenant.CreateSandbox(t.Context(), options{Isolation: "process"})
		if isolation == "process" {
			stack.Refused(t, err, connect.CodeResourceExhausted)
		} else {
			stack.Check(t, err)
			stack.Refused(t, stack.ErrOf(box.Resume(t.Context())), connect.CodeResourceExhausted, "max_sandboxes")
			stack.Must(other.Kill(t.Context()))(t)
		}
		// However calls race, the count ends right.
		var calls sync.WaitGroup
		for i := range 6 {
			calls.Go(func() {
				call := box.Resume
				if i%3 == 1 {
					call = box.Pause
				}
				if _, err := call(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		stack.Must(box.Resume(t.Context()))(t)
		stack.Equal(t, "afterwards", output(t, box, "echo running"), "running\n")
		stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), options{Isolation: "process"})), connect.CodeResourceExhausted)
		calls.Go(func() { _, _ = box.Pause(t.Context()) })
		time.Sleep(30 * time.Millisecond)
		stack.Equal(t, "a kill during a pause", stack.Must(box.Kill(t.Context()))(t).Ending, "killed")
		calls.Wait()
		newBox(t, tenant.Client, options{Isolation: "process"})
		stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), options{Isolation: "process"})), connect.CodeResourceExhausted)
		awaitErased(t, tenant)
	})
}

func TestAFloorAndAStopReachAPausedSandbox(t *testing.T) {
	eachKind(t, func(t *testing.T, isolation string) {
		tenant := stack.Shared(t).NewTenant(t)
		box := newBox(t, tenant.Client, options{Isolation: isolation})
		sleeper := stack.Must(box.Start(t.Context(), sh("sleep 600")))(t)
		stack.Must(box.Pause(t.Context()))(t)
		configure(t, tenant, &v1.TenantSettings{MaxMemoryMib: new(uint32(64))})
		stack.Refused(t, stack.ErrOf(box.Resume(t.Context())), connect.CodeFailedPrecondition, "stays paused", "max_memory_mib")
		stack.Must(tenant.Tasks.StopTask(t.Context(), &v1.StopTaskRequest{Id: box.Created.TaskId}))(t)
		stack.Equal(t, "after the stop", state(t, box), "ended killed")
		stack.Equal(t, "its run", stack.Must(sleeper.Wait())(t).Ending, "killed")
		awaitErased(t, tenant)
	})
}

func TestAFrozenSandboxExpires(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: "process"})
	sleeper := stack.Must(box.Start(t.Context(), sh("sleep 600")))(t)
	configure(t, tenant, &v1.TenantSettings{MaxTtl: durationpb.New(time.Second)})
	stack.Must(box.Pause(t.Context()))(t)
	stack.Equal(t, "its run", stack.Must(sleeper.Wait())(t).Ending, "timeout")
	awaitState(t, box, "ended expired")
}
