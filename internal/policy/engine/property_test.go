package engine

import (
	"flag"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// check runs a property with a fixed seed, unless -rapid.seed gives another.
func check(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, property)
}

func oneOf[T any](t *rapid.T, label string, options ...T) T {
	return rapid.SampledFrom(options).Draw(t, label)
}

func drawRequest(t *rapid.T) Request {
	pieces := rapid.SampledFrom(strings.Fields(`/ / / a b v1 . .. %2e %2f %252F \ ; * ** %2a %25 %3f %20 %ff é " ' : , ] } & ! ` + "\u00ad \u2028 \U0001F600"))
	return Request{
		Host: oneOf(t, "host", "a.example", "b.a.example", "null", "1a.example", "_x.example"), Port: oneOf[uint16](t, "port", 443, 80, 8443),
		TLS: rapid.Bool().Draw(t, "tls"), Method: oneOf(t, "method", "GET", "POST", "put", "NULL", "M-SEARCH"),
		Path: "/" + strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "path"), ""),
	}
}

func TestASuggestedPolicyAllowsEveryAttempt(t *testing.T) {
	check(t, func(t *rapid.T) {
		attempts := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) *egressv1.Attempt {
			r := drawRequest(t)
			a := &egressv1.Attempt{Host: r.Host, Port: uint32(r.Port), Protocol: oneOf(t, "protocol", https, https, plainHTTP, plainHTTP, passthrough, tcp), Denial: rapid.String().Draw(t, "denial")}
			if (a.Protocol == https || a.Protocol == plainHTTP) && rapid.IntRange(0, 9).Draw(t, "bare") < 9 {
				a.Method, a.Path, a.Scope = r.Method, r.Path, oneOf(t, "scope", "", "shop:read")
			}
			return a
		}), 0, 12).Draw(t, "attempts")
		hostile := &egressv1.Attempt{Host: "!" + rapid.String().Draw(t, "host"), Port: 443, Protocol: https, Path: rapid.String().Draw(t, "path")}
		text := policy.Suggest(append(attempts, hostile))
		e := build(t, &egressv1.Rules{Policy: text, TenantCeiling: policy.DefaultCeiling})
		if err := e.Fit(t.Context()); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for _, a := range attempts {
			d, err := e.Connect(t.Context(), a.Host, uint16(a.Port))
			if d.Allow && d.Mode == Inspect && a.Method != "" {
				d, err = e.Decide(t.Context(), Request{Host: a.Host, Port: uint16(a.Port), TLS: a.Protocol == https, Method: a.Method, Path: a.Path})
				d.Allow = d.Allow && (a.Scope == "" || slices.Contains(d.Scopes, Scope{Name: a.Scope}))
			}
			carries := map[Mode][]string{Inspect: {https, plainHTTP}, Passthrough: {https, passthrough}, TCP: {a.Protocol}}
			if err != nil || !d.Allow || !slices.Contains(carries[d.Mode], a.Protocol) {
				t.Fatalf("%s%v: %+v, %v", text, a, d, err)
			}
		}
		if d, _ := e.Connect(t.Context(), "c.a.example", 443); d.Allow {
			t.Fatalf("%sallows a host that was not tried", text)
		}
	})
}

func TestAFixAllowsItsRequest(t *testing.T) {
	fixes := 0
	check(t, func(t *rapid.T) {
		s := setup{
			tenant: oneOf(t, "tenant", "", `allow: [{host: "*", methods: [GET, POST], paths: ["/a/**", "/*"], accepts: pii}]`, "default: public"),
			key:    oneOf(t, "key", "", `allow: {host: "*", port: 443, accepts: "*"}, deny: {host: a.example, paths: /b}`),
			trust:  oneOf(t, "trust", "", "strict", "read-only"), labels: oneOf(t, "labels", nil, []string{"pii"}),
			rego: oneOf(t, "rego", "", header+`deny contains "no" if contains(input.path, "v1")`),
		}
		with := func(entries ...string) *Engine {
			s.policy = "deny: {host: b.a.example, methods: POST}, allow: [" + strings.Join(entries, ", ") + "]"
			return build(t, s.rules())
		}
		r := drawRequest(t)
		r.Override = oneOf(t, "override", "", "", "POST")
		base := oneOf(t, "rule", "{host: other.example}", `{host: "*.example", methods: GET, paths: "/a/**"}`)
		for _, decide := range []func(*Engine) (Decision, error){
			func(e *Engine) (Decision, error) { return e.Decide(t.Context(), r) },
			func(e *Engine) (Decision, error) { return e.Connect(t.Context(), r.Host, r.Port) },
		} {
			before, err := decide(with(base))
			if err != nil {
				t.Fatal(err)
			}
			if before.Fix == "" {
				continue
			}
			fixes++
			if after, err := decide(with(base, before.Fix)); before.Allow || !after.Allow || err != nil {
				t.Fatalf("%+v, then %+v, %v", before, after, err)
			}
			if err := with(before.Fix).Fit(t.Context()); err != nil {
				t.Fatalf("%s: %v", before.Fix, err)
			}
		}
	})
	if fixes == 0 {
		t.Error("no case had a fix")
	}
}

func TestWhatWasAskedBeforeChangesNoAnswer(t *testing.T) {
	s := setup{
		policy: `allow: [{host: "*.example", tls: optional, paths: ["/a/**", "/*"]}, {host: a.example, methods: GET, paths: "/*/b", token_scope: s}], deny: {host: "*", paths: "/**/v1"}`,
		tenant: `allow: [{host: "*", scopes: s}, {host: a.example, paths: /b, risk: pii}]`,
	}
	warm := build(t, s.rules())
	check(t, func(t *rapid.T) {
		r := drawRequest(t)
		for range 10 {
			r.Path = drawRequest(t).Path
			got, err1 := warm.Decide(t.Context(), r)
			want, err2 := build(t, s.rules()).Decide(t.Context(), r)
			if err1 != nil || err2 != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%+v: got %+v, %v; want %+v, %v", r, got, err1, want, err2)
			}
		}
	})
}
