package sandboxed

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/pack"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

func callOf(manifest pack.Manifest, terms *toolsv1.Terms, arguments object) *call.Call {
	return &call.Call{Caller: &call.Caller{Caller: new(v1.Caller)}, Pack: call.Approved{Pack: &pack.Pack{Manifest: manifest}, Terms: terms}, Arguments: arguments}
}

func reaching(reach string, hosts ...string) pack.Manifest {
	return pack.Manifest{Name: "fetch", Target: &pack.Target{Argument: "url", Hosts: hosts, Reach: reach}}
}

// policyFor returns a call's policy, or the code of its refusal.
func policyFor(manifest pack.Manifest, terms *toolsv1.Terms, url any) string {
	c := callOf(manifest, terms, object{"url": url})
	to, err := targetOf(c)
	if err != nil {
		return string(call.Explain(err).Code)
	}
	plan, err := planPolicy(c.Pack, to.rules(c.Pack))
	if err != nil {
		return err.Error()
	}
	return plan.Policy
}

func TestAPolicyIsThePacksWithItsTargetAndTerms(t *testing.T) {
	origin, below := reaching("origin", "*"), reaching("path", "*.shop.example")
	below.Target.Methods = []string{"GET"}
	fixed := pack.Manifest{Policy: json.RawMessage(`{"egress":{"allow":[{"Host":"a.example","Accepts":"pii"},{"host":"db.example","port":5432,"protocol":"TCP"}]},"files":{"root":"scratch"}}`)}
	both := origin
	both.Policy = json.RawMessage(`{"egress":{"allow":[{"host":"a.example"}],"deny":[{"host":"b.example"}]}}`)
	allow := func(rules string) string { return `{"egress":{"allow":[` + rules + `]}}` }
	for name, c := range map[string]struct {
		manifest pack.Manifest
		terms    *toolsv1.Terms
		url      any
		want     string
	}{
		"no network, whatever the terms": {pack.Manifest{}, &toolsv1.Terms{Hosts: []string{"a.example"}, TokenScope: "s", Accepts: []string{"pii"}}, "https://a.example", ""},
		"no URL, no further hosts":       {origin, &toolsv1.Terms{Hosts: []string{"cdn.example"}}, nil, ""},
		"an origin":                      {origin, nil, "HTTPS://Bücher.example./a/*?b#c", allow(`{"host":"xn--bcher-kva.example","port":443}`)},
		"plain HTTP has no credential":   {origin, &toolsv1.Terms{TokenScope: "s"}, "http://a.example:8080", allow(`{"host":"a.example","port":8080,"tls":"optional"}`)},
		"further hosts have no credential": {
			origin, &toolsv1.Terms{Hosts: []string{"*.cdn.example"}, TokenScope: "s", Accepts: []string{"pii"}}, "https://a.example",
			allow(`{"accepts":["pii"],"host":"a.example","port":443,"token_scope":"s"},{"accepts":["pii"],"host":"*.cdn.example"}`),
		},
		"a path": {
			below, &toolsv1.Terms{Hosts: []string{"git.shop.example", "b.shop.example"}}, "https://git.shop.example/my%20team/app.git/",
			allow(`{"host":"git.shop.example","methods":["GET"],"paths":["/my%20team/app.git/**"],"port":443}`),
		},
		"a host outside the manifest": {below, nil, "https://evilshop.example/a", "invalid_arguments"},
		"a host outside the terms":    {below, &toolsv1.Terms{Hosts: []string{"git.shop.example"}}, "https://b.shop.example/a", "denied"},
		"fixed rules take the terms": {
			fixed, &toolsv1.Terms{TokenScope: "s", Accepts: []string{"secret"}}, nil,
			`{"egress":{"allow":[{"accepts":["pii","secret"],"host":"a.example","token_scope":"s"},{"accepts":["secret"],"host":"db.example","port":5432,"protocol":"TCP"}]},"files":{"root":"scratch"}}`,
		},
		"denials stay": {
			both, &toolsv1.Terms{TokenScope: "s"}, "https://b.example",
			`{"egress":{"allow":[{"host":"a.example"},{"host":"b.example","port":443,"token_scope":"s"}],"deny":[{"host":"b.example"}]}}`,
		},
	} {
		if got := policyFor(c.manifest, c.terms, c.url); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestAURLThatCouldMeanMoreIsRefused(t *testing.T) {
	for _, url := range []string{
		"", "a.example", "//a.example", "file:///etc/passwd", "ssh://a.example/a", "ext::sh -c id", "git@a.example:a.git", "-u", "https:a.example",
		"https://user@a.example", "https://:@a.example", `https://a.example\@b.example`, "https://a.example\n", " https://a.example",
		"https://*.example", "https://*", "https://%2A.example", "https://＊.example", "https://a.example,b.example", `https://a.example"`,
		"https://192.0.2.1", "https://[2001:db8::1]", "https://0xc0000201", "https://192.1", "https://a.example:0", "https://a.example:65536", "https://:443",
		"https://a.example/*", "https://a.example/a/**", "https://a.example/%2a", "https://a.example/%252a", "https://a.example/a/..", "https://a.example/%2e%2e/b",
		"https://a.example//a", "https://a.example/a%2fb", "https://a.example/a;b", "https://a.example/a%5cb", "https://a.example/a%00", "https://a.example/a%3fb",
		"https://a.example/{a,b}", "https://a.example/%ff", "https://a.example/" + strings.Repeat("a", 1000),
	} {
		if got := policyFor(reaching("path", "*"), nil, url); got != "invalid_arguments" {
			t.Errorf("%q gives %s", url, got)
		}
	}
}

func TestNoURLAddsARuleOrAWildcard(t *testing.T) {
	pieces := []string{"a", ".example", "/", "/", "b", "*", "%2a", "%25", "..", "%2e", `"`, "'", "}", "]", ",", ":", "8", "@", "\\", "\n", " ", "%20", "#", "?", "é", "&", "$"}
	one := regexp.MustCompile(`^\{"egress":\{"allow":\[\{"host":"[a-z0-9._-]+","paths":\["(/[^/*"]+)*/\*\*"\],"port":[0-9]+\}\]\}\}$`)
	random, taken := rand.New(rand.NewPCG(7, 7)), 0
	for range 20000 {
		url := "https://a" + strings.Repeat(".example/", random.IntN(2))
		for range random.IntN(6) {
			url += pieces[random.IntN(len(pieces))]
		}
		if got := policyFor(reaching("path", "*"), nil, url); got != "invalid_arguments" {
			if taken++; !one.MatchString(got) || strings.Contains(got, "/../") {
				t.Fatalf("%q gives %s", url, got)
			}
		}
	}
	if taken < 2000 {
		t.Errorf("only %d URLs were taken", taken)
	}
}

func TestASandboxGetsTheManifestsBoundaryOrTheAdmins(t *testing.T) {
	for _, c := range []struct{ trust, isolation, prefer, offered, override, want, needs string }{
		{"code", "", "", "process gvisor microvm", "", "code/", "gvisor"},
		{"api", "gvisor", "", "gvisor", "", "api/gvisor", "gvisor"},
		{"code", "", "microvm", "gvisor microvm", "", "code/microvm", "gvisor"},
		{"code", "", "microvm", "process gvisor", "", "code/", "gvisor"},
		{"untrusted", "", "gvisor", "gvisor", "", "untrusted/", "microvm"},
		{"", "", "gvisor", "gvisor", "", "/gvisor", ""},
		{"untrusted", "microvm", "microvm", "microvm", "process", "/process", "process"},
		{"read-only", "", "", "gvisor", "gvisor", "read-only/gvisor", "gvisor"},
	} {
		made := callOf(pack.Manifest{Trust: c.trust, Isolation: c.isolation, Prefer: c.prefer}, &toolsv1.Terms{Isolation: c.override}, nil)
		made.Caller.Isolations = strings.Fields(c.offered)
		if got := sandboxFor(made, ""); got.Trust+"/"+got.Isolation != c.want || Needs(made.Pack) != c.needs {
			t.Errorf("%+v: got %s/%s, and needs %s", c, got.Trust, got.Isolation, Needs(made.Pack))
		}
	}
}
