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
	uncleared := stack.Shared(t).ClientFor(t, must(tenant.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: "runner"}))(t).GetKey())
	box := newBox(t, uncleared, options{Isolation: "process", Inputs: []*v1.Input{{Name: "secret", Content: []byte("marker7f3a"), Label: "confidential"}}})
	snapshot := must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)
	equal(t, "the snapshot, to that key", fmt.Sprint(snapshot.Labels, snapshot.Size), "[confidential] 0")

	clean := must(uncleared.CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t)
	for name, made := range map[string]*glovebox.Sandbox{
		"a fork":                   must(box.Fork(t.Context(), glovebox.ForkOptions{}))(t)[0],
		"a fork into another task": must(box.Fork(t.Context(), glovebox.ForkOptions{TaskID: clean.Id}))(t)[0],
		"a sandbox in a new task":  newBox(t, uncleared, options{SnapshotID: snapshot.Id, Policy: "egress: {default: deny}"}),
	} {
		run := must(made.Exec(t.Context(), sh("cat /inputs/secret")))(t)
		equal(t, name+": withheld", run.Withheld && !strings.Contains(run.String(), "marker"), true)
		equal(t, name+": to an admin", output(t, tenant.Sandbox(made.ID), "cat /inputs/secret"), "marker7f3a")
		task := must(tenant.Tasks.GetTask(t.Context(), &v1.GetTaskRequest{Id: made.Created.TaskId}))(t)
		equal(t, name+": labels", fmt.Sprint(task.Labels), "[confidential]")
	}
}

func TestACopyWidensNoLimit(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: "process", MemoryMiB: 64, Policy: "limits: {writes: 1}"})
	output(t, box, "head -c 30M /dev/zero | tr '\\0' x >file")
	snapshot := must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)
	for phrase, o := range map[string]options{"memory_mib": {MemoryMiB: 128}, "trust": {Trust: "api"}, "`limits`": {Policy: "limits: {writes: 2}"}} {
		o.SnapshotID = snapshot.Id
		stack.Refused(t, errOf(tenant.CreateSandbox(t.Context(), o)), connect.CodeInvalidArgument, phrase)
	}
	loose := must(tenant.CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t)
	stack.Refused(t, errOf(box.Fork(t.Context(), glovebox.ForkOptions{TaskID: loose.Id})), connect.CodeInvalidArgument, "`limits`")

	configure(t, tenant, &v1.TenantSettings{MaxSandboxes: new(uint32(3))})
	stack.Refused(t, errOf(box.Fork(t.Context(), glovebox.ForkOptions{Count: 3})), connect.CodeResourceExhausted, "room for 2")
	once := glovebox.WithIdempotencyKey(t.Context(), "once")
	forks, again := must(box.Fork(once, glovebox.ForkOptions{Count: 2}))(t), must(box.Fork(once, glovebox.ForkOptions{Count: 2}))(t)
	equal(t, "a repeat", again[0].ID+again[1].ID, forks[0].ID+forks[1].ID)
	equal(t, "their task", forks[0].Created.TaskId, box.Created.TaskId)
	equal(t, "what is stored", len(stored(t, tenant)), 1)
	// The 30 MiB of files count against the copy's 64, as they do against its parent's.
	equal(t, "40 MiB more", must(forks[0].Exec(t.Context(), sh("exec python3 -c 'x = b\"x\" * (40 << 20)'")))(t).Ending, "out_of_memory")

	must(forks[1].Kill(t.Context()))(t)
	configure(t, tenant, &v1.TenantSettings{MinIsolation: new("microvm")})
	stack.Eventually(t, func() error {
		made, err := tenant.CreateSandbox(t.Context(), options{SnapshotID: snapshot.Id})
		if err == nil {
			must(made.Kill(t.Context()))(t)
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
		stack.Eventually(t, func() error { return errOf(tenant.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})) })
	}
	box := newBox(t, tenant.Client, options{Isolation: "process", Policy: "risk: [deploy]", OnWaiting: approve})
	output(t, box, "echo kept >file")
	forks := must(box.Fork(t.Context(), glovebox.ForkOptions{Count: 2, OnWaiting: approve}))(t)
	equal(t, "approvals", asked, 3)
	equal(t, "a copy's file", output(t, forks[1], "cat file"), "kept\n")
	awaitErased(t, tenant)

	deny := func(id string) { must(tenant.Approvals.Deny(t.Context(), &v1.DenyRequest{Id: id}))(t) }
	_, err := box.Fork(t.Context(), glovebox.ForkOptions{Count: 2, OnWaiting: deny})
	equal(t, "a denied fork fails", err != nil, true)
	awaitErased(t, tenant)
}

