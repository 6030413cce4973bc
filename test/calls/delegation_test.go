package calls

import (
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var nothing = glovebox.Command{Args: []string{"true"}}

func neitherKeyNorTokenActsAlone(w *world) {
	t, ctx, agent := w.t, w.t.Context(), w.agent
	whoIs := func(client *glovebox.Client) (*v1.Caller, error) {
		return client.Calls.GetCaller(ctx, &v1.GetCallerRequest{})
	}
	for _, role := range []string{"admin", "runner", "agent", "approver", "auditor"} {
		c := w.role(role)
		got := stack.Must(whoIs(c.Client))(t)
		stack.Equal(t, "the caller", strings.Join([]string{got.Tenant, got.KeyId, got.Role, got.Owner}, " "), w.tenant+" "+c.keyID+" "+role+" a-"+role)
		stack.Equal(t, "it administers", got.Administers, role == "admin")
		stack.Refused(t, stack.ErrOf(whoIs(c.plain)), connect.CodePermissionDenied, "only the tool layer")
		if _, err := c.try(reading("{}")); role == "approver" || role == "auditor" {
			stack.Refused(t, err, connect.CodePermissionDenied, "role")
		} else {
			check(t, err)
		}
	}
	stack.Must(whoIs(w.client(agent.secret, nextToken)))(t)
	stack.Refused(t, stack.ErrOf(whoIs(w.client(token, token))), connect.CodeUnauthenticated)

	// A wrong token is no mere lack of one.
	wrong := w.client(w.role("admin").secret, "made-up-wrong-token")
	stack.Refused(t, stack.ErrOf(wrong.Tasks.ListTasks(ctx, &v1.ListTasksRequest{})), connect.CodePermissionDenied, glovebox.DelegateHeader)
	w.logged(1, "call.denied", "reason", "token")

	begun := agent.begin(reading("{}")).is("go")
	sandbox := begun.sandbox("")
	stack.Equal(t, "the real isolations", slices.Equal(stack.Must(whoIs(agent.Client))(t).Isolations, []string{"process"}), true)
	stack.Refused(t, stack.ErrOf(agent.plain.Run(ctx, begun.options(""), nothing)), connect.CodePermissionDenied, "role")
	stack.Refused(t, stack.ErrOf(agent.plain.Sandbox(sandbox.ID).Exec(ctx, nothing)), connect.CodePermissionDenied, "role")

	runner := w.role("runner")
	own := runner.begin(reading("{}")).is("go")
	stack.Refused(t, stack.ErrOf(runner.plain.Run(ctx, own.options(""), nothing)), connect.CodePermissionDenied, "call_id")
	stack.Refused(t, stack.ErrOf(runner.plain.CreateSandbox(ctx, own.options(""))), connect.CodePermissionDenied, "call_id")
}

func aDelegateHasAShortReach(w *world) {
	t, ctx, admin := w.t, w.t.Context(), w.role("admin")
	begun := admin.begin(reading("{}")).is("go")
	sandbox := begun.sandbox("")
	for _, err := range []error{
		stack.ErrOf(admin.Keys.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin"})),
		stack.ErrOf(admin.Secrets.ListSecrets(ctx, &v1.ListSecretsRequest{})),
		stack.ErrOf(admin.Approvals.Approve(ctx, &v1.ApproveRequest{Id: ids.Approval.New()})),
		stack.ErrOf(admin.Rules.PutRules(ctx, &v1.PutRulesRequest{})),
		stack.ErrOf(admin.Tasks.CreateTask(ctx, &v1.CreateTaskRequest{})),
		stack.ErrOf(sandbox.Fork(ctx, glovebox.ForkOptions{})),
		stack.ErrOf(sandbox.Snapshot(ctx, glovebox.SnapshotOptions{})),
	} {
		stack.Refused(t, err, connect.CodePermissionDenied, "the tool layer may not")
	}
	for _, options := range []glovebox.SandboxOptions{{Isolation: "process"}, {Isolation: "process", TaskID: begun.TaskId}} {
		stack.Refused(t, stack.ErrOf(admin.Run(ctx, options, nothing)), connect.CodePermissionDenied, "call_id")
		stack.Refused(t, stack.ErrOf(admin.CreateSandbox(ctx, options)), connect.CodePermissionDenied, "call_id")
	}

	// Nothing of another key's call is within reach, in the same tenant or in another.
	stranger := &caller{Client: w.client(w.stack.Key, token), t: t}
	for _, c := range []*caller{w.agent, stranger} {
		stolen := &call{id: begun.id, by: c}
		stack.Refused(t, stack.ErrOf(c.Run(ctx, stolen.options(""), nothing)), connect.CodeNotFound)
		stack.Refused(t, stolen.keep(), connect.CodeNotFound)
		stack.Refused(t, stack.ErrOf(c.Calls.StageCallResult(ctx, &v1.StageCallResultRequest{Id: begun.id, Name: "a"})), connect.CodeNotFound)
	}
	stack.Refused(t, stack.ErrOf(w.agent.Calls.EndCall(ctx, &v1.EndCallRequest{Id: begun.id, Outcome: "ok", Effect: "none"})), connect.CodeNotFound)
	stack.Refused(t, stack.ErrOf(w.agent.Calls.BeginCall(ctx, begun.request)), connect.CodeAlreadyExists)
	stack.Refused(t, stack.ErrOf(w.agent.Sandbox(sandbox.ID).Exec(ctx, nothing)), connect.CodePermissionDenied, "belongs to")
	stack.Refused(t, stack.ErrOf(stranger.try(in(begun.TaskId, reading("{}")))), connect.CodeNotFound)
	stack.Equal(t, "the task of a call in another key's", w.agent.begin(in(begun.TaskId, reading("{}"))).is("denied", "belongs to").TaskId, "")
	check(t, begun.keep())
}

func toolChangesAreLogged(w *world) {
	t, admin := w.t, w.role("admin")
	record := func(c *caller, details map[string]string) error {
		return stack.ErrOf(c.Calls.RecordToolChange(t.Context(), &v1.RecordToolChangeRequest{Type: "pack.approved", Details: details}))
	}
	change := map[string]string{"pack": "python.run", "isolation": "process"}
	check(t, record(admin, change))
	entry := w.logged(1, "pack.approved", "pack", "python.run")[0]
	stack.Equal(t, "the entry", entry.KeyId+" "+entry.Details["isolation"], admin.keyID+" process")

	for _, c := range []*caller{w.agent, w.role("runner"), w.key(&v1.CreateKeyRequest{Role: "admin", Ceiling: new("")})} {
		stack.Refused(t, record(c, change), connect.CodePermissionDenied)
	}
	for _, name := range strings.Fields("a b c d e f g") {
		change[name] = strings.Repeat("x", 8000)
	}
	stack.Refused(t, record(admin, change), connect.CodeInvalidArgument, "48 KiB")
}
