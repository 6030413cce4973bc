package api

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestTheLogHasWhatWasDoneToASandboxAndWatchersDoNot(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	runner := admin.newKey(t, "runner")
	sandbox := runner.Sandbox(stack.Must(runner.Sandboxes.CreateSandbox(ctx, &v1.CreateSandboxRequest{
		Isolation: "process", Cpus: 0.5, Inputs: []*v1.Input{{Name: "private-input", Content: []byte("given")}},
	}))(t).Id)
	stack.Must(sandbox.WriteFile(ctx, "private-note", strings.NewReader("written"), 0))(t)
	stack.Must(sandbox.ReadFile(ctx, "private-note", io.Discard))(t)
	stack.Check(t, runner.http(t, "GET", "/v1/sandboxes/"+sandbox.ID+"/files/content?path=private-note&offset=4", "").err())
	stack.Refused(t, stack.ErrOf(sandbox.ReadFile(ctx, "private-missing", io.Discard)), connect.CodeNotFound)
	stack.Must(sandbox.MakeFolder(ctx, "private-folder"))(t)
	stack.Must(sandbox.Move(ctx, "private-note", "private-folder/moved"))(t)
	stack.Check(t, sandbox.Remove(ctx, "private-folder/moved"))

	upload := stack.Must(runner.Files.WriteFile(ctx))(t)
	stack.Check(t, upload.Send(&v1.WriteFileRequest{Header: &v1.UploadHeader{SandboxId: sandbox.ID, Path: "private-half"}, Data: []byte("half")}))
	stack.Refused(t, stack.ErrOf(upload.CloseAndReceive()), connect.CodeInvalidArgument, "abandoned")

	run := stack.Must(sandbox.Background(ctx, glovebox.Command{Args: sh("cat; : private-command")}, glovebox.BackgroundOptions{OpenStdin: true}))(t)
	stack.Must(runner.Runs.WriteRunInput(ctx, &v1.WriteRunInputRequest{Id: run.Id, Data: []byte("typed-password")}))(t)
	stack.Check(t, runner.Signal(ctx, run.Id, "KILL"))

	stack.Must(sandbox.AddInputWith(ctx, "private-late", strings.NewReader("late"), glovebox.InputOptions{Label: "finance"}))(t)
	stack.Refused(t, stack.ErrOf(sandbox.ReadFile(ctx, "/inputs/private-late", io.Discard)), connect.CodePermissionDenied, "finance")

	for _, want := range [][]string{
		{"sandbox.created", "host", admin.stack.HostID, "owner_key", runner.keyID, "cpus", "0.5", "memory_mib", "512", "policy_sha256", hashOf("")},
		{"file.written", "kind", "input", "path", "private-input", "bytes", "5", "sha256", hashOf("given")},
		{"file.written", "kind", "file", "path", "private-note", "bytes", "7", "sha256", hashOf("written"), "outcome", "done", "user", "user"},
		{"file.read", "kind", "file", "path", "private-note", "bytes", "7", "sha256", hashOf("written"), "outcome", "done", "user", "user"},
		{"file.read", "offset", "4", "sha256", hashOf("ten")},
		{"file.read", "path", "private-missing", "outcome", "failed"},
		{"file.changed", "op", "mkdir", "path", "private-folder", "user", "user"},
		{"file.changed", "op", "move", "path", "private-note", "destination", "private-folder/moved"},
		{"file.changed", "op", "remove", "path", "private-folder/moved", "user", "user"},
		{"file.written", "path", "private-half", "bytes", "4", "outcome", "broke_off"},
		{"run.started", "command", `sh -c "cat; : private-command"`, "user", "user"},
		{"run.input", "count", "1", "bytes", "14"},
		{"run.signaled", "signal", "KILL"},
		{"file.written", "kind", "input", "path", "private-late", "label", "finance"},
		{"file.read", "path", "/inputs/private-late", "bytes", "0", "outcome", "withheld"},
	} {
		entry := admin.logged(t, want[0], want[1:]...)
		stack.Equal(t, fmt.Sprint("who did ", want), entry.KeyId+" "+entry.SandboxId, runner.keyID+" "+sandbox.ID)
	}
	stack.Equal(t, "standard input is logged", strings.Contains(admin.http(t, "GET", "/v1/audit/export", "").body, "typed-password"), false)

	watched := fmt.Sprint(admin.history(t))
	stack.Contains(t, watched, "sandbox.created", "run.started")
	for _, private := range []string{"private-", "audit.", "sha256", "file.read", "file.written", "file.changed", "run.input", "run.signaled", admin.stack.HostID} {
		stack.Equal(t, "a watcher sees "+private, strings.Contains(watched, private), false)
	}
}