func TestWhoShapedASnapshotCannotApproveItsCopy(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	keyOf := func(role, owner string) *glovebox.Client {
		key := must(stack.Shared(t).Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: tenant.Name, Role: role, Owner: owner}))(t)
		return stack.Shared(t).ClientFor(t, key.GetKey())
	}
	developer, meddler, copier, reviewer := keyOf("runner", "developer"), keyOf("admin", "meddler"), keyOf("admin", "copier"), keyOf("approver", "reviewer")
	approve := func(id string) { must(reviewer.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id}))(t) }
	const policy = "risk: [deploy]"
	box := newBox(t, developer, options{Isolation: "process", Policy: policy, Env: map[string]string{"OLD": "1"}, OnWaiting: approve})
	output(t, meddler.Sandbox(box.ID), "echo planted >file")
	snapshot := must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)

	existing := must(copier.CreateTask(t.Context(), &v1.CreateTaskRequest{Policy: policy}))(t)
	for name, o := range map[string]options{"a new task": {Policy: policy}, "another task": {TaskID: existing.Id}} {
		o.SnapshotID, o.Env = snapshot.Id, map[string]string{"NEW": "1"}
		o.OnWaiting = func(id string) {
			asked := must(reviewer.GetApproval(t.Context(), id))(t)
			equal(t, name+": askers and variables", fmt.Sprint(asked.CoAskers, asked.GetExecution().GetEnvNames()), "[meddler developer] [NEW OLD]")
			stack.Refused(t, errOf(meddler.Approvals.Approve(t.Context(), &v1.ApproveRequest{Id: id})), connect.CodePermissionDenied, "two-person")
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
		must(box.Pause(t.Context()))(t)
		other, err := tenant.CreateSandbox(t.Context(), options{Isolation: "process"})
		if isolation == "process" {
			stack.Refused(t, err, connect.CodeResourceExhausted)
		} else {
			stack.Check(t, err)
			stack.Refused(t, errOf(box.Resume(t.Context())), connect.CodeResourceExhausted, "max_sandboxes")
			must(other.Kill(t.Context()))(t)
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
		must(box.Resume(t.Context()))(t)
		equal(t, "afterwards", output(t, box, "echo running"), "running\n")
		stack.Refused(t, errOf(tenant.CreateSandbox(t.Context(), options{Isolation: "process"})), connect.CodeResourceExhausted)
		calls.Go(func() { _, _ = box.Pause(t.Context()) })
		time.Sleep(30 * time.Millisecond)
		equal(t, "a kill during a pause", must(box.Kill(t.Context()))(t).Ending, "killed")
		calls.Wait()
		newBox(t, tenant.Client, options{Isolation: "process"})
		stack.Refused(t, errOf(tenant.CreateSandbox(t.Context(), options{Isolation: "process"})), connect.CodeResourceExhausted)
		awaitErased(t, tenant)
	})
}

func TestAFloorAndAStopReachAPausedSandbox(t *testing.T) {
	eachKind(t, func(t *testing.T, isolation string) {
		tenant := stack.Shared(t).NewTenant(t)
		box := newBox(t, tenant.Client, options{Isolation: isolation})
		sleeper := must(box.Start(t.Context(), sh("sleep 600")))(t)
		must(box.Pause(t.Context()))(t)
		configure(t, tenant, &v1.TenantSettings{MaxMemoryMib: new(uint32(64))})
		stack.Refused(t, errOf(box.Resume(t.Context())), connect.CodeFailedPrecondition, "stays paused", "max_memory_mib")
		must(tenant.Tasks.StopTask(t.Context(), &v1.StopTaskRequest{Id: box.Created.TaskId}))(t)
		equal(t, "after the stop", state(t, box), "ended killed")
		equal(t, "its run", must(sleeper.Wait())(t).Ending, "killed")
		awaitErased(t, tenant)
	})
}

func TestAFrozenSandboxExpires(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: "process"})
	sleeper := must(box.Start(t.Context(), sh("sleep 600")))(t)
	configure(t, tenant, &v1.TenantSettings{MaxTtl: durationpb.New(time.Second)})
	must(box.Pause(t.Context()))(t)
	equal(t, "its run", must(sleeper.Wait())(t).Ending, "timeout")
	awaitState(t, box, "ended expired")
}
