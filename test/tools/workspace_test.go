package tools

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// approveAsWritten approves packs without an override.
func (d *desk) approveAsWritten(packs ...string) {
	for _, name := range packs {
		_, err := d.admin.Tools.Packs.ApprovePack(d.t.Context(), &toolsv1.ApprovePackRequest{Name: name})
		stack.Check(d.t, err)
	}
}

func (d *desk) handles() (handles []string) {
	d.t.Helper()
	for _, item := range d.call("workspace.list", nil).ok().Output.Fields["workspaces"].GetListValue().GetValues() {
		handles = append(handles, item.GetStructValue().Fields["workspace"].GetStringValue())
	}
	return handles
}

func TestAWorkspaceIsSharedByOneKeysCallsUntilItIsClosed(t *testing.T) {
	d := newDesk(t, "workspace.open", "workspace.close", "workspace.list", "shell.run", "python.run", "fs.read")
	first, second := d.open(nil), d.open(nil)
	first.sh("echo kept > a")
	first.call("python.run", given{"code": "print(open('a').read(), end='')"}).has("stdout", "kept\n")
	second.call("fs.read", given{"path": "a"}).fails("not_found")
	d.same("the key's workspaces", d.handles(), []string{first.workspace, second.workspace})

	for _, role := range []string{"agent", "admin"} {
		other := d.as(&v1.CreateKeyRequest{Role: role})
		other.call("fs.read", given{"workspace": first.workspace, "path": "a"}).fails("not_found", "has no workspace")
		other.call("shell.run", given{"workspace": first.workspace, "command": "rm a"}).fails("not_found", "has no workspace")
		other.call("workspace.close", given{"workspace": first.workspace}).fails("not_found", "has no workspace")
		d.same("another key's workspaces", other.handles(), []string{})
	}
	first.call("fs.read", given{"path": "a"}).has("content", "kept\n")

	first.call("workspace.close", nil).has("ending", "closed")
	first.call("workspace.close", nil).has("ending", "closed")
	first.call("fs.read", given{"path": "a"}).fails("not_found", "it was closed")
	_, err := d.admin.Sandbox(d.sandboxes("live")[0].Id).Kill(t.Context())
	stack.Check(t, err)
	second.call("shell.run", given{"command": "true"}).fails("not_found", "killed")
	d.same("the key's workspaces", d.handles(), []string{})
}

func TestAWorkspaceLivesWhileItIsUsedWithinTheTenantsLimit(t *testing.T) {
	d := newDesk(t, "workspace.open", "shell.run", "fs.list")
	w := d.open(nil)
	before := d.sandboxes("live")[0].ExpiresAt.AsTime()
	w.call("fs.list", nil).ok()
	if after := d.sandboxes("live")[0].ExpiresAt.AsTime(); !after.After(before) || time.Until(after) < 29*time.Minute || time.Until(after) > 30*time.Minute {
		t.Errorf("a use moved its end from %v to %v", before, after)
	}

	short := d.open(given{"idle_seconds": 1})
	d.awaitLive(1)
	short.call("fs.list", nil).fails("not_found", "not used in time")
	// A day later, the next open sweeps its row away.
	_, err := superuserOf(t, d.stack, "tools").Exec(t.Context(), "UPDATE workspaces SET expires_at = expires_at - interval '25 hours' WHERE id = $1", short.workspace)
	stack.Check(t, err)

	_, err = d.stack.Client.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{
		Name: d.admin.Name, Settings: &v1.TenantSettings{MaxTtl: durationpb.New(45 * time.Second)},
	})
	stack.Check(t, err)
	d.call("workspace.open", nil).has("idle_seconds", 45, "template", "base", "isolation", "process")
	short.call("fs.list", nil).fails("not_found", "has no workspace")
	w.sh("true")
	w.call("fs.list", nil).ok()
}

func TestAKeyHasOnlySoManyWorkspaces(t *testing.T) {
	d := newDesk(t, "workspace.open", "workspace.list")
	var opening sync.WaitGroup
	var refused atomic.Int32
	request := d.request("workspace.open", nil)
	for range 18 {
		opening.Go(func() {
			if result, _ := d.agent.Packs.CallPack(t.Context(), request); result.GetError().GetCode() == "limit" {
				refused.Add(1)
			}
		})
	}
	opening.Wait()
	d.same("refused", refused.Load(), 2)
	d.awaitLive(16)
	d.call("workspace.open", nil).fails("limit", "16 workspaces")

	// Those that have ended behind the tool layer's back make room.
	for _, sandbox := range d.sandboxes("live") {
		_, err := d.admin.Sandbox(sandbox.Id).Kill(t.Context())
		stack.Check(t, err)
	}
	w := d.open(nil)
	d.same("the key's workspaces", d.handles(), []string{w.workspace})
}

func TestAPackNeverRunsInAWorkspaceWeakerThanItself(t *testing.T) {
	d := newDesk(t, "workspace.open")
	w := d.open(nil)
	d.approveAsWritten("python.run", "git.status", "fs.list")
	stack.ApprovePack(t, d.admin.Tools, "fs.read", &toolsv1.Terms{Isolation: "microvm"})
	w.call("python.run", given{"code": "1"}).fails("denied", "needs the isolation gvisor", "only process")
	w.call("git.status", nil).fails("denied", "gvisor")
	w.call("fs.read", given{"path": "a"}).fails("denied", "microvm")
	d.same("runs", len(d.runs()), 0)
	w.call("fs.list", nil).has("entries", []any{})
}
