package tools

import (
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// registrar is the admin of a new tenant.
type registrar struct {
	*stack.Tenant
	t     *testing.T
	stack *stack.Stack
}

func newRegistrar(t *testing.T) registrar {
	t.Parallel()
	s := stack.Shared(t)
	return registrar{s.NewTenant(t), t, s}
}

// mirrorManifest is a pack whose output is its file `reply`. more has further keys.
func mirrorManifest(name, more string) string {
	return "name: " + name + `
version: 1.0.0
family: mirror
description: Prints a file.
risk: read
input: {type: object}
output: {type: object}
` + more + "\nrun: {command: [cat, /inputs/pack/reply]}\n"
}

// fixedRequestManifest is a pack that would send the connector credential of that name to api.tickets.example.
func fixedRequestManifest(secret string) string {
	return `{name: tickets.list, version: 1.0.0, family: tickets, description: Lists tickets., risk: read, input: {type: object}, output: {type: object},
  http: {method: GET, url: "https://api.tickets.example/v1", headers: {Authorization: "Bearer ${vault:` + secret + `}"}}}`
}

func (r registrar) add(name, reply string) *glovebox.Pack {
	r.t.Helper()
	return stack.AddPack(r.t, r.Tools, mirrorManifest(name, ""), "reply", reply)
}

func (r registrar) tryAdd(manifest string) error {
	_, err := r.Tools.AddPack(r.t.Context(), map[string][]byte{"pack.yaml": []byte(manifest), "reply": []byte("{}")})
	return err
}

func (r registrar) tryApprove(name string, terms *glovebox.Terms) error {
	_, err := r.Tools.Packs.ApprovePack(r.t.Context(), &toolsv1.ApprovePackRequest{Name: name, Terms: terms})
	return err
}

// key returns a new key's id, and a client with it.
func (r registrar) key(role string) (string, *glovebox.Tools) {
	key := r.NewKey(r.t, role)
	return key.Id, r.stack.ToolsFor(r.t, key.GetKey())
}

func (r registrar) lists(client *glovebox.Tools, want ...string) {
	r.t.Helper()
	var got []string
	for _, p := range stack.All(r.t, client.ListPacks(r.t.Context(), glovebox.PackFilter{})) {
		got = append(got, p.Name)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("it lists %q, want %q", got, want)
	}
}

// gets calls a pack, and expects an output or an error's code.
func (r registrar) gets(client *glovebox.Tools, name, want string) {
	r.t.Helper()
	result, err := client.Call(r.t.Context(), name, nil, glovebox.CallOptions{})
	if result.GetOutputJson()+result.GetError().GetCode() != want {
		r.t.Errorf("%s gave %v and %v, want %s", name, result, err, want)
	}
}

// logged waits for the audit log's entries of a family of types.
func (r registrar) logged(family string, count int) (entries []*glovebox.Entry) {
	r.t.Helper()
	stack.Eventually(r.t, func() error {
		if entries = stack.All(r.t, r.ListEntries(r.t.Context(), glovebox.EntryFilter{Type: family + ".*"})); len(entries) != count {
			return fmt.Errorf("the log has %v, want %d entries", entries, count)
		}
		return nil
	})
	return entries
}

func TestOnlyApprovedPacksAreListedOrCalled(t *testing.T) {
	r := newRegistrar(t)
	_, agent := r.key("agent")
	hidden := func() {
		t.Helper()
		r.lists(agent)
		for _, name := range []string{"mirror.one", "python.run", "no.such"} {
			r.gets(agent, name, "not_found")
			_, err := agent.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: name})
			stack.Refused(t, err, connect.CodeNotFound)
		}
	}
	r.add("mirror.one", `{"n":1}`)
	hidden()

	stack.ApprovePack(t, r.Tools, "mirror.one", nil)
	r.lists(agent, "mirror.one")
	r.gets(agent, "mirror.one", `{"n":1}`)
	r.gets(agent, "mirror_one", `{"n":1}`)
	shown, err := agent.Packs.GetPack(t.Context(), &toolsv1.GetPackRequest{Name: "mirror.one"})
	if err != nil || shown.InputSchema == nil || shown.InputSchemaJson == "" || shown.Files != nil || shown.Approval != nil || shown.Conduct != nil {
		t.Errorf("an agent sees %v, %v", shown, err)
	}
	stranger := r.stack.NewTenant(t).Tools
	r.lists(stranger)
	r.gets(stranger, "mirror.one", "not_found")
	_, err = stranger.Packs.RevokePack(t.Context(), &toolsv1.RevokePackRequest{Name: "mirror.one"})
	stack.Refused(t, err, connect.CodeNotFound)

	_, err = r.Tools.Packs.RevokePack(t.Context(), &toolsv1.RevokePackRequest{Name: "mirror.one"})
	stack.Check(t, err)
	hidden()
}

