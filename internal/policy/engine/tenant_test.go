package engine

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

const header = "package glovebox.tenant\n"

func TestTheTenantsRegoOnlyNarrows(t *testing.T) {
	expect(t, setup{
		policy: `allow: [{host: a.example}, {host: s.example, token_scope: pay}, {host: db.example, port: 1, protocol: tcp}]`,
		rego: header + `
import input as request
allow := true
verdict := {"cause": "allow"}
deny contains "no deletes" if input.method == "DELETE"
deny contains sprintf("%s is\nclosed", [request.path]) if startswith(request.path, "/admin")
deny contains "no raw bytes" if { input.protocol == "tcp"; input.risk == "write"; input.tenant == "acme" }
deny contains 7 if "pay" in input.scopes`,
	}, map[string]string{
		"DIAL a.example":            "yes",
		"GET a.example/x":           "yes",
		"GET b.example":             "no",
		"DELETE b.example":          "never: no deletes",
		"POST>delete a.example":     "never: no deletes",
		"GET a.example/admin":       "never: /admin is closed",
		"GET a.example/x/..//admin": "never: closed",
		"GET a.example/%ff":         "never: not UTF-8",
		"DIAL db.example:1":         "never: no raw bytes",
		"GET s.example":             "never: the tenant's Rego refuses",
	})
}

func TestThePathIsInTheCacheKeyWheneverRegoCanSeeIt(t *testing.T) {
	for body, want := range map[string]bool{
		`input.host == "a"`: false, `input.path == "/"`: true, `input["path"] == "/"`: true,
		`some k; input[k] == "/"`: true, `object.get(input, "path", "") == "/"`: true, `x := input; x.path == "/"`: true,
		`some v in input; v == "/"`: true, `count([1 | input.path == "/"]) > 0`: true, `every c in ["/"] { input.path == c }`: true,
	} {
		if m, err := compileTenant(header + `deny contains "x" if { ` + body + " }"); err != nil || m.readsPath != want {
			t.Errorf("%s: got %+v, %v", body, m, err)
		}
	}
}

// chain defines v1 to v40, each by a format that takes the one before.
func chain(format string) string {
	body := "v0 := input.host\n"
	for i := range 40 {
		body += fmt.Sprintf("v%d := %s\n", i+1, fmt.Sprintf(format, fmt.Sprint("v", i)))
	}
	return header + "deny contains \"x\" if {\n" + body + "v40 == v39\n}"
}

// rules defines p1 to p40, each by a format that takes its number and the one before.
func rules(first, format string) string {
	text := header + first + "\n"
	for i := range 40 {
		text += fmt.Sprintf(format+"\n", i+1, i)
	}
	return text + `deny contains "x" if p40 == p39`
}

func TestCheckRego(t *testing.T) {
	when := func(body string) string { return header + `deny contains "x" if ` + body }
	for text, want := range map[string]string{
		when(`http.send({"method": "GET", "url": "https://a.example"})`): "undefined function http.send",
		when(`net.lookup_ip_addr("a.example")`):                          "undefined function",
		when(`time.now_ns() > 0`):                                        "undefined function",
		when(`rand.intn("a", 2) == 1`):                                   "undefined function",
		when(`opa.runtime().env`):                                        "undefined function",
		when(`numbers.range(1, 1000000000)`):                             "undefined function",
		when(`$"{input.host}{input.host}" == "a"`):                       "template",
		when(`sprintf("%999999d", [1])`):                                 "literal format",
		when(`{ x := sprintf(input.path, [1]); x }`):                     "literal format",
		when(`1e9999 > input.port`):                                      "no exponent",
		when(`concat("", []) with concat as sprintf`):                    "`with`",
		when(`input.hostname == "a"`):                                    `tenant.rego:2: the input has no "hostname"`,
		when(`sprintf(input.path, [1], "a")`):                            "literal format",
		when(`{`):                                                        "tenant.rego:2",
		when("[1 | [1 | [1 | [1 | true]]]]"):                             "nested too deeply",
		when(strings.Repeat("every x in [1] { ", 4) + "true }}}}"):       "nested too deeply",
		when(strings.Repeat("1+", 100) + "1"):                            "nested too deeply",
		header + "deny if true":                                          "deny contains",
		header + "allow := true":                                         "has no rule",
		"package glovebox.egress\ndeny contains 1":                       "package glovebox.tenant",
		header + "#" + strings.Repeat("x", MaxRegoBytes):                 "16 KiB",
	} {
		if err := CheckRego(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %s", text, err, want)
		}
	}
}

func TestAFailingModuleRefusesAndSaysWhy(t *testing.T) {
	const ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
	for rego, want := range map[string]string{
		header + `deny contains "x" if regex.match(concat("", ["(", input.host]), "a")`:                                   "missing closing )",
		header + "v := 1 if input.host\nv := 2 if input.port\ndeny contains \"x\" if v == 3":                              "conflicting values",
		header + "deny contains \"x\" if {\n" + strings.Repeat("some _ in "+ten+"\n", 7) + "contains(input.host, \"z\")}": "too much work",
		chain(`concat("", [%s, %[1]s])`):                              "too much work",
		chain("[%s, %[1]s]"):                                          "too much work",
		rules("p0 := input.host", "p%d.a := p%d\np%[1]d.b := p%[2]d"): "too much work",
		// These values collide in hash tables, so on a busy machine the deadline comes first.
		rules("p0 contains input.host", "p%d contains [x] if some x in p%d\np%[1]d contains {x} if some x in p%[2]d"): "failed: it ",
		header + `deny contains "x" if startswith(input.port, "4")`:                                                   "must be string",
		chain("[%s | some _ in [1, 2]]"): "too much work",
	} {
		got := outcome(t, build(t, setup{policy: "allow: {host: a.example}", rego: rego}.rules()), "GET a.example")
		if !strings.HasPrefix(got, "error: the tenant's Rego failed") || !strings.Contains(got, want) {
			t.Errorf("%.100s: got %s, want %s", rego, got, want)
		}
	}
}

func TestALongListOfHostsIsNotTooMuchWork(t *testing.T) {
	var hosts []string
	for i := range 700 {
		hosts = append(hosts, fmt.Sprintf(`"host-%d.example"`, i))
	}
	expect(t, setup{
		policy: `allow: {host: "*.example"}`,
		rego:   header + "blocked := {" + strings.Join(hosts, ", ") + "}\ndeny contains \"blocked\" if { some h in blocked; endswith(input.host, h) }",
	}, map[string]string{"GET a.example": "yes", "GET host-699.example": "never: blocked"})
}

func TestTheDocumentedModuleWorks(t *testing.T) {
	page, err := os.ReadFile("../../../docs/policy.md")
	example := regexp.MustCompile("(?s)```rego\n(.*?)```").FindSubmatch(page)
	if example == nil {
		t.Fatal("no example", err)
	}
	expect(t, setup{policy: `allow: {host: "*.example", tls: optional, token_scope: s}`, rego: string(example[1])}, map[string]string{
		"GET a.prod.example": "yes", "DELETE a.prod.example": "never: production", "GET http://a.example": "never: plain HTTP",
	})
}
