package policy

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/document"
)

const shopRules = `
two_approvers: [deploy]
permit:
  - name: Small-Charges
    scope: "shop:charge"
    host: api.shop.example
    methods: [POST]
    paths: ["/v1/charges"]
    body: [{field: amount, min: 0, max: 100}, {field: currency, in: [usd]}]
    count: 50
    per: 1h
  - {name: notes, host: "*.notes.example", port: 443, risks: [write, pii], accepts: pii, count: 1, per: 30d}
  - {name: plain, host: a.notes.example, tls: optional, methods: PUT}
  - {name: reports, kind: promotion, paths: ["/outputs/*.txt"]}
  - {name: nightly, kind: execution, risks: [write], scope: "notes:write"}
deny:
  - {name: no-refunds, host: api.shop.example, paths: ["/v1/refunds/**"], reason: refunds go through finance}
  - {name: huge, kind: request, host: api.shop.example, methods: POST, paths: /v1/charges, body: {field: amount, min: 10000}}
  - {name: no-deletes, host: git.example, port: 443, methods: DELETE}
  - {name: no-admin, scope: "shop:admin"}
  - {name: no-keys, kind: promotion, paths: "/**/*.pem"}
  - {name: no-pii-billing, host: pay.example, risks: [pii, billing]}
`