func TestAChangedPackNeedsANewApproval(t *testing.T) {
	r := newRegistrar(t)
	_, agent := r.key("agent")
	first := r.add("mirror.one", `{"n":1}`)
	stack.ApprovePack(t, r.Tools, "mirror.one", nil)
	second := r.add("mirror.one", `{"n":2}`)
	if second.State != "changed" || second.Digest == first.Digest {
		t.Errorf("the second version is %v", second)
	}
	r.gets(agent, "mirror.one", `{"n":1}`)
	_, err := r.Tools.Packs.ApprovePack(t.Context(), &toolsv1.ApprovePackRequest{Name: "mirror.one", Digest: first.Digest})
	stack.Refused(t, err, connect.CodeFailedPrecondition, second.Digest)
	stack.ApprovePack(t, r.Tools, "mirror.one", nil)
	r.gets(agent, "mirror.one", `{"n":2}`)

	_, err = r.Tools.Packs.DeletePack(t.Context(), &toolsv1.DeletePackRequest{Name: "mirror.one"})
	stack.Check(t, err)
	r.add("mirror.one", `{"n":2}`)
	r.gets(agent, "mirror.one", "not_found")

	var got []string
	for _, entry := range r.logged("pack", 6) {
		got = append(got, strings.TrimSpace(entry.Type+" "+entry.Details["digest"]+" "+entry.Details["isolation"]))
	}
	if want := []string{
		"pack.added " + first.Digest, "pack.approved " + first.Digest + " process", "pack.added " + second.Digest,
		"pack.approved " + second.Digest + " process", "pack.deleted " + second.Digest, "pack.added " + second.Digest,
	}; !slices.Equal(got, want) {
		t.Errorf("the log has %q, want %q", got, want)
	}
}

func TestAPackCanBeApprovedForSomeKeys(t *testing.T) {
	r := newRegistrar(t)
	id, chosen := r.key("agent")
	_, other := r.key("agent")
	r.add("mirror.one", "{}")
	stack.ApprovePack(t, r.Tools, "mirror.one", &glovebox.Terms{KeyIds: []string{id}})
	r.gets(chosen, "mirror.one", "{}")
	for _, client := range []*glovebox.Tools{other, r.Tools} {
		r.lists(client)
		r.gets(client, "mirror.one", "not_found")
	}
}

func TestTheFirstTenantStartsWithThePacksThatNeedNoSecret(t *testing.T) {
	t.Parallel()
	started := map[string]bool{}
	for _, p := range stack.All(t, stack.Shared(t).Tools.ListPacks(t.Context(), glovebox.PackFilter{All: true})) {
		if p.Approval.GetKeyId() != "" || !p.BuiltIn { // Another test's doing.
			continue
		}
		started[p.Name] = p.State == "approved"
		if want := len(p.Secrets) == 0 && p.Name != "http.request"; started[p.Name] != want {
			t.Errorf("%s is %s", p.Name, p.State)
		}
	}
	if values := slices.Collect(maps.Values(started)); !slices.Contains(values, true) || !slices.Contains(values, false) {
		t.Errorf("the packs are %v", started)
	}
}

func TestAPackThatCannotBeAddedSaysWhy(t *testing.T) {
	r := newRegistrar(t)
	r.add("mirror.one.two", "{}")
	stack.Refused(t, r.tryAdd(mirrorManifest("python.run", "")), connect.CodeAlreadyExists, "built-in")
	stack.Refused(t, r.tryAdd(mirrorManifest("browser.screenshot.url", "")), connect.CodeAlreadyExists, "browser.screenshot_url")
	stack.Refused(t, r.tryAdd(mirrorManifest("mirror.one_two", "")), connect.CodeAlreadyExists, "mirror.one.two")
	for more, says := range map[string]string{
		"trsut: code":         "trsut",
		"handler: python.run": "handler",
		"policy: {egress: {allow: [{host: api.tickets.example}]}}": "ceiling",
		"policy: {syscalls: {profile: everything}}":                "profile",
	} {
		stack.Refused(t, r.tryAdd(mirrorManifest("mirror.bad", more)), connect.CodeInvalidArgument, says)
	}
	manifest := &toolsv1.PackFile{Path: "pack.yaml", Content: []byte(mirrorManifest("mirror.bad", ""))}
	for says, file := range map[string]*toolsv1.PackFile{"twice": manifest, "not a path": {Path: "../up"}, "limit": {Path: "large", Content: make([]byte, 5<<20)}} {
		_, err := r.Tools.Packs.AddPack(t.Context(), &toolsv1.AddPackRequest{Files: []*toolsv1.PackFile{manifest, file}})
		stack.Refused(t, err, connect.CodeInvalidArgument, says)
	}
	_, err := r.Tools.Packs.DeletePack(t.Context(), &toolsv1.DeletePackRequest{Name: "python.run"})
	stack.Refused(t, err, connect.CodeFailedPrecondition, "pack revoke")
}

