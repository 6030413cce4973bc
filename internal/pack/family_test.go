package pack

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

const wideFamily = `name: shop
trust: code
isolation: gvisor
template: browser
memory_mib: 1024
timeout: 5m
hosts: [api.shop.example]
target: {argument: url, hosts: ["*.shop.example"], reach: path, methods: [GET, POST]}
policy:
  egress:
    presets: [pip]
    allow:
      - {host: "*.shop.example", methods: [GET, POST], paths: [/a, /b]}
      - {host: pay.shop.example, risk: billing, token_scope: pay}
    deny: {host: admin.shop.example}
  files: {read: [/usr, /inputs], deny: [/etc/passwd]}
  syscalls: {profile: tool}
`

func inFamily(family, more string) Files {
	return Files{FamilyFile: []byte(family), ManifestFile: []byte(heading + schemas + program + more)}
}

func TestManifestInheritsWhatItLeavesOut(t *testing.T) {
	p := mustLoad(t, inFamily(wideFamily, ""))
	target := &Target{Argument: "url", Hosts: []string{"*.shop.example"}, Reach: "path", Methods: []string{"GET", "POST"}}
	if p.Family != "shop" || p.Trust != "code" || p.Isolation != "gvisor" || p.Template != "browser" || p.MemoryMiB != 1024 ||
		p.Timeout != 5*time.Minute || !reflect.DeepEqual(p.Target, target) || !strings.Contains(string(p.Policy), `"presets":["pip"]`) {
		t.Errorf("got %+v with %s", p.Manifest, p.Policy)
	}
	if p := mustLoad(t, inFamily(strings.Replace(wideFamily, "argument: url", "argument: page", 1), "")); p.Target != nil {
		t.Errorf("a pack without the argument has the target %+v", p.Target)
	}
}

func TestManifestMayNarrowItsFamily(t *testing.T) {
	p := mustLoad(t, inFamily(wideFamily, `trust: untrusted
memory_mib: 64
timeout: 5s
target: {hosts: [WWW.shop.example], methods: get}
policy:
  Egress: {presets: [], allow: {host: www.shop.example, methods: [get], paths: /a}, deny: [{host: b.shop.example}]}
  files: {read: /usr/lib}
`))
	const policy = `{"egress":{"allow":[{"host":"www.shop.example","methods":["get"],"paths":"/a"}],` +
		`"deny":[{"host":"admin.shop.example"},{"host":"b.shop.example"}],"presets":[]},` +
		`"files":{"deny":["/etc/passwd"],"read":["/usr/lib"]},"syscalls":{"profile":"tool"}}`
	target := &Target{Argument: "url", Hosts: []string{"www.shop.example"}, Reach: "path", Methods: []string{"GET"}}
	if p.Trust != "untrusted" || p.MemoryMiB != 64 || p.Timeout != 5*time.Second || !reflect.DeepEqual(p.Target, target) || string(p.Policy) != policy {
		t.Errorf("got %+v with %s and %+v", p.Manifest, p.Policy, p.Target)
	}
}

func TestManifestCannotWidenItsFamily(t *testing.T) {
	allow := func(rule string) string { return "policy: {egress: {allow: [{" + rule + "}]}}" }
	const bounds = "methods: GET, paths: /a"
	for _, wider := range []string{
		"trust: api", "trust: read-only", "isolation: process", "template: base", "memory_mib: 1025", "timeout: 6m",
		"target: {hosts: shop.example}", "target: {hosts: '*'}", "target: {reach: origin}", "target: {methods: [GET, DELETE]}",
		"policy: {egress: {default: public}}", "policy: {egress: {presets: [npm]}}",
		allow("host: evilshop.example, " + bounds), allow("host: a.shop.example, paths: /a"), allow("host: a.shop.example, methods: GET"),
		allow("host: a.shop.example, methods: [], paths: /a"), allow("host: a.shop.example, methods: GET, paths: /A"),
		allow("host: a.shop.example, port: 22, " + bounds), allow("host: a.shop.example, tls: optional, " + bounds),
		allow("host: a.shop.example, token_scope: pay, " + bounds), allow("host: a.shop.example, accepts: pii, " + bounds),
		// Each of these would shed the risk that the family gives to one host.
		allow("host: pay.shop.example"), allow("host: '*.shop.example', " + bounds),
		"policy: {egress: {allow: []}}", allow("host: pay.shop.example, risk: billing, methods: GET"),
		"policy: {files: {root: scratch}}", "policy: {files: {read: /usrx}}", "policy: {files: {read: /usr/../etc}}",
		"policy: {syscalls: {profile: code}}", "policy: {syscalls: {allow: {name: ptrace, reason: x}}}",
	} {
		refuses(t, inFamily(wideFamily, wider), "may only narrow")
	}
	refuses(t, inFamily(wideFamily, "policy: {files: {read: }}"), "has no value")
	const public = "name: shop\npolicy: {egress: {default: public, allow: {host: pay.shop.example, risk: billing}}}"
	refuses(t, inFamily(public, "policy: {egress: {allow: []}}"), "drops the risk")
	mustLoad(t, inFamily(public, "policy: {egress: {default: deny, allow: []}}"))
	mustLoad(t, inFamily(wideFamily, allow("host: pay.shop.example, risk: billing")))
	refuses(t, inFamily(wideFamily, "family: other"), `family.yaml names "shop"`)
	refuses(t, inFamily("name: shop\ntrust: read-only", "trust: code"), "may only narrow")
	refuses(t, inFamily("name: shop\ntrust: read-only", "policy: {syscalls: {profile: code}}"), "may only narrow")
}

func TestFamilyWithoutNetworkGivesNone(t *testing.T) {
	refuses(t, inFamily("name: shop", "policy: {egress: {allow: {host: a.example}}}"), "may only narrow")
	refuses(t, inFamily("name: shop", "target: {argument: url, hosts: a.example}"), "may only narrow")
	request := func(family, host string) Files {
		return Files{FamilyFile: []byte(family), ManifestFile: []byte(heading + schemas + "http: {method: GET, url: 'https://" + host + "/'}")}
	}
	refuses(t, request("name: shop", "api.shop.example"), "is not among the `hosts` of family.yaml")
	refuses(t, request(wideFamily, "www.shop.example"), "is not among the `hosts` of family.yaml")
	if p := mustLoad(t, request(wideFamily, "api.shop.example")); p.Policy != nil || p.Target != nil || p.Trust != "" {
		t.Errorf("a request has a sandbox's settings: %+v", p.Manifest)
	}
	refuses(t, inFamily("name: shop\nhost: a.example", ""), `family.yaml: line 2: unknown key "host"; the nearest is "hosts"`)
}
