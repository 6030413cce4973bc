package api

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// logged waits for an entry of a type that has these details, given as names and values in turn.
func (c caller) logged(t testing.TB, kind string, details ...string) (found *v1.Entry) {
	t.Helper()
	stack.Eventually(t, func() error {
		entries := stack.All(t, c.ListEntries(t.Context(), glovebox.EntryFilter{Type: kind}))
		at := slices.IndexFunc(entries, func(entry *v1.Entry) bool {
			for pair := range slices.Chunk(details, 2) {
				if entry.Details[pair[0]] != pair[1] {
					return false
				}
			}
			return true
		})
		if at < 0 {
			return fmt.Errorf("no %s with %q among %v", kind, details, entries)
		}
		found = entries[at]
		return nil
	})
	return found
}

// metered runs a command, and waits until that shows in the key's usage.
func (c caller) metered(t testing.TB) *v1.Run {
	t.Helper()
	run := stack.Must(c.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"sleep", "0.05"}}))(t)
	stack.Eventually(t, func() error {
		items := stack.Must(c.Usage.GetUsage(t.Context(), &v1.GetUsageRequest{TaskId: run.TaskId}))(t).Items
		if !slices.ContainsFunc(items, func(item *v1.UsageItem) bool { return item.Quantity > 0 }) {
			return fmt.Errorf("task %s has no usage", run.TaskId)
		}
		return nil
	})
	return run
}

func TestTheLogIsPagedAndFollowed(t *testing.T) {
	admin, ctx := newTenant(t), patient(t)
	var tasks []string
	for range 5 {
		tasks = append(tasks, stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t).Id)
		admin.newKey(t, "agent")
	}
	stream := stack.Must(admin.Audit.FollowEntries(ctx, &v1.FollowEntriesRequest{Type: "task.created"}))(t)
	defer stream.Close()
	for i := range 6 {
		if i == 5 {
			tasks = append(tasks, stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{}))(t).Id)
		}
		if !stream.Receive() {
			t.Fatal(stream.Err())
		}
		stack.Equal(t, "the task that is followed", stream.Msg().TaskId, tasks[i])
	}
	for _, newestFirst := range []bool{false, true} {
		var listed []string
		for request := (&v1.ListEntriesRequest{Type: "task.created", PageSize: 2, NewestFirst: newestFirst}); ; {
			page := stack.Must(admin.Audit.ListEntries(ctx, request))(t)
			for _, entry := range page.Items {
				listed = append(listed, entry.TaskId)
			}
			if request.PageToken = page.NextPageToken; request.PageToken == "" {
				break
			}
			stack.Equal(t, "entries on a page that is not the last", len(page.Items), 2)
		}
		if newestFirst {
			slices.Reverse(listed)
		}
		stack.Equal(t, "the tasks that are listed", fmt.Sprint(listed), fmt.Sprint(tasks))
	}
	for _, token := range []string{"not a token", "-1"} {
		stack.Refused(t, stack.ErrOf(admin.Audit.ListEntries(ctx, &v1.ListEntriesRequest{PageToken: token})), connect.CodeInvalidArgument, "page_token")
	}

	// The operator's key is no row of this tenant, but its log names it.
	by := admin.logged(t, "tenant.created").KeyId
	stack.Equal(t, "what the operator did first", stack.Must(admin.Audit.ListEntries(ctx, &v1.ListEntriesRequest{KeyId: by}))(t).Items[0].Type, "tenant.created")
}

func TestAReceiptFollowsARunAtOnce(t *testing.T) {
	admin := newTenant(t)
	command := sh("echo out; echo err >&2; echo made >/outputs/note; exit 3")
	run := stack.Must(admin.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: command}))(t)
	receipt := stack.Must(admin.newKey(t, "auditor").GetReceipt(t.Context(), run.Id))(t)
	stack.Equal(t, "command", receipt.CommandSha256, hashOf(strings.Join(command, "\x00")+"\x00"))
	stack.Equal(t, "stdout", receipt.StdoutSha256, hashOf("out\n"))
	stack.Equal(t, "stderr", receipt.StderrSha256, hashOf("err\n"))
	stack.Equal(t, "exit code", receipt.ExitCode, 3)
	stack.Equal(t, "policies", fmt.Sprint(receipt.PolicySha256), fmt.Sprint([]string{hashOf("")}))
	stack.Equal(t, "artifact", receipt.Artifacts[0].Sha256, hashOf("made\n"))
	digest := stack.Must(admin.Sandbox(run.SandboxId).Info(t.Context()))(t).TemplateDigest
	stack.Equal(t, "template", receipt.TemplateDigest, digest)

	inLive := stack.Must(admin.newSandbox(t).Exec(t.Context(), glovebox.Command{Args: []string{"true"}}))(t)
	stack.Equal(t, "the template of a run in a live sandbox", stack.Must(admin.GetReceipt(t.Context(), inLive.Id))(t).TemplateDigest, digest)
}

