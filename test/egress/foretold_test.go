package egress

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (w *world) foretell(request *v1.CheckEgressRequest) *v1.EgressVerdict {
	w.t.Helper()
	verdict, err := w.Policies.CheckEgress(w.t.Context(), request)
	check(w.t, err)
	return verdict
}

func TestCheckEgressAgreesWithEgress(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	w.store("--risk=billing")
	w.serveRaw(func(conn *net.TCPConn) { _, _ = conn.Write([]byte("x")) })
	b := w.box(`egress:
  presets: [pip]
  allow:
    - {host: api.shop.example, methods: [GET, DELETE], paths: ["/open/**"], tls: optional}
    - {host: api.shop.example, paths: ["/pay/**"], token_scope: shop, tls: optional}
    - {host: other.example}
    - {host: db.shop.example, port: 5432, protocol: tcp}
  deny:
    - {host: api.shop.example, paths: [/open/vault]}`)
	w.setCeiling(`egress:
  presets: [pip]
  allow: [{host: "*.shop.example", scopes: ["*"]}, {host: other.example, methods: [GET]}]
  deny: [{host: npm.shop.example, reason: use pip}]`)
	const rego = "package glovebox.tenant\ndeny contains \"nothing is deleted\" if input.method == \"DELETE\""
	must(w.Tenants.UpdateTenant(ctx, &v1.UpdateTenantRequest{Name: w.tenant, Settings: &v1.TenantSettings{Rego: new(rego)}}))
	// What reaches the gate gets an answer that nothing else gives.
	must(w.Rules.PutRules(ctx, &v1.PutRulesRequest{Rules: "deny: [{name: held, scope: shop}]"}))

	const shop = "https://api.shop.example"
	cases := [][3]string{
		{"GET", shop + "/open/a?b=c", "allowed rule policy:4"},
		{"GET", "http://api.shop.example/open/a%2fb", "allowed rule policy:4"},
		{"GET", "https://pip.shop.example/simple/x/", "allowed preset policy:2"},
		{"GET", shop + "/pay/1", "allowed rule policy:5"},
		{"POST", shop + "/pay/1", "held rule policy:5"},
		{"GET", shop + "/pay/2?_method=put", "held rule policy:5"},
		{"GET", shop + "/pay/1?_method=put&_method=post", "denied malformed :0"},
		{"GET", "http://api.shop.example/pay/1", "denied secret policy:5"},
		{"TRACE", shop + "/pay/1", "denied secret policy:5"},
		{"PUT", shop + "/open/a", "denied unlisted :0"},
		{"GET", shop + "/open/%2e%2e/closed", "denied unlisted :0"},
		{"PUT", "https://pip.shop.example/simple/x/", "denied unlisted :0"},
		{"GET", shop + "/open//%76ault", "denied deny_rule policy:9"},
		{"GET", "https://npm.shop.example/", "denied deny_rule tenant_ceiling:4"},
		{"POST", "https://other.example/", "denied ceiling tenant_ceiling:0"},
		{"GET", "https://stranger.example/", "denied ceiling tenant_ceiling:0"},
		{"DELETE", shop + "/open/a", "denied rego rego:0"},
	}
	var script, foretold strings.Builder
	for _, c := range cases {
		v := w.foretell(&v1.CheckEgressRequest{TaskId: b.Created.TaskId, Method: c[0], Url: c[1]})
		stack.Equal(t, c[0]+" "+c[1], fmt.Sprintf("%s %s %s:%d", v.Outcome, v.Cause, v.Source, v.Line), c[2])
		fmt.Fprintf(&script, "get -o /dev/null -w '%%{http_code} %%header{glovebox-denied}\\n' -X %s '%s'\n", c[0], c[1])
		fmt.Fprintln(&foretold, map[string]string{"allowed": "200 ", "held": "403 standing rule held denies it", "denied": "403 " + v.Reason}[v.Outcome])
	}
	stack.Equal(t, "arrivals after the checks", len(w.arrived()), 0)
	b.want(sh(script.String()), foretold.String())

	dial := python(`
try: print(socket.create_connection(('db.shop.example', 5432)).recv(1).decode() or 'reset')
except ConnectionError: print('reset')`)
	raw := &v1.CheckEgressRequest{SandboxId: b.ID, Url: "tcp://db.shop.example:5432"}
	stack.Equal(t, "an undeclared connection", w.foretell(raw).Cause, "undeclared")
	denied(t, b.want(dial, "reset\n"), "db.shop.example", w.foretell(raw).Reason)

	var states []string
	for _, rule := range must(w.Policies.GetEffectivePolicy(ctx, &v1.GetEffectivePolicyRequest{SandboxId: b.ID})).Allow {
		states = append(states, strings.TrimSpace(rule.Host+" "+rule.State+" "+rule.Cause))
	}
	stack.Equal(t, "the effective rules", strings.Join(states, ", "),
		"api.shop.example active, api.shop.example active, other.example narrowed ceiling, db.shop.example void undeclared, pip.shop.example active")
	contains(t, w.cli("", "policy", "show", b.ID).Stdout, "Narrowed:", "(preset pip, line 2)", "(tenant ceiling, line 4): use pip", "/workspace", "100 risky writes")

	w.setCeiling(readCeiling)
	stack.Equal(t, "a connection that only reads", w.foretell(raw).Outcome, "allowed")
	b.want(dial, "x\n")

	tested := w.cli("", "policy", "test", "--task", b.ID, "--label", "pii", "other.example")
	stack.Equal(t, "exit code", tested.Code, 1)
	contains(t, tested.Stdout, "denied", "label pii", "policy, line 6", "accepts: [pii]")
}

func TestASuggestedRuleAllowsJustTheDeniedRequest(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t), t.Context()
	const text = "# For the shop.\negress:\n  allow:\n    - host: other.example   # the catalog\n"
	b := w.box(text)
	const path = `/a/**/*,b]},{host:stranger.example,paths:["/**"]}`
	script := sh(`code -g "$SHOP"'` + path + `'; code -g "$SHOP"'` + strings.Replace(path, "*,", "x,", 1) + `'; code $SHOP/a/b; code -X PUT -g "$SHOP"'` + path + `'`)
	b.want(script, "403 403 403 403 ")

	change := must(w.Policies.SuggestRule(ctx, &v1.SuggestRuleRequest{TaskId: b.Created.TaskId, Host: "api.shop.example", Path: path}))
	stack.Equal(t, "the new policy", change.Policy, text+"    - "+change.Verdict.Rule+"\n")
	stack.Equal(t, "what it would do", fmt.Sprint(change.After.Outcome, change.After.Line, change.Applicable), "allowed5 true")
	applied := w.cli("", "policy", "allow", b.ID, "https://api.shop.example"+path, "--apply")
	stack.Equal(t, applied.Stderr, applied.Stdout, change.Policy)
	b.want(script, "200 403 403 403 ")
	_, err := w.Policies.ApplyPolicy(ctx, &v1.ApplyPolicyRequest{TaskId: b.Created.TaskId, Policy: text, Previous: &change.Previous})
	stack.Refused(t, err, connect.CodeAborted, "has changed")

	reader := must(w.Run(ctx, glovebox.SandboxOptions{Isolation: "process", Trust: "read-only"}, glovebox.Command{Args: []string{"true"}}))
	refused := w.cli("", "policy", "allow", reader.TaskId, "-X", "POST", "https://api.shop.example/")
	contains(t, refused.Stderr, "no added rule would allow just this", "trust read-only", "another trust")
}