func TestAnAdminsActSaysWhatChanged(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	const text = "# made up\n"
	admin.configure(t, &v1.TenantSettings{MaxSandboxes: new(uint32(7)), TwoPerson: new(true), Ceiling: new(text), Budget: new("12.50")})
	stack.Must(admin.PutPolicy(ctx, "named", text))(t)
	key := stack.Must(admin.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Name: "bounded", Ceiling: new(text)}))(t)
	stack.Must(admin.CreateInput(ctx, "table", []byte("1,2"), glovebox.InputOptions{}))(t)
	task := stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t)
	stack.Must(admin.ApplyPolicy(ctx, task.Id, text))(t)

	admin.logged(t, "tenant.created", "max_sandboxes", "100")
	admin.logged(t, "tenant.updated", "changed", "budget,ceiling,max_sandboxes", "max_sandboxes", "7", "ceiling_sha256", hashOf(text))
	admin.logged(t, "tenant.ceiling_changed", "sha256", hashOf(text))
	admin.logged(t, "budget.set", "amount", "12.50")
	admin.logged(t, "policy.stored", "policy", "named", "sha256", hashOf(text))
	admin.logged(t, "key.created", "key", key.Id, "name", "bounded", "ceiling_sha256", hashOf(text))
	admin.logged(t, "input.stored", "name", "table", "bytes", "3", "sha256", hashOf("1,2"))
	admin.logged(t, "task.policy_changed", "policy_sha256", hashOf(text))
}

func TestRefusalsAreCountedWithoutTheirSecrets(t *testing.T) {
	const tries = 50
	admin := newTenant(t)
	revoked, runner, boss := admin.newKey(t, "admin"), admin.newKey(t, "runner"), operator(admin.stack)
	stack.Must(admin.Keys.RevokeKey(t.Context(), &v1.RevokeKeyRequest{Id: revoked.keyID}))(t)
	stranger := caller{stack: admin.stack, secret: neverMade(admin.secret)}
	for i := range tries {
		protocol := []string{"connect", "grpc", "rest"}[i%3]
		_, known := revoked.call(t, protocol, methodNamed("ListKeys"), nil)
		_, unknown := stranger.call(t, protocol, methodNamed("ListKeys"), nil)
		stack.Equal(t, "the answer to a revoked key, beside that to an unknown one", fmt.Sprint(known), fmt.Sprint(unknown))
		stack.Refused(t, stack.ErrOf(runner.call(t, protocol, methodNamed("ListKeys"), nil)), connect.CodePermissionDenied)
	}
	stack.Refused(t, stranger.http(t, "GET", "/v1/"+stranger.secret, "").err(), connect.CodeUnauthenticated)
	stack.Refused(t, stack.ErrOf(admin.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: admin.tenant})), connect.CodePermissionDenied)

	for kind, keyID := range map[string]string{"signin.refused": revoked.keyID, "call.denied": runner.keyID} {
		admin.logged(t, kind, "procedure", "/glovebox.v1.KeyService/ListKeys", "address", "127.0.0.1")
		stack.Eventually(t, func() error {
			entries, sum := stack.All(t, admin.ListEntries(t.Context(), glovebox.EntryFilter{Type: kind, KeyID: keyID})), 0
			for _, entry := range entries {
				sum += stack.Must(strconv.Atoi(entry.Details["count"]))(t)
			}
			if sum != tries || len(entries) > 8 {
				return fmt.Errorf("%d entries of %s count %d", len(entries), kind, sum)
			}
			return nil
		})
	}
	admin.logged(t, "call.denied", "procedure", "/glovebox.v1.TenantService/DeleteTenant")
	boss.logged(t, "signin.refused", "reason", "unknown")
	logs := boss.http(t, "GET", "/v1/audit/export", "").body + admin.http(t, "GET", "/v1/audit/export", "").body
	stack.Equal(t, "part of a secret is logged", strings.Contains(logs, "gbx_"), false)
}