func TestAnApprovalChecksThePolicyAgainstTheCeilingAgain(t *testing.T) {
	r := newRegistrar(t)
	setCeiling := func(text string) {
		_, err := r.Tenants.UpdateTenant(t.Context(), &v1.UpdateTenantRequest{Name: r.Name, Settings: &v1.TenantSettings{Ceiling: &text}})
		stack.Check(t, err)
	}
	const egress = "{egress: {allow: [{host: api.tickets.example}]}}"
	setCeiling(egress)
	stack.Check(t, r.tryAdd(mirrorManifest("mirror.net", "policy: "+egress)))
	stack.Check(t, r.tryApprove("mirror.net", &glovebox.Terms{TokenScope: "tickets:read", Accepts: []string{"pii"}}))
	setCeiling("")
	stack.Refused(t, r.tryApprove("mirror.net", nil), connect.CodeInvalidArgument, "the policy of mirror.net", "ceiling")
}

func TestTermsThatMakeNoSenseAreRefused(t *testing.T) {
	r := newRegistrar(t)
	stack.AddPack(t, r.Tools, fixedRequestManifest("tickets"))
	auditor, _ := r.key("auditor")
	foreign, hosts := r.stack.NewTenant(t).NewKey(t, "agent"), []string{"a.example"}
	for _, c := range []struct {
		pack  string
		terms *glovebox.Terms
		says  string
	}{
		{"tickets.list", &glovebox.Terms{Isolation: "process"}, "has no sandbox"},
		{"tickets.list", &glovebox.Terms{Hosts: hosts}, "only what its manifest says"},
		{"tickets.list", &glovebox.Terms{Secrets: []string{"other"}}, "terms.secrets"},
		{"python.run", &glovebox.Terms{Hosts: hosts}, "terms.hosts"},
		{"python.run", &glovebox.Terms{TokenScope: "repo"}, "no sandbox with a network"},
		{"python.run", &glovebox.Terms{Accepts: []string{"pii"}}, "reaches no host"},
		{"python.run", &glovebox.Terms{Isolation: "docker"}, "process, gvisor, microvm"},
		{"python.run", &glovebox.Terms{KeyIds: []string{auditor}}, "calls no pack"},
		{"python.run", &glovebox.Terms{KeyIds: []string{foreign.Id}}, "not ids of this tenant's"},
		{"python.run", &glovebox.Terms{KeyIds: []string{""}}, "not ids of this tenant's"},
		{"http.request", nil, "name at least one"},
		{"http.request", &glovebox.Terms{Hosts: []string{"*"}}, "host 1 is not a name"},
		{"http.request", &glovebox.Terms{Hosts: []string{"a.example", "https://b.example"}}, "host 2 is not a name"},
		{"http.request", &glovebox.Terms{Hosts: hosts, Secrets: []string{"a b"}}, "terms.secrets"},
		{"git.push", &glovebox.Terms{Accepts: []string{"*"}}, "must be a label"},
	} {
		stack.Refused(t, r.tryApprove(c.pack, c.terms), connect.CodeInvalidArgument, c.says)
	}
	r.lists(r.Tools)

	strict := "test-" + strings.ToLower(rand.Text())
	_, err := r.stack.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: strict})
	stack.Check(t, err)
	key, err := r.stack.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: strict, Role: "admin"})
	stack.Check(t, err)
	_, err = r.stack.ToolsFor(t, key.GetKey()).Packs.ApprovePack(t.Context(), &toolsv1.ApprovePackRequest{Name: "python.run", Terms: &glovebox.Terms{Isolation: "process"}})
	stack.Refused(t, err, connect.CodeInvalidArgument, "below the tenant's floor")
}