func standing(t testing.TB, text string) *Standing {
	t.Helper()
	s, err := ParseStanding(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (r Ruling) summary() string {
	var names []string
	if r.Deny != nil {
		names = append(names, "deny", r.Deny.Name)
	}
	for _, permit := range r.Permits {
		names = append(names, permit.Name)
	}
	return strings.Join(names, " ")
}

func charge() Act {
	return Act{
		Kind: "request", Risks: []string{"billing"}, Scopes: []string{"shop:charge"},
		Host: "api.shop.example", Port: 443, TLS: true, Method: http.MethodPost, Path: "/v1/charges",
		Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(`{"amount": 100, "currency": "usd"}`),
	}
}

func TestRequestsMeetTheStandingRules(t *testing.T) {
	s := standing(t, shopRules)
	note := func(a *Act) { a.Host, a.Risks, a.Scopes = "a.notes.example", []string{"write"}, nil }
	for name, c := range map[string]struct {
		change func(*Act)
		want   string
	}{
		"as permitted":           {func(*Act) {}, "small-charges"},
		"other spellings":        {func(a *Act) { a.Host, a.Path = "API.shop.example.", "/v1/%63harges" }, "small-charges"},
		"too much":               {func(a *Act) { a.Body = []byte(`{"amount": 100.01, "currency": "usd"}`) }, ""},
		"no currency":            {func(a *Act) { a.Body = []byte(`{"amount": 1}`) }, ""},
		"far too much":           {func(a *Act) { a.Body = []byte(`{"amount": 10000, "currency": "usd"}`) }, "deny huge"},
		"a doubtful amount":      {func(a *Act) { a.Body = []byte(`{"amount": "1", "currency": "usd"}`) }, "deny huge"},
		"a body that is missing": {func(a *Act) { a.BodyMissing = true }, "deny huge"},
		"an amount in the query": {func(a *Act) { a.Query = "amount=5" }, "deny huge"},
		"another scope":          {func(a *Act) { a.Scopes = []string{"shop:other"} }, ""},
		"no scope":               {func(a *Act) { a.Scopes = []string{""} }, ""},
		"a denied scope":         {func(a *Act) { a.Scopes = []string{"shop:admin"} }, "deny no-admin"},
		"another host":           {func(a *Act) { a.Host = "x.api.shop.example" }, ""},
		"plain HTTP":             {func(a *Act) { a.TLS = false }, ""},
		"an override":            {func(a *Act) { a.Override = http.MethodDelete }, ""},
		"a broken override":      {func(a *Act) { a.Override = "POST, DELETE" }, ""},
		"a label":                {func(a *Act) { a.Labels = []string{"pii"} }, ""},
		"one reading elsewhere":  {func(a *Act) { a.Path = "/v1/charges;/../payouts" }, ""},
		"one reading denied":     {func(a *Act) { a.Path = "/v1/charges/..%2fRefunds/" }, "deny no-refunds"},
		"an unreadable path":     {func(a *Act) { a.Path = "/v1/%ff" }, "deny no-refunds"},
		"an unreadable host":     {func(a *Act) { a.Host, a.Path = "*.shop.example", "/v1/refunds" }, "deny no-refunds"},
		"a denied override":      {func(a *Act) { a.Host, a.Override = "git.example", "delete" }, "deny no-deletes"},
		"an unreadable override": {func(a *Act) { a.Host, a.Override = "git.example", "DELETE " }, "deny no-deletes"},
		"another method":         {func(a *Act) { a.Host = "git.example" }, ""},
		"one denied risk":        {func(a *Act) { a.Host, a.Risks = "pay.example", []string{"billing", "deploy"} }, "deny no-pii-billing"},
		"no denied risk":         {func(a *Act) { a.Host, a.Risks = "pay.example", []string{"write"} }, ""},
		"two permits":            {func(a *Act) { note(a); a.Method = http.MethodPut }, "notes plain"},
		"plain HTTP, permitted":  {func(a *Act) { note(a); a.Method, a.TLS = http.MethodPut, false }, "plain"},
		"another port":           {func(a *Act) { note(a); a.Port = 8443 }, ""},
		"one risk too many":      {func(a *Act) { note(a); a.Risks = []string{"write", "billing"} }, ""},
		"an accepted label":      {func(a *Act) { note(a); a.Labels = []string{"PII"} }, "notes"},
		"one label too many":     {func(a *Act) { note(a); a.Labels = []string{"pii", "legal"} }, ""},
		"an unknown kind":        {func(a *Act) { a.Kind = "dance" }, ""},
	} {
		act := charge()
		c.change(&act)
		if got := s.Judge(act).summary(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOtherActsMeetTheStandingRules(t *testing.T) {
	s := standing(t, shopRules)
	write := []string{"write"}
	for _, c := range []struct {
		act  Act
		want string
	}{
		{Act{Kind: "connection", Risks: write, Host: "api.shop.example", Port: 22}, "deny no-refunds"},
		{Act{Kind: "connection", Risks: write, Host: "git.example", Port: 443}, "deny no-deletes"},
		{Act{Kind: "connection", Risks: write, Host: "git.example", Port: 22}, ""},
		{Act{Kind: "connection", Risks: write, Host: "a.notes.example", Port: 443, TLS: true}, ""},
		{Act{Kind: "execution", Risks: write}, "nightly"},
		{Act{Kind: "execution", Risks: write, Unscoped: true}, "deny no-admin"},
		{Act{Kind: "execution", Risks: write, Scopes: []string{"notes:write"}}, "nightly"},
		{Act{Kind: "execution", Risks: write, Scopes: []string{"notes:write", "shop:charge"}}, ""},
		{Act{Kind: "execution", Risks: []string{"write", "billing"}, Scopes: []string{"notes:write"}}, ""},
		{Act{Kind: "execution", Risks: write, Scopes: []string{"notes:write", "shop:admin"}}, "deny no-admin"},
		{Act{Kind: "promotion", Risks: write, Path: "/outputs/100% of é*.txt"}, "reports"},
		{Act{Kind: "promotion", Risks: write, Path: "/outputs/a.txt", Labels: []string{"pii"}}, ""},
		{Act{Kind: "promotion", Risks: write, Path: "/outputs/a.txt?.exe"}, ""},
		{Act{Kind: "promotion", Risks: write, Path: "/outputs/a.%74xt"}, ""},
		{Act{Kind: "promotion", Risks: write, Path: "/outputs/sub/a.txt"}, ""},
		{Act{Kind: "promotion", Risks: write, Path: "/outputs/sub/KEY.PEM"}, "deny no-keys"},
	} {
		if got := s.Judge(c.act).summary(); got != c.want {
			t.Errorf("%+v: got %q, want %q", c.act, got, c.want)
		}
	}
}

func TestARulingCarriesWhatTheGateNeeds(t *testing.T) {
	s := standing(t, shopRules)
	act := charge()
	if r := s.Judge(act); r.Approvers != 1 || r.Permits[0].Count != 50 || r.Permits[0].Per != time.Hour {
		t.Errorf("%+v", r)
	}
	act.Path, act.Risks = "/v1/refunds", []string{"billing", "deploy"}
	if r := s.Judge(act); r.Approvers != 2 || r.Deny.Reason != "refunds go through finance" {
		t.Errorf("%+v", r)
	}
	for _, text := range []string{"", "# none\n", "{}", "permit:\ndeny: []"} {
		if r := standing(t, text).Judge(act); r.Approvers != 1 || r.summary() != "" {
			t.Errorf("%q: %+v", text, r)
		}
	}
}

func TestAConstantKeepsItsType(t *testing.T) {
	const inYAML = `permit: {name: a, body: [{field: n, equals: 7}, {field: s, in: ["7", no]}, {field: b, equals: True}]}`
	const inJSON = `{"permit": {"name": "a", "body": [{"field": "n", "equals": 0.7E+01}, {"field": "s", "in": "7"}, {"field": "b", "equals": true}]}}`
	for _, text := range []string{inYAML, inJSON} {
		for body, want := range map[string]string{
			`{"n": 7, "s": "7", "b": true}`:   "a",
			`{"n": "7", "s": "7", "b": true}`: "",
			`{"n": 7, "s": 7, "b": true}`:     "",
			`{"n": 7, "s": "7", "b": "true"}`: "",
		} {
			act := charge()
			act.Body = []byte(body)
			if got := standing(t, text).Judge(act).summary(); got != want {
				t.Errorf("%s under %s: got %q", body, text, got)
			}
		}
	}
}

func TestAPathThatCostsTooMuchIsInDoubt(t *testing.T) {
	var patterns []string
	for i := range 200 {
		patterns = append(patterns, fmt.Sprintf("/%d%s", i, strings.Repeat("a", 1000)))
	}
	paths := "paths: [" + strings.Join(patterns, ", ")
	act := charge()
	act.Path = "/z" + strings.Repeat("a", 8000)
	if got := standing(t, "deny: {name: d, "+paths+"]}").Judge(act).summary(); got != "deny d" {
		t.Errorf("got %q", got)
	}
	if got := standing(t, "permit: {name: p, "+paths+`, "/z*"]}`).Judge(act).summary(); got != "" {
		t.Errorf("got %q", got)
	}
}

func permitting(keys string) string { return "permit: {name: a, host: a.example, " + keys + "}" }

var refusedStanding = []struct{ text, want string }{
	{"permits: []", `line 1: unknown key "permits"; the nearest is "permit"`},
	{"deny:\n  - name: a\n    path: /x", `line 3: deny: unknown key "path"; the nearest is "paths"`},
	{"deny: [a.example]", "expected a rule, such as {name:"},
	{"deny: {host: a.example}", "needs a `name`"},
	{"deny: {name: a b}", "expected a name"},
	{"deny: {name: a}\npermit: {name: A, host: a.example}", `line 2: permit: the name "a" is already used on line 1`},
	{"deny: {name: a, count: 1}", "belongs to a permit"},
	{"deny: {name: a, kind: execution, host: a.example}", "`host` does not apply to `kind: execution`"},
	{"two_approvers: [read]", "never stops at the gate"},
	{"two_approvers: true", "expected write or billing or deploy or pii"},
	{"permit: {name: a, count: 1, per: 1h, accepts: pii}", "would approve every request"},
	{"permit: {name: a, kind: promotion}", "would approve every promotion"},
	{"permit: {name: a, kind: execution, scope: s}", "needs `risks`"},
	{permitting("kind: connection"), "cannot be inspected"},
	{permitting("kind: dance"), "expected request or"},
	{permitting("scope: []"), "is empty"},
	{permitting("body: "), "is empty"},
	{permitting("count: 5"), "go together"},
	{permitting("per: 1h"), "go together"},
	{permitting("count: 0, per: 1h"), "from 1 to"},
	{permitting("count: 1, per: 31d"), "from 1s to 30d"},
	{permitting("count: 1, per: 721h"), "from 1s to 30d"},
	{permitting("count: 1, per: 1M"), "from 1s to 30d"},
	{permitting("count: 1, per: 60"), "from 1s to 30d"},
	{permitting("body: amount <= 100"), "expected a condition"},
	{permitting("body: {max: 1}"), "needs a `field`"},
	{permitting("body: {field: a}"), "exactly one of"},
	{permitting("body: {field: a, max: 1, in: [1]}"), "exactly one of"},
	{permitting("body: {field: a, equals: 1, in: [1]}"), "exactly one of"},
	{permitting("body: {field: 'a[0]', max: 1}"), "expected a field's name"},
	{permitting("body: {field: a, min: 2, max: 1}"), "`min` is above `max`"},
	{permitting("body: {field: a, max: '1,000'}"), "expected a number in digits"},
	{permitting("body: {field: a, max: 1e999999999}"), "expected a number in digits"},
	{permitting("body: {field: a, equals: 007}"), "put it in quotes"},
	{permitting("body: {field: a, equals: null}"), "found nothing"},
	{permitting("body: {field: a, equals: us\u200bd}"), "invisible"},
	{permitting("body: {field: a, in: []}"), "is empty"},
	{"deny:\n  name: a\n  body:\n    field: a\n    in: usd, eur", "several values"},
	{"deny: []\ndeny: []", "already set"},
	{"deny:\n" + strings.Repeat("- {name: a}\n", MaxRules+1), "the file has more than 1000 rules"},
	{strings.Repeat("#", MaxBytes+1), "the file is larger than the limit of 256 KiB"},
}

func TestEachFaultInStandingRulesIsNamedOnce(t *testing.T) {
	for _, c := range refusedStanding {
		s, err := ParseStanding(c.text)
		var faults Errors
		if s != nil || !errors.As(err, &faults) || len(faults) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", document.Quote(c.text), err, c.want)
		}
	}
}

func TestTheDocumentedRulesParse(t *testing.T) {
	page, err := os.ReadFile("../../docs/rules.md")
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1)
	if len(examples) == 0 {
		t.Fatal("no examples", err)
	}
	for _, example := range examples {
		standing(t, string(example[1]))
	}
}
