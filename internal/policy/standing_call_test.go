package policy

import (
	"net/http"
	"strings"
	"testing"
)

const callRules = `
permit:
  - {name: issues, kind: call, packs: ["GitHub.*", slack.post], risks: [write], body: {field: repo, in: [acme/site]}}
  - {name: notes, kind: call, packs: http.request, host: notes.example, methods: PUT, paths: "/notes/*", scope: notes}
  - {name: requests, host: "*"}
deny:
  - {name: no-merges, packs: [github.merge, git_push, mail]}
  - {name: no-general, packs: slack.post, body: {field: channel, equals: general}}
  - {name: no-calls-to-git, kind: call, host: git.example}
  - {name: no-refunds, host: api.shop.example, paths: "/refunds/**"}
  - {name: huge, kind: request, host: api.shop.example, body: {field: amount, min: 10000}}
  - {name: no-admin, scope: admin}
  - {name: no-sockets, kind: connection}
`

func TestCallsMeetTheStandingRules(t *testing.T) {
	s := standing(t, callRules)
	sending := func(change func(request *Act)) func(*Act) {
		return func(a *Act) {
			a.Pack, a.Scopes, a.Body = "http.request", []string{"notes"}, []byte(`{}`)
			a.Sends = &Act{
				Kind: KindRequest, Risks: a.Risks, Scopes: a.Scopes, Host: "notes.example", Port: 443, TLS: true, Method: http.MethodPut, Path: "/notes/7",
				Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte(`{"amount": 5}`),
			}
			change(a.Sends)
		}
	}
	for name, c := range map[string]struct {
		change func(*Act)
		want   string
	}{
		"a pack of the family":          {func(*Act) {}, "issues"},
		"a pack by its name":            {func(a *Act) { a.Pack = "slack.post" }, "issues"},
		"a family that begins alike":    {func(a *Act) { a.Pack = "githubx.create_issue" }, ""},
		"a pack that begins alike":      {func(a *Act) { a.Pack = "slack.post_all" }, ""},
		"other arguments":               {func(a *Act) { a.Body = []byte(`{"repo": "acme/other"}`) }, ""},
		"arguments in doubt":            {func(a *Act) { a.Body = []byte(`{"repo": "acme/site", "Repo": "x"}`) }, ""},
		"arguments too large":           {func(a *Act) { a.Body, a.BodyMissing = nil, true }, ""},
		"a further risk":                {func(a *Act) { a.Risks = []string{"write", "pii"} }, ""},
		"a label":                       {func(a *Act) { a.Labels = []string{"pii"} }, ""},
		"a denied pack":                 {func(a *Act) { a.Pack = "github.merge" }, "deny no-merges"},
		"one denied by its tool's name": {func(a *Act) { a.Pack = "git.push" }, "deny no-merges"},
		"one denied by its family":      {func(a *Act) { a.Pack = "mail.send" }, "deny no-merges"},
		"denied arguments":              {func(a *Act) { a.Pack, a.Body = "slack.post", []byte(`{"channel": "General "}`) }, "deny no-general"},
		"a denied scope":                {func(a *Act) { a.Scopes = []string{"admin"} }, "deny no-admin"},
		"a permitted request":           {sending(func(*Act) {}), "notes"},
		"a request without TLS":         {sending(func(r *Act) { r.TLS = false }), ""},
		"an overridden method":          {sending(func(r *Act) { r.Override = http.MethodDelete }), ""},
		"a path that leaves":            {sending(func(r *Act) { r.Path = "/notes/.." }), ""},
		"no request at all":             {func(a *Act) { a.Pack, a.Scopes = "http.request", []string{"notes"} }, ""},
		"no scope at all":               {func(a *Act) { sending(func(*Act) {})(a); a.Scopes = nil }, ""},
		"a host denied to calls":        {sending(func(r *Act) { r.Host = "git.example" }), "deny no-calls-to-git"},
		"a request that a rule denies":  {sending(func(r *Act) { r.Host, r.Path = "api.shop.example", "/refunds/1" }), "deny no-refunds"},
		"a body that a rule denies":     {sending(func(r *Act) { r.Host, r.Body = "api.shop.example", []byte(`{"amount": 1e4}`) }), "deny huge"},
		"a body that is not given":      {sending(func(r *Act) { r.Host, r.BodyMissing = "api.shop.example", true }), "deny huge"},
		"a body that it spares":         {sending(func(r *Act) { r.Host = "api.shop.example" }), ""},
		"a sandbox's own request":       {func(a *Act) { *a = charge(); a.Host = "git.example" }, "requests"},
	} {
		act := Act{Kind: KindCall, Pack: "github.create_issue", Risks: []string{"write"}, Body: []byte(`{"repo": "acme/site"}`)}
		c.change(&act)
		if got := s.Judge(act).summary(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestARuleForCallsIsChecked(t *testing.T) {
	for text, want := range map[string]string{
		"permit: {name: a, packs: git.push}":                 "write `kind: call`",
		"permit: {name: a, kind: call}":                      "would approve every call",
		"deny: {name: a, kind: promotion, packs: git.push}":  "`packs` does not apply to `kind: promotion`",
		"deny: {name: a, packs: []}":                         "is empty",
		"deny: {name: a, packs: 'git*'}":                     "expected a pack's name",
		"deny: {name: a, packs: 'git.push, git.commit'}":     "expected a pack's name",
		"permit: {name: a, kind: call, packs: ['*.create']}": "expected a pack's name",
	} {
		if _, err := ParseStanding(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}
