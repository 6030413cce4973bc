package policy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

const plainEgress = `egress:
  presets: [pip, npm]
  allow:
    - {host: xn--bcher-kva.example, tls: optional, port: 8443, methods: [GET, POST], paths: ["/café/**"], token_scope: "shop:read", token_env: TOKEN, accepts: [pii]}
    - {host: "*.db.example", port: 5432, protocol: tcp}
  deny: [{host: "*", reason: not listed}, {host: "*", methods: [DELETE]}]
`

var sameEgress = []string{
	plainEgress,
	"\ufeff" + strings.ReplaceAll(plainEgress, "\n", "\r\n"),
	inUTF16(binary.BigEndian, plainEgress),
	strings.NewReplacer("xn--bcher-kva.example", "BÜCHER.Example.", "GET, POST", "post, Get, GET", "é", "%C3%a9", "optional", "Optional",
		"pii", "PII", "tcp", "TCP", "pip", "PIP, pip", "host", "Host", "8443", `"8443"`, "[DELETE]", "delete").Replace(plainEgress),
	`{"egress": {
	"presets": ["pip", "npm"],
	"allow": [
	{"host": "b\u00fccher.example", "tls": "optional", "port": 8443, "methods": ["GET", "POST"], "paths": "/café/**", "token_scope": "shop:read", "token_env": "TOKEN", "accepts": "pii"},
	{"host": "*.db.example", "port": 5432, "protocol": "tcp"}],
	"deny": [{"host": "*", "reason": "not\nlisted"}, {"host": "*", "methods": "DELETE"}]}}`,
}

func TestEveryFormOfEgressMeansTheSame(t *testing.T) {
	want := Egress{
		Presets: []Preset{{"pip", 2}, {"npm", 2}},
		Allow: []Rule{
			{Line: 4, Host: "xn--bcher-kva.example", TLS: "optional", Port: 8443, Methods: []string{"GET", "POST"}, Paths: []string{"/café/**"}, Scope: "shop:read", Env: "TOKEN", Accepts: []string{"pii"}},
			{Line: 5, Host: "*.db.example", Port: 5432, Protocol: "tcp"},
		},
		Deny:          []Rule{{Line: 6, Host: Any, Methods: []string{"DELETE"}}},
		DefaultReason: "not listed",
	}
	for _, text := range sameEgress {
		p, err := Parse(text)
		if err != nil || !reflect.DeepEqual(p.Egress(), want) {
			t.Fatalf("%q: got %+v, %v", text, p, err)
		}
		if got := fmt.Sprint(p.Credentials(), p.Presets()); got != "[{xn--bcher-kva.example shop:read TOKEN}] [npm pip]" {
			t.Error(got)
		}
		if c, err := ParseCeiling(text); err != nil || !reflect.DeepEqual(c.Egress(), want) {
			t.Errorf("%q as a ceiling: got %+v, %v", text, c, err)
		}
	}
}

func TestHasEgress(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "default: deny, allow: [], deny: {host: a.example}": false,
		"default: public": true, "presets: go": true, "allow: {host: a.example}": true,
	} {
		if p, err := Parse("egress: {" + text + "}"); err != nil || p.HasEgress() != want {
			t.Errorf("%s: want %v, error %v", text, want, err)
		}
	}
}

func allowing(keys string) string { return "egress: {allow: [{" + keys + "}]}" }

var refusedEgress = []struct{ text, want string }{
	{"egress:\n  alow: []", `line 2: egress: unknown key "alow"; the nearest is "allow"`},
	{"egress: {default: allow}", "expected deny or public"},
	{"egress: {presets: [cargo]}", "expected apt or git or go or npm or pip"},
	{`egress: {presets: "*"}`, "expected apt"},
	{"egress: {allow: [A.example]}", "such as {host: a.example}"},
	{"egress:\n  allow:\n    - host: *.a.example", "line 3: put a value that starts with * in quotes"},
	{allowing("hosts: a.example"), `the nearest is "host"`},
	{allowing("port: 1"), "needs a `host`"},
	{allowing("host: [a.example]"), "a rule of its own"},
	{allowing(`host: "a.example, b.example"`), "several hosts"},
	{allowing(`host: "https://A.example/"`), "write `{host: a.example}`"},
	{allowing(`host: "http://me:pw@a.example:81/v1/"`), "\"…@a.example:81/v1/\" is more than a host name; write `{host: a.example, port: 81, tls: optional, paths: [\"/v1/**\"]}`"},
	{allowing(`host: "*.a.example:8443"`), "write `{host: \"*.a.example\", port: 8443}`"},
	{allowing("host: .a.example"), `host: "*.a.example"`},
	{allowing(`host: "*"`), "`default: public`"},
	{allowing(`host: "a*.example"`), "not its first label"},
	{allowing("host: a..example"), "not a host name"},
	{allowing("host: 192.0.2.1"), "IP address"},
	{allowing("host: 192.0.2.0/24"), "IP address"},
	{allowing("host: 0xc0000201"), "IP address"},
	{allowing("host: １９２.０.２.１"), "IP address"},
	{allowing(`host: "2001:db8::1"`), "IP address"},
	{allowing(`host: "[2001:db8::1]:443"`), "IP address"},
	{allowing("host: a.example, port: 0"), "from 1 to 65535"},
	{allowing("host: a.example, port: 65536"), "from 1 to 65535"},
	{allowing("host: a.example, tls: true"), "expected required or optional or passthrough"},
	{allowing("host: a.example, methods: GET POST"), "one HTTP method for each entry"},
	{allowing("host: a.example, methods: []"), "egress.allow.methods: is empty"},
	{allowing("host: a.example, paths: "), "egress.allow.paths: is empty"},
	{allowing("host: a.example, paths: v1"), "must start with /"},
	{allowing(`host: a.example, paths: "/a?b=1"`), "leave the query out"},
	{allowing(`host: a.example, paths: "/a, /b"`), "as a list"},
	{allowing(`host: a.example, paths: "/a/{id}"`), "the only wildcards"},
	{allowing(`host: a.example, paths: "/a**"`), "inside a segment"},
	{allowing(`host: a.example, paths: "/a/../*"`), "wildcard and .."},
	{allowing(`host: a.example, paths: "/100%"`), "two hex digits"},
	{allowing("host: a.example, paths: /ad\u00admin"), "invisible"},
	{allowing("host: a.example, paths: [" + strings.Repeat("/a,", maxPatterns+1) + "]"), "more than 4000 paths"},
	{allowing("host: a.example, token_env: T"), "needs a `token_scope`"},
	{allowing("host: a.example, token_scope: s, token_env: $T"), "a variable's name"},
	{allowing(`host: a.example, token_scope: "*"`), "expected a scope"},
	{allowing("host: a.example, token_scope: r, token_env: T},\n{host: b.example, token_scope: w, token_env: T"), `line 2: egress.allow: T already holds the token for "r" (line 1)`},
	{allowing(`host: a.example, accepts: "*"`), "one label"},
	{allowing("host: a.example, protocol: tcp"), "needs a `port`"},
	{allowing("host: a.example, protocol: tcp, port: 1, tls: required"), "remove `tls`"},
	{allowing("host: a.example, protocol: tcp, port: 1, paths: /a"), "cannot be enforced"},
	{allowing("host: a.example, tls: passthrough, token_scope: s"), "cannot carry a token"},
	{allowing("host: a.example, risk: high"), "expected read or write"},
	{"egress: {deny: {host: a.example, tls: required}}", `unknown key "tls"`},
	{`egress: {deny: {host: a.example, reason: "\e[2J"}}`, "control characters"},
}

