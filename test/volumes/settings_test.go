package volumes

import (
	"fmt"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

type notes = map[string]string

func TestMetadataFiltersListsAndGoesWithCopies(t *testing.T) {
	t.Parallel()
	tenant := stack.Shared(t).NewTenant(t)
	first := newBox(t, tenant.Client, options{Metadata: notes{"team": "a=b", "user": "1"}, Cwd: "/workspace/app/"})
	second := newBox(t, tenant.Client, options{Metadata: notes{"team": "a=b", "user": ""}})
	stack.Must(second.Kill(t.Context()))(t)
	list := func(filter glovebox.SandboxFilter) (ids string) {
		for info, err := range tenant.ListSandboxes(t.Context(), filter) {
			ids += stack.Must(info, err)(t).Id
		}
		return ids
	}
	stack.Equal(t, "live", list(glovebox.SandboxFilter{Metadata: notes{"team": "a=b"}}), first.ID)
	stack.Equal(t, "all", list(glovebox.SandboxFilter{State: "all", Metadata: notes{"team": "a=b"}}), second.ID+first.ID)
	stack.Equal(t, "by two", list(glovebox.SandboxFilter{State: "all", Metadata: notes{"team": "a=b", "user": ""}}), second.ID)
	stack.Equal(t, "in a task", list(glovebox.SandboxFilter{TaskID: first.Created.TaskId, Metadata: notes{"team": "a"}}), "")
	stack.Refused(t, stack.ErrOf(tenant.Sandboxes.ListSandboxes(t.Context(), &v1.ListSandboxesRequest{Metadata: []string{"team"}})), connect.CodeInvalidArgument, "NAME=value")
	stack.Refused(t, stack.ErrOf(tenant.Sandboxes.ListSandboxes(t.Context(), &v1.ListSandboxesRequest{Metadata: []string{"a=\x00"}})), connect.CodeInvalidArgument, "metadata")
	for _, bad := range []notes{{"a=b": ""}, {"": ""}, {"a\x00": ""}, {"a": "\x00"}} {
		stack.Refused(t, stack.ErrOf(tenant.CreateSandbox(t.Context(), options{Metadata: bad})), connect.CodeInvalidArgument, "metadata")
	}

	snapshot := stack.Must(first.Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t)
	copied := newBox(t, tenant.Client, options{SnapshotID: snapshot.Id, Metadata: notes{"user": "2"}})
	stack.Equal(t, "a copy", fmt.Sprint(copied.Created.Metadata), "map[team:a=b user:2]")
	stack.Equal(t, "its folder", output(t, copied, "pwd"), "/workspace/app")
}

func TestAWaitingSandboxShowsItsSettings(t *testing.T) {
	t.Parallel()
	client := stack.Shared(t).Client
	info := stack.Must(client.Sandboxes.CreateSandbox(t.Context(), &v1.CreateSandboxRequest{
		Isolation: "process", Policy: "risk: [deploy]", Metadata: notes{"a": "b"}, Cwd: "/tmp", OnExpiry: "pause",
	}))(t)
	stack.Equal(t, "its settings", fmt.Sprint(info.State, info.Metadata, info.Cwd, " ", info.OnExpiry), "waitingmap[a:b]/tmp pause")
	stack.Must(client.Sandbox(info.Id).Kill(t.Context()))(t)
}

func TestAWorkingFolderMustBeUsable(t *testing.T) {
	t.Parallel()
	for _, cwd := range []string{"app", "/usr/missing", "/etc/passwd", "/tmp/\x00"} {
		stack.Refused(t, stack.ErrOf(stack.Shared(t).Client.CreateSandbox(t.Context(), options{Isolation: "process", Cwd: cwd})), connect.CodeInvalidArgument, "cwd")
	}
}

func TestOnlyAnExactExtensionShortensALife(t *testing.T) {
	t.Parallel()
	box := newBox(t, stack.Shared(t).Client, options{TTL: time.Hour})
	stack.Equal(t, "after an extension", stack.Must(box.Extend(t.Context(), time.Minute))(t).ExpiresAt.AsTime(), box.Created.ExpiresAt.AsTime())
	stack.Equal(t, "after an exact one", time.Until(stack.Must(box.SetTTL(t.Context(), time.Minute))(t).ExpiresAt.AsTime()) <= time.Minute, true)
	stack.Must(box.SetTTL(t.Context(), time.Millisecond))(t)
	awaitState(t, box, "ended expired")
}

func TestASandboxPausesWhenItsTimeIsOver(t *testing.T) {
	t.Parallel()
	box := newBox(t, stack.Shared(t).Client, options{TTL: time.Hour, OnExpiry: "pause"})
	output(t, box, "echo kept >file")
	for range 2 {
		stack.Must(box.SetTTL(t.Context(), time.Millisecond))(t)
		awaitState(t, box, "paused")
		stack.Refused(t, stack.ErrOf(box.Exec(t.Context(), sh("true"))), connect.CodeFailedPrecondition, "is paused")
		stack.Equal(t, "its new life", time.Until(stack.Must(box.Resume(t.Context()))(t).ExpiresAt.AsTime()).Round(10*time.Minute), time.Hour)
		stack.Equal(t, "its file", output(t, box, "cat file"), "kept")
	}
}
