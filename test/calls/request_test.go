package calls

import (
	"fmt"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func scoped(request *v1.BeginCallRequest, scopes ...string) *v1.BeginCallRequest {
	return with(request, func(r *v1.BeginCallRequest) { r.Call.Scopes = scopes })
}

func ceilingsBindRequests(w *world) {
	t, agent := w.t, w.agent
	w.configure(&v1.TenantSettings{
		Ceiling: new(`egress: {allow: [{host: ` + shopHost + `, scopes: [shop], risk: billing}, {host: ` + otherHost + `}], deny: [{host: "*", paths: ["/admin/**"], reason: not for agents}]}`),
		Rego:    new("package glovebox.tenant\ndeny contains \"no beta\" if input.path == \"/beta\""),
	})
	agent.begin(sending("GET", shop+"/items?a=b")).is("go")
	agent.begin(sending("POST", "http://"+otherHost+":8080")).is("go")
	agent.begin(scoped(sending("GET", shop), "shop")).is("go")
	agent.begin(sending("GET", "https://third.example")).is("denied", "the tenant's ceiling")
	agent.begin(sending("GET", "https://192.0.2.1")).is("denied", "IP address")
	agent.begin(sending("GET", other+"/a/%2e%2e/admin/keys")).is("denied", "not for agents")
	agent.begin(sending("GET", other+"/beta")).is("denied", "no beta")
	agent.begin(scoped(sending("GET", other), "shop")).is("denied", "ceiling", "scope shop")
	agent.begin(scoped(sending("GET", shop), "shop", "admin")).is("denied", "ceiling", "scope admin")

	bounded := w.key(&v1.CreateKeyRequest{Role: "agent", Ceiling: new("egress: {allow: [{host: " + otherHost + ", methods: [GET]}]}")})
	bounded.begin(sending("GET", other)).is("go")
	bounded.begin(sending("GET", other+"?_method=PUT")).is("denied", "the key's ceiling")
	bounded.begin(sending("GET", shop)).is("denied", "the key's ceiling")

	agent.begin(sending("GET", shop+"?_method=PUT")).is("pending")
	charge := agent.begin(with(sending("POST", shop+"/charges"), func(r *v1.BeginCallRequest) { r.Risks = []string{"write"} })).is("pending")
	approval := w.approval(charge.ApprovalId)
	stack.Equal(t, "the approval", fmt.Sprint(approval.Risks, " ", approval.Call.Effect), "[billing write] POST "+shop+"/charges")

	// A grant is no way past a ceiling that has changed since.
	w.approve(charge.ApprovalId)
	w.configure(&v1.TenantSettings{Ceiling: new("")})
	charge.again().is("denied", "the tenant's ceiling")
}

func labelsBindRequests(w *world) {
	t, agent := w.t, w.agent
	w.configure(&v1.TenantSettings{Ceiling: new(`egress: {allow: [{host: ` + shopHost + `, accepts: [pii], risk: pii}, {host: ` + otherHost + `}]}`)})
	earlier := agent.begin(reading("{}"))
	sandbox := earlier.sandbox("egress: {allow: [{host: " + otherHost + "}]}")
	stack.Equal(t, "before the label", status(t, sandbox, other), "200")

	people := sending("GET", shop+"/people", "pii")
	waiting := agent.begin(people).is("pending")
	stack.Equal(t, "labels while it waits", len(waiting.Labels), 0)
	w.approve(waiting.ApprovalId)
	stack.Equal(t, "labels once it may go ahead", fmt.Sprint(waiting.again().is("go").Labels, waiting.Cleared), "[pii] false")
	stack.Equal(t, "labels at another call's end", fmt.Sprint(earlier.end("done", "").Labels), "[pii]")
	stack.Must(sandbox.Exec(t.Context(), curl(other+"/leak")))(t)
	stack.Equal(t, "what arrived", w.origin.arrived(), "GET other.example/")
	waiting.end("done", "stale")

	agent.begin(people).is("pending") // A read is not replayed.
	agent.begin(sending("GET", shop)).is("denied", "label pii", "does not accept")
	agent.begin(sending("GET", other, "*")).is("denied", "the tenant's ceiling", "label pii")
	agent.begin(in("another", sending("GET", other))).is("go")
}

func aRedirectNeedsNoApproval(w *world) {
	t := w.t
	w.configure(&v1.TenantSettings{Ceiling: new(`egress: {allow: [{host: ` + shopHost + `, scopes: [shop], risk: billing}, {host: ` + otherHost + `}, {host: people.example, risk: pii}]}`)})
	follow := func(c *call, method, url string) error {
		return stack.ErrOf(c.by.Calls.CheckCallRequest(t.Context(), &v1.CheckCallRequestRequest{Id: c.id, Request: &v1.CallRequest{Method: method, Url: url}}))
	}
	begun := w.agent.begin(scoped(sending("GET", shop), "shop")).is("go")
	check(t, follow(begun, "GET", other))
	stack.Equal(t, "its record", w.logged(1, "tool.redirected", "call", begun.id)[0].Details["host"], otherHost)
	stack.Refused(t, follow(begun, "GET", "https://third.example"), connect.CodePermissionDenied, "ceiling")
	stack.Refused(t, follow(begun, "POST", shop), connect.CodePermissionDenied, "risk billing")
	stack.Refused(t, follow(begun, "GET", "https://people.example"), connect.CodePermissionDenied, "risk pii")
	stack.Refused(t, follow(begun, "GET", "file:///etc/passwd"), connect.CodeInvalidArgument, "request.url")
	begun.end("done", "")
	stack.Refused(t, follow(begun, "GET", other), connect.CodeFailedPrecondition, "has ended")

	write := w.approved(w.agent, with(sending("POST", other), func(r *v1.BeginCallRequest) { r.Risks = []string{"write"} }))
	check(t, follow(write, "GET", other+"/created"))
	stack.Refused(t, follow(write, "POST", other+"/elsewhere"), connect.CodePermissionDenied, "an approval of its own")
}

func requestLimitsCountCalls(w *world) {
	w.putRules(permitAll)
	runner := w.role("runner")
	task := stack.Must(runner.plain.CreateTask(w.t.Context(), &v1.CreateTaskRequest{Policy: "limits: {requests: 2}"}))(w.t).Id
	for range 2 {
		runner.begin(in(task, sending("GET", shop))).is("go")
	}
	runner.begin(in(task, sending("GET", shop))).is("limit", "limits.requests of 2")
	write := runner.begin(with(sending("POST", shop), func(r *v1.BeginCallRequest) { r.Task, r.Risks = task, []string{"write"} })).is("limit", "limits.requests")
	w.logged(1, "grant.returned", "call", write.id)
}