func TestAnExportIsLogged(t *testing.T) {
	admin := newTenant(t)
	auditor := admin.newKey(t, "auditor")
	admin.logged(t, "key.created", "key", auditor.keyID)
	got := auditor.http(t, "GET", "/v1/audit/export", "")
	stack.Check(t, got.err())
	stack.Contains(t, got.body, "tenant.created", auditor.keyID)
	stack.Equal(t, "who exported", admin.logged(t, "audit.exported", "format", "jsonl").KeyId, auditor.keyID)

	stack.Refused(t, auditor.http(t, "GET", "/v1/audit/export?format=xml", "").err(), connect.CodeInvalidArgument, "format")
	for _, path := range []string{"/v1/audit/export", "/v1/invoice.csv"} {
		stack.Refused(t, auditor.http(t, "GET", path+"?other=1", "").err(), connect.CodeInvalidArgument, "other")
		stack.Refused(t, admin.newKey(t, "runner").http(t, "GET", path, "").err(), connect.CodePermissionDenied)
		stack.Refused(t, caller{stack: admin.stack}.http(t, "GET", path, "").err(), connect.CodeUnauthenticated)
	}
}

func TestWhoSeesWhoseUsage(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	key := stack.Must(admin.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Name: `=1+1;"@A1`}))(t)
	runner := caller{Client: admin.stack.ClientFor(t, key.GetKey()), stack: admin.stack, keyID: key.Id}
	runner.metered(t)
	others := admin.metered(t)
	keysSeenBy := func(c caller, request *v1.GetUsageRequest) string {
		var seen []string
		for _, item := range stack.Must(c.Usage.GetUsage(ctx, request))(t).Items {
			seen = append(seen, item.KeyId)
		}
		slices.Sort(seen)
		return strings.Join(slices.Compact(seen), " ")
	}
	both := admin.keyID + " " + runner.keyID
	stack.Equal(t, "what an auditor sees", keysSeenBy(admin.newKey(t, "auditor"), &v1.GetUsageRequest{By: "key"}), both)
	stack.Equal(t, "what a runner sees", keysSeenBy(runner, &v1.GetUsageRequest{By: "key"}), runner.keyID)
	stack.Equal(t, "what a runner sees of another's task", keysSeenBy(runner, &v1.GetUsageRequest{By: "key", TaskId: others.TaskId}), "")
	stack.Refused(t, stack.ErrOf(runner.Usage.GetUsage(ctx, &v1.GetUsageRequest{KeyId: admin.keyID})), connect.CodePermissionDenied, "its own")

	boss := operator(admin.stack)
	task := stack.Must(admin.CreateTask(ctx, &v1.CreateTaskRequest{Name: "nightly"}))(t).Id
	stack.Must(admin.Run(ctx, glovebox.SandboxOptions{Isolation: "process", TaskID: task}, glovebox.Command{Args: []string{"sleep", "0.05"}}))(t)
	nameSeenBy := func(c caller, request *v1.GetUsageRequest) (name string) {
		stack.Eventually(t, func() error {
			items := stack.Must(c.Usage.GetUsage(ctx, request))(t).Items
			if len(items) == 0 {
				return fmt.Errorf("%v gives no usage", request)
			}
			name = items[0].Name
			return nil
		})
		return name
	}
	ofTask := &v1.GetUsageRequest{By: "task", TaskId: task, Tenant: admin.tenant}
	stack.Equal(t, "the name of a key", nameSeenBy(runner, &v1.GetUsageRequest{By: "key", Top: 1}), key.Name)
	stack.Equal(t, "the name of a task", nameSeenBy(admin, ofTask), "nightly")
	stack.Equal(t, "the name of another tenant's task", nameSeenBy(boss, ofTask), "")

	stack.Must(boss.Tenants.DeleteTenant(ctx, &v1.DeleteTenantRequest{Name: admin.tenant}))(t)
	stack.Equal(t, "what the operator sees of a deleted tenant", keysSeenBy(boss, &v1.GetUsageRequest{By: "key", Tenant: admin.tenant}), both)
	path := "/v1/invoice.csv?tenant=" + admin.tenant
	stack.Refused(t, boss.newKey(t, "admin").http(t, "GET", path, "").err(), connect.CodeNotFound)
	got := boss.http(t, "GET", path, "")
	stack.Equal(t, "status", got.status, http.StatusOK)
	stack.Equal(t, "content type", got.header.Get("Content-Type"), "text/csv; charset=utf-8")
	names := map[string]string{}
	for _, row := range stack.Must(csv.NewReader(strings.NewReader(got.body)).ReadAll())(t) {
		names[row[3]] = row[4]
	}
	stack.Equal(t, "the key's name", names[runner.keyID], `'=1+1;"'@A1`)
}
