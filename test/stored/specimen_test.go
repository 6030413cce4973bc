package stored

import (
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// specimen is a tenant with one of each thing that lasts. Fixtures hold it as JSON, so
// fields are only added, and verify passes over what an earlier release did not plant.
type specimen struct {
	Tenant string
	// Marker is in the content of everything.
	Marker                            string
	AdminKey, RunnerKey, RevokedKey   string
	Task, Run, Approval               string
	Staged, Promoted, Input, Snapshot string
	PackDigest, TemplateDigest        string
	// Architecture is that of the template, and so of the snapshot.
	Architecture string
	// Day is the first with usage, and CPUMillis all that Task used.
	Day                  string
	CPUMillis            int64
	AuditKey, Checkpoint string
}

const packManifest = `{name: notes.read, version: 1.0.0, family: notes, description: Reads the note., risk: read, trust: code,
  input: {type: object, additionalProperties: false}, output: {type: object, properties: {note: {type: string}}},
  run: {command: [cat, /inputs/pack/note.json]}}`

var (
	process    = glovebox.SandboxOptions{Isolation: "process"}
	withVolume = glovebox.SandboxOptions{Isolation: "process", Volumes: []*glovebox.VolumeMount{{Name: "data"}}}
)

func (n specimen) marked(text string) string { return text + "\n# " + n.Marker + "\n" }
func (n specimen) ceiling() string {
	return n.marked(`egress: {allow: [{host: api.shop.example, scopes: ["*"], accepts: ["*"]}]}`)
}
func (n specimen) rules() string {
	return n.marked("permit: [{name: orders, scope: shop, paths: [/orders]}]")
}

// plant makes a specimen. The instance needs a [shop] for the tenant.
func plant(t *testing.T, s *stack.Stack, tenant string) specimen {
	t.Helper()
	ctx := t.Context()
	n := specimen{Tenant: tenant, Marker: "mark" + strings.ToLower(rand.Text()), Architecture: runtime.GOARCH, Day: time.Now().UTC().Format(time.DateOnly)}
	stack.Must(s.Client.CreateTenant(ctx, &v1.CreateTenantRequest{Name: tenant, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), TwoPerson: new(false), Ceiling: new(n.ceiling()),
	}}))(t)
	n.AdminKey = stack.Must(s.Client.CreateKey(ctx, &v1.CreateKeyRequest{Tenant: tenant, Role: "admin"}))(t).GetKey()
	n.RunnerKey = stack.Must(s.Client.CreateKey(ctx, &v1.CreateKeyRequest{Tenant: tenant, Role: "runner", Owner: n.Marker, Ceiling: new(n.ceiling())}))(t).GetKey()
	admin, tools := s.ClientFor(t, n.AdminKey), s.ToolsFor(t, n.AdminKey)
	revoked := stack.Must(admin.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}))(t)
	stack.Must(admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: revoked.Id}))(t)
	n.RevokedKey = revoked.GetKey()

	for _, value := range []string{"old-" + n.Marker, n.Marker} {
		stack.Must(admin.Secrets.PutSecret(ctx, &v1.PutSecretRequest{Name: "shop", Hosts: []string{"api.shop.example"}, Scope: "shop", Risk: "billing", Value: "sk-" + value}))(t)
		stack.Must(tools.Connectors.PutCredential(ctx, &toolsv1.PutCredentialRequest{Name: "shop", Hosts: []string{"api.shop.example"}, Value: "ck-" + value}))(t)
	}
	stack.Must(admin.PutPolicy(ctx, "shopping", n.marked(shopPolicy)))(t)
	stack.Must(admin.Rules.PutRules(ctx, &v1.PutRulesRequest{Rules: n.rules()}))(t)
	n.Input = stack.Must(admin.CreateInput(ctx, "note", []byte(n.Marker), glovebox.InputOptions{}))(t).Id
	// Nothing causes that event, so nothing is posted.
	stack.Must(admin.CreateWebhook(ctx, &v1.CreateWebhookRequest{Url: "https://hooks.example/" + n.Marker, Events: []string{"tenant.rego_changed"}}))(t)
	n.PackDigest = stack.AddPack(t, tools, packManifest, "note.json", `{"note": "`+n.Marker+`"}`).Digest
	stack.ApprovePack(t, tools, "notes.read", nil)

	stack.Must(admin.CreateVolume(ctx, "data", 16))(t)
	options := withVolume
	options.PolicyName = "shopping"
	run := stack.Must(succeeded(admin.Run(ctx, options, sh(post("/orders", n.Marker)+" | tee /outputs/a /outputs/b /volumes/data/note"))))(t)
	n.Task, n.Run = run.TaskId, run.Id
	n.Approval = stack.All(t, admin.ListApprovals(ctx, glovebox.ApprovalFilter{}))[0].Id
	artifacts := stack.All(t, admin.ListArtifacts(ctx, glovebox.ArtifactFilter{RunID: run.Id}))
	n.Staged, n.Promoted = artifacts[0].Id, stack.Must(admin.Artifacts.PromoteArtifact(ctx, &v1.PromoteArtifactRequest{Id: artifacts[1].Id}))(t).Id

	// A snapshot needs its template's digest. That of `base` differs from build to build, and this one's never does.
	n.TemplateDigest = stack.Must(admin.ImportTemplate(ctx, "bare", images.Local(images.NewLayer(t, images.File("note", n.Marker))), nil))(t).Digest
	box := stack.Must(admin.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process", Template: "bare", Metadata: map[string]string{"note": n.Marker}}))(t)
	stack.Must(box.WriteFile(ctx, "/workspace/note", strings.NewReader(n.Marker), 0o644))(t)
	n.Snapshot = stack.Must(box.Snapshot(ctx, glovebox.SnapshotOptions{Name: n.Marker}))(t).Id
	stack.Must(box.Kill(ctx))(t)

	awaitEntry(t, admin, glovebox.EntryFilter{TaskID: n.Task, Type: "usage.metered"})
	awaitEntry(t, admin, glovebox.EntryFilter{SandboxID: box.ID, Type: "sandbox.ended"})
	n.CPUMillis = n.cpuOf(t, admin, n.Task)
	n.AuditKey, n.Checkpoint = stack.Must(admin.GetAuditKey(ctx))(t).Key, stack.Must(admin.GetCheckpoint(ctx))(t).Note
	return n
}