func TestEachEgressFaultIsNamedOnce(t *testing.T) {
	for _, c := range refusedEgress {
		_, err := Parse(c.text)
		if faults, _ := errors.AsType[Errors](err); len(faults) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", document.Quote(c.text), err, c.want)
		}
	}
}

func TestOnlyRulesCountAgainstTheLimit(t *testing.T) {
	const rule = "  - {host: a.example, methods: [GET, PUT], paths: [/a, /b]}\n"
	shape(t, "egress:\n allow:\n"+strings.Repeat(rule, MaxRules))
	if _, err := Parse("egress:\n allow:\n" + strings.Repeat(rule, MaxRules+1)); err == nil {
		t.Error("one rule too many was accepted")
	}
}

func TestCeilingsSayMore(t *testing.T) {
	c, err := ParseCeiling(`egress: {presets: "*", allow: [{host: "*", scopes: ["*"], accepts: "*", risk: Billing}, {host: a.example, protocol: tcp}]}`)
	want := []Rule{{Line: 1, Host: Any, Scopes: []string{Any}, Accepts: []string{Any}, Risk: "billing"}, {Line: 1, Host: "a.example", Protocol: "tcp"}}
	if err != nil || !reflect.DeepEqual(c.Egress().Allow, want) || len(c.Egress().Presets) != len(PresetNames()) {
		t.Errorf("got %+v, %v", c, err)
	}
	for keys, want := range map[string]string{
		"host: a.example, risk: high":               "expected read or write",
		"host: a.example, protocol: tcp, scopes: a": "cannot carry a token",
		`host: a.example, scopes: "shop:*"`:         "expected a scope",
	} {
		if _, err := ParseCeiling(allowing(keys)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestSuggestWritesTheNarrowestPolicy(t *testing.T) {
	web := func(method, path, scope, denial string) *egressv1.Attempt {
		return &egressv1.Attempt{Host: "a.example", Port: 443, Protocol: "https", Method: method, Path: path, Scope: scope, Denial: denial}
	}
	got := Suggest([]*egressv1.Attempt{
		web("GET", "/a", "", ""), web("HEAD", "/a", "", ""), web("GET", "/a", "", ""), web("", "", "", ""),
		web("PUT", "/files/**", "shop:write", ""), web("POST", `/*"]},{host:evil`, "", "no"),
		{Host: "db.example", Port: 5432, Protocol: "tcp"},
		{Host: "x\n  default: public", Port: 443, Protocol: "https"},
	})
	const want = `# No rule can allow "x\n  default: public:443"
egress:
  allow:
    - {host: a.example, methods: [GET, HEAD], paths: [/a]}
    - {host: a.example, methods: [POST], paths: ["/%2A\"%5D%7D%2C%7Bhost:evil"]} # was refused
    - {host: a.example, methods: [PUT], paths: ["/files/**"], token_scope: "shop:write"}
    - {host: db.example, port: 5432, protocol: tcp}
`
	if got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestSuggestStaysWithinAPolicysLimits(t *testing.T) {
	var paths, hosts []*egressv1.Attempt
	for i := range maxPatterns + 1 {
		paths = append(paths, &egressv1.Attempt{Host: "a.example", Port: 443, Protocol: "https", Method: "GET", Path: fmt.Sprint("/", i)})
		hosts = append(hosts, &egressv1.Attempt{Host: fmt.Sprint("h", i, ".example"), Port: 443, Protocol: "https"})
	}
	for want, attempts := range map[string][]*egressv1.Attempt{
		"default: deny": nil, "{host: a.example, methods: [GET]}": paths, "3001 rules are left out": hosts,
	} {
		text := Suggest(attempts)
		if _, err := Parse(text); err != nil || !strings.Contains(text, want) {
			t.Errorf("want %s, got %.200s, %v", want, text, err)
		}
	}
}
