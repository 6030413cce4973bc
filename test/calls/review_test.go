package calls

import (
	"bytes"
	"fmt"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func standingRulesDecideCalls(w *world) {
	w.putRules(`
permit:
  - {name: small, kind: call, packs: ["tickets.*"], risks: [write], body: [{field: priority, min: 1, max: 3}], count: 1, per: 1h}
  - {name: requests, host: "*"}
deny:
  - {name: no-spam, packs: [tickets.create], body: [{field: title, equals: spam}], reason: it is spam}`)
	permitted := w.agent.begin(writing(`{"priority":2}`)).is("go")
	stack.Equal(w.t, "the rule", w.approval(permitted.ApprovalId).Decisions[0].Rule, "small")
	w.agent.begin(writing(`{"priority":3}`)).is("pending")
	w.agent.begin(writing(`{"priority":2,"title":"spam"}`)).is("denied", "no-spam", "it is spam")
	w.agent.begin(with(sending("POST", shop), func(r *v1.BeginCallRequest) { r.Risks = []string{"write"} })).is("pending")
}

func aCallIsNoWayAroundADenyRule(w *world) {
	w.putRules(permitAll + `
deny:
  - {name: no-refunds, host: ` + shopHost + `, paths: ["/refunds/**"]}
  - {name: no-deletes, kind: request, methods: [DELETE]}
  - {name: no-large, kind: request, paths: [/charges], body: [{field: amount, min: 100}]}`)
	post := func(url, body string, header ...string) *call {
		return w.agent.begin(with(sending("POST", url), func(r *v1.BeginCallRequest) {
			r.Risks, r.Request.Body, r.Request.Headers = []string{"write"}, []byte(body), []*v1.Header{{Name: "content-type", Value: "application/json"}}
			if len(header) > 0 {
				r.Request.Headers = append(r.Request.Headers, &v1.Header{Name: header[0], Value: header[1]})
			}
			if body == "" {
				r.Request.Body = nil
			}
		}))
	}
	post(shop+"/refunds/7", "{}").is("denied", "no-refunds")
	post("https://API.shop.example./a/../Refunds/7", "{}").is("denied", "no-refunds")
	post(shop+"/items", "{}", "x_http_method_override", "delete").is("denied", "no-deletes")
	post(shop+"/items?_method=DELETE", "{}").is("denied", "no-deletes")
	post(shop+"/items", `{"_method":"DELETE"}`).is("denied", "no-deletes")
	post(shop+"/charges", `{"amount":500}`).is("denied", "no-large")
	post(shop+"/charges", "").is("denied")
	post(shop+"/charges", `{"amount":5}`).is("go")
	w.agent.begin(writing(`{"amount":500}`)).is("go")
}

func anApproverSeesTheCall(w *world) {
	t, agent := w.t, w.agent
	agent.begin(reading(`{"code":"earlier"}`)).end("done", "")
	arguments := `{"title":"` + "\x1b[2J\nTo approve" + strings.Repeat("é", 50_000) + `"}`
	waiting := agent.begin(with(writing(arguments), func(r *v1.BeginCallRequest) {
		r.Call.Effect, r.Call.Scopes, r.Call.Isolation = "POST "+shop+"/tickets", []string{"tickets:write"}, "process"
	})).is("pending")
	listed, whole := w.pending("call"), w.approval(waiting.ApprovalId)
	stack.Contains(t, listed.Summary, "call tickets.create: POST "+shop+`/tickets with {"title":"\x1b[2J\x0a`)
	stack.Equal(t, "a list's arguments", listed.Call.Arguments, "")
	stack.Equal(t, "who asks", whole.KeyId+" "+whole.Owner+" "+whole.TaskId, agent.keyID+" developer "+waiting.TaskId)
	stack.Equal(t, "the arguments", fmt.Sprint(whole.Call.ArgumentsTruncated, whole.Call.ArgumentsSize, strings.HasPrefix(whole.Call.Arguments, arguments[:60_000])), fmt.Sprint(true, len(arguments), true))
	step := whole.History.Steps[0]
	stack.Equal(t, "the history", fmt.Sprint(len(whole.History.Steps), " ", step.Kind, " ", step.Summary, " ", step.Result), `1 call python.run {"code":"earlier"} ok`)
	var body bytes.Buffer
	check(t, w.ReadApprovalBody(t.Context(), whole, &body))
	stack.Equal(t, "all the arguments", body.String(), arguments)
	stack.Contains(t, w.logged(1, "approval.requested", "pack", "tickets.create")[0].Details["summary"], "call tickets.create")

	stack.Equal(t, "what its agent sees", stack.Must(agent.GetApproval(t.Context(), whole.Id))(t).State, "pending")
	stack.Refused(t, stack.ErrOf(w.role("agent").GetApproval(t.Context(), whole.Id)), connect.CodeNotFound)

	show := w.stack.Command(t, "approval", "show", whole.Id)
	show.Env = append(show.Env, "GLOVEBOX_KEY="+w.role("approver").secret)
	page := stack.Run(t, show).Stdout
	stack.Contains(t, page, "tickets.create", "sha256:two", "tickets:write", shop+"/tickets", "CUT OFF", "--body FILE", "call (ok)")
	stack.Equal(t, "the page has an escape", strings.Contains(page, "\x1b"), false)
}

func aLabelledTasksCallIsWithheld(w *world) {
	t, ctx, agent, approver := w.t, w.t.Context(), w.agent, w.role("approver").plain
	first := agent.begin(reading("{}"))
	sandbox := first.sandbox("")
	first.label("confidential")
	// The tool layer knows this refusal by these words, and meets it only if a label comes in the middle of a call.
	stack.Refused(t, stack.ErrOf(sandbox.Open(ctx, "/etc/passwd")), connect.CodePermissionDenied, "which this key is not cleared for", string(ids.Artifact))
	agent.begin(reading(`{"code":"private"}`))
	request := with(writing(`{"title":"private"}`), func(r *v1.BeginCallRequest) { r.Call.Effect = "POST /private" })
	waiting := agent.begin(request).is("pending")
	shown := stack.Must(approver.GetApproval(ctx, waiting.ApprovalId))(t)
	stack.Equal(t, "what is shown", fmt.Sprint(shown.Withheld, " ", shown.Call.Pack), "true tickets.create")
	seen := fmt.Sprint(shown, stack.All(t, approver.ListApprovals(ctx, glovebox.ApprovalFilter{})), w.logged(1, "approval.requested", "approval", shown.Id))
	stack.Equal(t, "the arguments are shown", strings.Contains(seen, "private"), false)
	stack.Refused(t, stack.ErrOf(approver.Approvals.ReadApprovalBody(ctx, &v1.ReadApprovalBodyRequest{Id: shown.Id})), connect.CodePermissionDenied, "confidential")
	stack.Refused(t, stack.ErrOf(approver.Approvals.Approve(ctx, &v1.ApproveRequest{Id: shown.Id})), connect.CodePermissionDenied, "confidential")
	stack.Contains(t, w.approval(shown.Id).Call.Arguments, "private")

	w.approve(shown.Id)
	waiting.again().is("go").end("done", "private result")
	stack.Equal(t, "a replay's result", string(agent.begin(request).is("replay").Result), "")

	staged := stack.Must(agent.Calls.StageCallResult(ctx, &v1.StageCallResultRequest{Id: waiting.id, Name: "result.json", Content: []byte("private result")}))(t)
	stack.Equal(t, "the artifact", fmt.Sprint(staged.Source, " ", staged.TaskId, " ", staged.Labels, staged.Withheld), "result "+waiting.TaskId+" [confidential] true")
	var content bytes.Buffer
	stack.Refused(t, stack.ErrOf(agent.ReadArtifact(ctx, staged.Id, &content)), connect.CodePermissionDenied)
	stack.Must(w.ReadArtifact(ctx, staged.Id, &content))(t)
	stack.Equal(t, "its content", content.String(), "private result")
	promoting := stack.Must(w.Artifacts.PromoteArtifact(ctx, &v1.PromoteArtifactRequest{Id: staged.Id}))(t)
	stack.Equal(t, "its promotion", w.approval(promoting.ApprovalId).Promotion.Path, "result.json")
}
