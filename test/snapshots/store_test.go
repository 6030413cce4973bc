package snapshots

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestADamagedSnapshotIsRefusedByName(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: "process"})
	// Random bytes do not compress, so without encryption they would be stored as they are.
	marker := output(t, box, "head -c 2M /dev/urandom >file; head -c 32 file | od -An -tx1")
	var plain bytes.Buffer
	stack.Must(box.ReadFile(t.Context(), "file", &plain))(t)
	snapshot, other := stack.Must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t), stack.Must(box.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)
	path := folderOf(t, tenant) + "/" + snapshot.Id
	whole := stack.Must(os.ReadFile(path))(t)
	stack.Equal(t, "its size", snapshot.Size, uint64(len(whole)))
	stack.Equal(t, "whether the store has the file's bytes", bytes.Contains(whole, plain.Bytes()[1<<20:][:32]), false)

	flipped := slices.Clone(whole)
	flipped[len(flipped)-100] ^= 1
	for name, damaged := range map[string][]byte{
		"flipped": flipped, "cut short": whole[:len(whole)-1], "halved": whole[:len(whole)/2], "longer": append(slices.Clone(whole), 0), "empty": {},
		"another": stack.Must(os.ReadFile(folderOf(t, tenant) + "/" + other.Id))(t),
	} {
		t.Run(name, func(t *testing.T) {
			stack.Check(t, os.WriteFile(path, damaged, 0))
			stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), options{SnapshotID: snapshot.Id})), connect.CodeDataLoss, snapshot.Id, "damaged")
		})
	}
	stack.Equal(t, "live sandboxes", len(stack.All(t, tenant.ListSandboxes(t.Context(), glovebox.SandboxFilter{}))), 1)
	stack.Check(t, os.WriteFile(path, whole, 0))
	stack.Equal(t, "once it is whole again", output(t, newBox(t, tenant.Client, options{SnapshotID: snapshot.Id}), "head -c 32 file | od -An -tx1"), marker)
	stack.Check(t, os.Remove(path))
	stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), options{SnapshotID: snapshot.Id})), connect.CodeDataLoss, snapshot.Id, "missing")
}

func TestAFailedPauseLeavesItRunningAndAFailedResumePaused(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: *withMemory})
	waiter := stack.Must(box.Start(t.Context(), sh("until [ -e stop ]; do sleep 0.05; done; echo done")))(t)
	output(t, box, "head -c 20M /dev/urandom >large")
	stack.Refused(t, stack.ErrOf(box.Pause(t.Context())), connect.CodeResourceExhausted, "was not paused", "16 MiB")
	stack.Equal(t, "after a failed pause", state(t, box), "running")
	stack.Equal(t, "what it stored", len(stored(t, tenant)), 0)

	output(t, box, "rm large")
	stack.Must(box.Pause(t.Context()))(t)
	path := stored(t, tenant)[0]
	whole := stack.Must(os.ReadFile(path))(t)
	stack.Check(t, os.WriteFile(path, whole[:len(whole)-1], 0))
	stack.Refused(t, stack.ErrOf(box.Resume(t.Context())), connect.CodeDataLoss, box.ID, "damaged")
	stack.Equal(t, "after a failed resume", state(t, box), "paused")
	stack.Check(t, os.WriteFile(path, whole, 0))
	stack.Must(box.Resume(t.Context()))(t)
	output(t, box, "touch stop")
	stack.Equal(t, "the command that ran through it all", stack.Must(waiter.Wait())(t).Stdout, "done\n")
	awaitErased(t, tenant)
}

func TestSnapshotsAreBoundedAndErased(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	box := newBox(t, tenant.Client, options{Isolation: "process"})
	take := func(ttl time.Duration) (*glovebox.Snapshot, error) {
		return box.Snapshot(t.Context(), glovebox.SnapshotOptions{TTL: ttl})
	}
	stack.Refused(t, stack.ErrOf(take(1000*time.Hour)), connect.CodeInvalidArgument, "ttl", "168h")
	stack.Must(take(time.Second))(t)
	awaitErased(t, tenant)

	once := glovebox.WithIdempotencyKey(t.Context(), "once")
	first := stack.Must(box.Snapshot(once, glovebox.SnapshotOptions{}))(t)
	stack.Equal(t, "a repeat", stack.Must(box.Snapshot(once, glovebox.SnapshotOptions{}))(t).Id, first.Id)
	stack.Must(take(0))(t)
	stack.Must(take(0))(t)
	stack.Refused(t, stack.ErrOf(take(0)), connect.CodeResourceExhausted, "--max-snapshots")
	stack.Check(t, tenant.DeleteSnapshot(t.Context(), first.Id))
	stack.Equal(t, "after a deletion", len(stored(t, tenant)), 2)

	output(t, box, "mkdir -p $(printf 'a/%.0s' $(seq 2100))")
	stack.Refused(t, stack.ErrOf(take(0)), connect.CodeFailedPrecondition, "nested more than 2048")
	stack.Equal(t, "afterwards", output(t, box, "echo running"), "running\n")

	stack.Must(stack.Shared(t).Client.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: tenant.Name}))(t)
	awaitErased(t, tenant)
}
