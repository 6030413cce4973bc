package rehearsal

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/target"
)

type setup struct{ policy, ceiling, trust, label string }

func (s setup) permit() *egressv1.Permit {
	return &egressv1.Permit{Rules: &egressv1.Rules{
		Policy: s.policy, TenantCeiling: cmp.Or(s.ceiling, policy.DefaultCeiling), Trust: s.trust, Labels: strings.Fields(s.label),
	}}
}

func (s setup) check(t *testing.T, asked target.Target) Finding {
	t.Helper()
	f, err := Case{s.permit(), []string{"", s.trust}}.Check(t.Context(), asked)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func allow(rules string) string { return "egress: {allow: [" + rules + "]}" }

func TestADenialGetsARuleOrWhatElseWouldHelp(t *testing.T) {
	for _, c := range []struct {
		setup
		url, cause, rule, advice string
	}{
		{setup{}, "http://user:pw@Bücher.example/a b#c", "unlisted", `{host: xn--bcher-kva.example, port: 80, tls: optional, methods: [GET], paths: ["/a%20b"]}`, ""},
		{setup{policy: allow("{host: a.example}"), label: "pii"}, "a.example", "label", "{host: a.example, methods: [GET], paths: [/], accepts: [pii]}", ""},
		{setup{policy: allow(`{host: "*.a.example"}`), trust: "strict"}, "b.a.example", "trust", "{host: b.a.example, methods: [GET], paths: [/]}", ""},
		{setup{policy: "risk: [write]"}, "tcp://a.example:22", "unlisted", "{host: a.example, port: 22, protocol: tcp}", ""},
		{setup{}, "tcp://a.example:22", "unlisted", "", "under `risk`"},
		{setup{policy: allow("{host: a.example}")}, "passthrough://a.example", "protocol", "", "carried in one way"},
		{setup{ceiling: allow("{host: a.example}"), label: "pii"}, "a.example", "label", "", "under `accepts`"},
		{setup{ceiling: allow("{host: b.example}"), label: "pii"}, "a.example", "ceiling", "", "widen"},
		{setup{trust: "read-only"}, "wss://a.example", "trust", "", "another trust"},
		{setup{policy: "\negress: {deny: {host: a.example}}"}, "a.example", "deny_rule", "", "line 2"},
		{setup{policy: allow("{host: a.example, token_scope: s}")}, "a.example", "secret", "", "store a secret"},
		{setup{}, "http://[2001:db8::1]:80/", "address", "", "by name"},
		{setup{}, "a.example/docs/../admin", "unlisted", "", "by hand"},
		{setup{}, "a.example/%zz", "malformed", "", "another request"},
		{setup{}, "a.example/" + strings.Repeat("x", 2000), "unlisted", "", "just this path"},
	} {
		asked, err := target.Parse("", c.url)
		if err != nil {
			t.Fatal(err)
		}
		f := c.check(t, asked)
		if v := f.Verdict; v.Outcome != Denied || v.Cause != c.cause || v.Rule != c.rule || !strings.Contains(v.Advice, c.advice) || (f.Amended == "") != (c.rule == "") {
			t.Errorf("%+v, %.60s: %v", c.setup, c.url, v)
		}
	}
}

func TestAnAgentCannotWidenItsRule(t *testing.T) {
	for _, host := range []string{"*", "*.a.example", "a.example}, {host: b.example", "a.example\n", "a.example/x"} {
		if f := (setup{}).check(t, target.Target{Host: host}.Filled()); f.Amended != "" {
			t.Errorf("the host %q got %s", host, f.Amended)
		}
	}
	for _, method := range []string{"*", "GET, PUT", "GET]"} {
		if f := (setup{}).check(t, target.Target{Host: "a.example", Method: method}.Filled()); f.Amended != "" {
			t.Errorf("the method %q got %s", method, f.Amended)
		}
	}
	for _, path := range []string{
		"*", "/*", "/**", "/%2A", "/%2a%2a", "/%252A", "/a/../**", "/a,/x", `/a", "/**`, "/a\n- {host: a.example}", "/a#/**", "/**/\xff",
		"/docs/../x", "/docs/%2e%2e/x", "/x;docs", "/x%3Fdocs", "/x%2Fy", `/x\y`, "//x", "/%2578",
	} {
		amended := setup{policy: setup{}.check(t, target.Target{Host: "a.example", Path: path}.Filled()).Amended}
		for _, other := range []string{"/x", "/x/y"} {
			if amended.check(t, target.Target{Host: "a.example", Path: other}.Filled()).Verdict.Outcome != Denied {
				t.Errorf("the rule for %q allows %s: %s", path, other, amended.policy)
			}
		}
	}
}

func TestEffectiveSaysWhatIsTakenFromARule(t *testing.T) {
	for _, c := range []struct {
		setup
		want string
	}{
		{setup{policy: allow("{host: a.example}, {host: b.example, accepts: [pii]}"), label: "pii"}, "void label, active "},
		{setup{policy: allow("{host: a.example}, {host: a.example, methods: [PUT]}, {host: a.example, methods: [GET]}"), trust: "read-only"}, "narrowed trust, void trust, active "},
		{setup{policy: allow(`{host: "*.a.example"}, {host: a.example}`), trust: "untrusted"}, "void trust, active "},
		{setup{policy: "egress: {default: public, allow: {host: a.example}, deny: {host: a.example}}"}, "void deny_rule, void ceiling"},
		{setup{policy: allow("{host: a.example, methods: [PUT]}, {host: a.example, methods: [GET], tls: optional}"), ceiling: allow("{host: a.example, methods: [GET], tls: required}")}, "void ceiling, narrowed ceiling"},
		{setup{policy: allow(`{host: a.example, methods: [GET], paths: ["/**"]}, {host: a.example, paths: [/v1/a]}`), ceiling: allow(`{host: a.example, paths: ["/v1/**"]}`)}, "narrowed ceiling, active "},
		{setup{policy: allow("{host: a.example, token_scope: s}")}, "void secret"},
	} {
		effective, err := Effective(t.Context(), c.permit())
		var states []string
		for _, rule := range effective.GetAllow() {
			states = append(states, fmt.Sprint(rule.State, " ", rule.Cause))
		}
		if got := strings.Join(states, ", "); got != c.want {
			t.Errorf("%+v: got %q and %v, want %q", c.setup, got, err, c.want)
		}
	}
}