func awaitEntry(t testing.TB, client *glovebox.Client, filter glovebox.EntryFilter) {
	t.Helper()
	stack.Eventually(t, func() error {
		if len(stack.All(t, client.ListEntries(t.Context(), filter))) == 0 {
			return fmt.Errorf("the log has no entry for %+v", filter)
		}
		return nil
	})
}

func (n specimen) cpuOf(t testing.TB, client *glovebox.Client, task string) int64 {
	t.Helper()
	for _, item := range stack.Must(client.GetUsage(t.Context(), glovebox.UsageFilter{From: n.Day, TaskID: task}))(t).Items {
		if item.Meter == "cpu_ms" {
			return item.Quantity
		}
	}
	return 0
}

// verify fails the test unless all of the specimen works, but for what is kept only some days.
func (n specimen) verify(t *testing.T, s *stack.Stack, at *shop) {
	t.Helper()
	ctx, admin, tools := t.Context(), s.ClientFor(t, n.AdminKey), s.ToolsFor(t, n.AdminKey)
	stack.Equal(t, "the ceiling", stack.Must(s.Client.Tenants.GetTenant(ctx, &v1.GetTenantRequest{Name: n.Tenant}))(t).GetSettings().GetCeiling(), n.ceiling())
	stack.Refused(t, stack.ErrOf(s.ClientFor(t, n.RevokedKey).GetVolume(ctx, "data")), connect.CodeUnauthenticated)
	stack.Equal(t, "the policy", stack.Must(admin.Policies.GetPolicy(ctx, &v1.GetPolicyRequest{Name: "shopping"}))(t).Policy, n.marked(shopPolicy))
	stack.Equal(t, "the rules", stack.Must(admin.Rules.GetRules(ctx, &v1.GetRulesRequest{}))(t).Rules, n.rules())
	stack.Equal(t, "the webhook", stack.All(t, admin.ListWebhooks(ctx))[0].Url, "https://hooks.example/"+n.Marker)

	run := stack.Must(admin.Runs.GetRun(ctx, &v1.GetRunRequest{Id: n.Run}))(t)
	stack.Equal(t, "the run's ending", run.Ending, "exited")
	stack.Contains(t, strings.Join(run.Command, " "), n.Marker)
	stack.Equal(t, "the run's receipt", stack.Must(admin.GetReceipt(ctx, n.Run))(t).TaskId, n.Task)
	approval := stack.Must(admin.GetApproval(ctx, n.Approval))(t)
	stack.Equal(t, "the approval", approval.State+" "+approval.Outcome, "approved answered")
	for id, state := range map[string]string{n.Staged: "staged", n.Promoted: "promoted"} {
		var content strings.Builder
		stack.Equal(t, "an artifact's state", stack.Must(admin.ReadArtifact(ctx, id, &content))(t).State, state)
		stack.Equal(t, "a "+state+" artifact", content.String(), n.Marker)
	}

	order := rand.Text()
	stack.Must(succeeded(s.ClientFor(t, n.RunnerKey).Run(ctx, glovebox.SandboxOptions{Isolation: "process", PolicyName: "shopping"}, sh(post("/orders", order)))))(t)
	stack.Equal(t, "the secret", fmt.Sprint(at.got(order)), "[Bearer sk-"+n.Marker+"]")
	options := withVolume
	options.Inputs = []*glovebox.Input{{Name: "note", InputId: n.Input}}
	stack.Equal(t, "the volume and the input", stack.Must(succeeded(admin.Run(ctx, options, sh("cat /volumes/data/note /inputs/note"))))(t).Stdout, n.Marker+n.Marker)

	stack.Equal(t, "the pack", stack.Must(tools.Packs.GetPack(ctx, &toolsv1.GetPackRequest{Name: "notes.read"}))(t).Digest, n.PackDigest)
	stack.Contains(t, stack.Must(tools.Call(ctx, "notes.read", map[string]any{}, glovebox.CallOptions{}))(t).String(), n.Marker)
	stack.Equal(t, "the credential", stack.All(t, tools.ListCredentials(ctx))[0].Name, "shop")
	if strings.Contains(s.Log(), "the secret key is not the one") {
		t.Error("a key does not open its secrets")
	}

	stack.Equal(t, "the template", stack.Must(admin.GetTemplate(ctx, "bare"))(t).Digest, n.TemplateDigest)
	box, err := admin.CreateSandbox(ctx, glovebox.SandboxOptions{SnapshotID: n.Snapshot})
	if n.Architecture != runtime.GOARCH {
		stack.Refused(t, err, connect.CodeFailedPrecondition)
	} else {
		check(t, err)
		var content strings.Builder
		check(t, errors.Join(stack.ErrOf(box.ReadFile(ctx, "/note", &content)), stack.ErrOf(box.ReadFile(ctx, "/workspace/note", &content)), stack.ErrOf(box.Kill(ctx))))
		stack.Equal(t, "the template's file and the snapshot's", content.String(), n.Marker+n.Marker)
	}

	stack.Equal(t, "the task's usage", n.cpuOf(t, admin, n.Task), n.CPUMillis)
	if invoice := stack.Must(admin.GetInvoice(ctx, "", n.Day[:7]))(t); n.CPUMillis == 0 || len(invoice.Lines) == 0 {
		t.Errorf("the invoice is %v, for %d ms", invoice, n.CPUMillis)
	}
	verifiedLog(t, admin, "", n.AuditKey, n.Checkpoint)
}
