package calls

import (
	"fmt"
	"net/http"
	"strings"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func aCallsSandboxHasItsOwnPolicy(w *world) {
	t, ctx, runner := w.t, w.t.Context(), w.role("runner")
	const ofTask = "egress: {allow: [{host: " + shopHost + ", token_scope: shop, token_env: OF_TASK}]}\nrisk: [write]\n"
	task := stack.Must(runner.plain.CreateTask(ctx, &v1.CreateTaskRequest{Policy: ofTask}))(t)
	begun := runner.begin(in(task.Id, reading("{}"))).is("go")
	empty := begun.sandbox("")
	own := begun.sandbox("egress: {allow: [{host: " + otherHost + "}, {host: " + shopHost + ", methods: [PUT], token_scope: shop, token_env: OF_CALL}]}\nfiles: {deny: [/etc/passwd]}")
	stack.Equal(t, "the sandbox", own.Created.TaskId+" "+own.Created.CallId, task.Id+" "+begun.id)
	begun.end("done", "") // A sandbox may outlive its call.

	holds := func(when string) {
		t.Helper()
		look := glovebox.Command{Args: []string{"sh", "-c", "env | grep -o '^OF_[A-Z]*'; cat /etc/passwd >/dev/null 2>&1; echo $?"}}
		stack.Equal(t, when+": without a policy", status(t, empty, shop)+" "+stack.Must(empty.Exec(ctx, look))(t).Stdout, "403 0\n")
		stack.Equal(t, when+": with one", status(t, own, shop)+" "+status(t, own, other)+" "+stack.Must(own.Exec(ctx, look))(t).Stdout, "403 200 OF_CALL\n1\n")
	}
	holds("at first")
	stack.Must(w.ApplyPolicy(ctx, task.Id, strings.Replace(ofTask, "allow: [", "allow: [{host: "+otherHost+"}, ", 1)))(t)
	stack.Equal(t, "the task's new rule", status(t, empty, other), "403")
	direct := runner.plain.Sandbox(own.ID)
	stack.Must(direct.Pause(ctx))(t)
	stack.Must(direct.Resume(ctx))(t)
	holds("after a new policy and a pause")
	stack.Equal(t, "what arrived", w.origin.arrived(), "GET other.example/, GET other.example/")

	stack.Refused(t, stack.ErrOf(direct.Fork(ctx, glovebox.ForkOptions{})), connect.CodeFailedPrecondition, "cannot be copied")
	stack.Refused(t, stack.ErrOf(direct.Snapshot(ctx, glovebox.SnapshotOptions{})), connect.CodeFailedPrecondition, "cannot be copied")

	later := &v1.CreateRunRequest{SandboxId: own.ID, Command: []string{"true"}, CallId: runner.begin(in(task.Id, reading("{}"))).id}
	run := stack.Must(runner.Runs.CreateRun(ctx, later))(t)
	stack.Equal(t, "a later call's run", w.logged(1, "run.started", "call", later.CallId)[0].RunId, run.Id)
	later.CallId = runner.begin(reading("{}")).id
	stack.Refused(t, stack.ErrOf(runner.Runs.CreateRun(ctx, later)), connect.CodeInvalidArgument, "call_id")
}

func aCallsSandboxIsAdmitted(w *world) {
	t, ctx := w.t, w.t.Context()
	c := w.key(&v1.CreateKeyRequest{Role: "agent", Ceiling: new("egress: {allow: [{host: " + otherHost + "}]}")})
	begun := c.begin(reading("{}")).is("go")
	refused := func(options glovebox.SandboxOptions, code connect.Code, phrase string) {
		t.Helper()
		stack.Refused(t, stack.ErrOf(c.Run(ctx, options, nothing)), code, phrase)
		stack.Refused(t, stack.ErrOf(c.CreateSandbox(ctx, options)), code, phrase)
	}
	refused(begun.options(charging), connect.CodePermissionDenied, "the key's ceiling")
	refused(begun.options("risk: [write]"), connect.CodeInvalidArgument, "`risk`")
	refused(begun.options("limits: {writes: 100}"), connect.CodeInvalidArgument, "`limits`")
	refused(c.begin(writing("{}")).is("pending").options(""), connect.CodeFailedPrecondition, "not been let go ahead")
	options := begun.options("")
	options.TaskID = c.begin(in("another", reading("{}"))).TaskId
	refused(options, connect.CodeInvalidArgument, "task_id")
	options.TaskID, options.Inputs = begun.TaskId, []*glovebox.Input{{Name: "people", Label: "pii"}}
	refused(options, connect.CodeFailedPrecondition, "pii")
}

func aCallsSandboxHasItsTasksLabelsAndLimits(w *world) {
	t, ctx, runner := w.t, w.t.Context(), w.key(&v1.CreateKeyRequest{Role: "runner", Cleared: []string{"confidential"}})
	task := stack.Must(runner.plain.CreateTask(ctx, &v1.CreateTaskRequest{Policy: "limits: {requests: 2}"}))(t)
	begun := runner.begin(in(task.Id, reading("{}"))).is("go")
	sandbox := begun.sandbox("egress: {allow: [{host: " + otherHost + "}, {host: " + shopHost + ", accepts: [confidential]}]}")
	stack.Equal(t, "before the label", status(t, sandbox, other), "200")
	auditor, suggestion := w.role("auditor"), &v1.SuggestRuleRequest{TaskId: task.Id, SandboxId: sandbox.ID, Host: otherHost}
	// Its policy can hold the call's arguments.
	withheld := func(from *caller, why string) {
		t.Helper()
		policies := from.plain.Policies
		stack.Refused(t, stack.ErrOf(policies.GetEffectivePolicy(ctx, &v1.GetEffectivePolicyRequest{SandboxId: sandbox.ID})), connect.CodePermissionDenied, why)
		stack.Refused(t, stack.ErrOf(policies.CheckEgress(ctx, &v1.CheckEgressRequest{SandboxId: sandbox.ID, Url: other})), connect.CodePermissionDenied, why)
		stack.Refused(t, stack.ErrOf(policies.SuggestRule(ctx, suggestion)), connect.CodePermissionDenied, why)
	}
	stranger := w.role("runner")
	withheld(stranger, "belongs to key")
	stack.Must(stranger.plain.Policies.CheckEgress(ctx, &v1.CheckEgressRequest{TaskId: task.Id, Url: other}))(t)
	borrowing := &v1.CheckEgressRequest{TaskId: task.Id, Url: shop, Policy: new(charging)}
	stack.Refused(t, stack.ErrOf(stranger.plain.Policies.CheckEgress(ctx, borrowing)), connect.CodePermissionDenied, "belongs to key")
	stack.Equal(t, "an auditor's answer", stack.Must(auditor.plain.Policies.SuggestRule(ctx, suggestion))(t).Verdict.Outcome, "allowed")
	begun.label("confidential")
	withheld(auditor, "labelled confidential")
	change := stack.Must(runner.plain.Policies.SuggestRule(ctx, suggestion))(t)
	stack.Equal(t, "the change to the task", change.Policy+change.Verdict.Rule, "")
	stack.Contains(t, change.Verdict.Advice, "its pack's policy")
	effective := stack.Must(runner.plain.Policies.GetEffectivePolicy(ctx, &v1.GetEffectivePolicyRequest{SandboxId: sandbox.ID}))(t)
	stack.Equal(t, "what binds it", fmt.Sprint(effective.FromPack, effective.GetMaxRequests(), " ", effective.Allow[0].State), "true 2 void")
	stack.Equal(t, "after it", status(t, sandbox, other)+" "+status(t, sandbox, shop), "403 200")
	stack.Equal(t, "past the task's limit", status(t, sandbox, shop), "429")
}

func pushing() *v1.BeginCallRequest {
	return with(writing("{}"), func(r *v1.BeginCallRequest) { r.Call.Pack, r.Policy = "git.push", charging })
}

// held sends a write, and fails the test unless it needs an approval of its own.
func (w *world) held(sandbox *glovebox.Sandbox, url string) {
	w.t.Helper()
	process := stack.Must(sandbox.Start(w.t.Context(), curl("-d", "x", url)))(w.t)
	stack.Must(w.Approvals.Deny(w.t.Context(), &v1.DenyRequest{Id: w.pending("request").Id}))(w.t)
	stack.Equal(w.t, "a write that was held", stack.Must(process.Wait())(w.t).Stdout, "403")
}

func aGrantCoversItsCallsSandbox(w *world) {
	t, ctx, runner := w.t, w.t.Context(), w.role("runner")
	w.putRules("deny: [{name: never, host: " + shopHost + ", paths: [/never]}]")
	bystander := runner.begin(reading("{}")).sandbox(charging)
	push := w.approved(runner, pushing())
	stack.Equal(t, "the scopes shown", strings.Join(w.approval(push.ApprovalId).Call.Scopes, " "), "shop")
	sandbox := push.sandbox(charging)
	stack.Equal(t, "a covered write", status(t, sandbox, "-d", "x", shop+"/push"), "200")
	w.logged(1, "grant.spent", "covered_by", push.ApprovalId)
	stack.Equal(t, "a write that a rule denies", status(t, sandbox, "-d", "x", shop+"/never"), "403")
	w.held(bystander, shop+"/beside")

	// The key's holder cannot turn the grant to something else.
	waits := stack.Must(sandbox.Background(ctx, glovebox.Command{Args: []string{"sh"}}, glovebox.BackgroundOptions{OpenStdin: true}))(t)
	for _, client := range []*glovebox.Client{runner.plain, w.Client} {
		direct := client.Sandbox(sandbox.ID)
		for _, err := range []error{
			stack.ErrOf(direct.Exec(ctx, curl("-d", "x", shop+"/own"))), stack.ErrOf(direct.WriteFile(ctx, ".curlrc", strings.NewReader("x"), 0)),
			stack.ErrOf(client.Runs.WriteRunInput(ctx, &v1.WriteRunInputRequest{Id: waits.Id, Data: []byte("true\n")})),
		} {
			stack.Refused(t, err, connect.CodePermissionDenied, "only the tool layer")
		}
	}

	// A grant that was given back covers the sandbox of the call that spends it next, and no other.
	push.end("none", "")
	w.held(sandbox, shop+"/after")
	next := runner.begin(pushing()).is("go")
	w.held(sandbox, shop+"/during-the-next")
	stack.Equal(t, "the next call's write", status(t, next.sandbox(charging), "-d", "x", shop+"/next"), "200")
	stack.Equal(t, "what arrived", w.origin.arrived(), "POST api.shop.example/push, POST api.shop.example/next")
	stack.Must(runner.plain.Sandbox(sandbox.ID).Kill(ctx))(t)
}

func aGrantCoversNoMoreThanWasShown(w *world) {
	unshown := w.approved(w.agent, writing("{}"))
	w.held(unshown.sandbox(charging), shop+"/scope")
	lower := w.approved(w.agent, pushing())
	w.store("deploy")
	w.held(lower.sandbox(charging), shop+"/risk")
	stack.Equal(w.t, "what arrived", w.origin.arrived(), "")

	shown := w.approved(w.agent, keyed("again", pushing()))
	stack.Equal(w.t, "the risks of the next call", strings.Join(w.approval(shown.ApprovalId).Risks, " "), "deploy write")
	stack.Equal(w.t, "its write", status(w.t, shown.sandbox(charging), "-d", "x", shop), "200")
	w.agent.begin(with(reading("{}"), func(r *v1.BeginCallRequest) { r.Policy = charging })).is("go")
}

func aGrantCoversAConnection(w *world) {
	const opaque = "egress: {allow: [{host: " + otherHost + ", tls: passthrough}]}"
	stack.Equal(w.t, "without an approval", status(w.t, w.agent.begin(reading("{}")).sandbox(opaque), "-k", other), "403")
	approved := w.approved(w.agent, writing("{}"))
	sandbox := approved.sandbox(opaque)
	stack.Equal(w.t, "while the call is under way", status(w.t, sandbox, "-k", other), "200")
	approved.end("done", "")
	stack.Equal(w.t, "after it", status(w.t, sandbox, "-k", other), "403")
}

func anAbandonedRunIsKilled(w *world) {
	begun := w.agent.begin(reading("{}")).is("go")
	// Only the API has this deadline, so it is that and not a hang-up that ends the wait.
	request := stack.Must(http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.stack.URL+"/glovebox.v1.RunService/CreateRun",
		strings.NewReader(`{"callId": "`+begun.id+`", "isolation": "process", "command": ["sleep", "600"], "timeout": "600s"}`)))(w.t)
	request.Header = http.Header{
		"Authorization": {"Bearer " + w.agent.secret}, "Glovebox-Delegate": {token}, "Content-Type": {"application/json"}, "Connect-Timeout-Ms": {"1000"},
	}
	response, err := http.DefaultClient.Do(request)
	check(w.t, err)
	check(w.t, response.Body.Close())
	stack.Equal(w.t, "the status", response.StatusCode, http.StatusGatewayTimeout)
	w.logged(1, "run.finished", "exit_code", "137")
}
