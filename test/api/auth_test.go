package api

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	readers   = "admin runner approver auditor"
	runners   = "admin runner"
	auditors  = "admin auditor"
	admins    = "admin"
	operators = "operator"
	// toolLayer is no role: such a call needs the tool layer's token, with which test/calls tries it.
	toolLayer = "tools"
)

// mayCall repeats the API's rules on purpose: widening one takes two edits.
var mayCall = map[protoreflect.Name]string{
	"CreateRun": runners, "StreamRun": runners, "AttachRun": runners, "WriteRunInput": runners, "ResizeRun": runners, "SignalRun": runners,
	"GetRun": readers, "ListRuns": readers,

	"CreateSandbox": runners, "ExtendSandbox": runners, "KillSandbox": runners,
	"GetSandbox": readers, "ListSandboxes": readers, "PauseSandbox": runners, "ResumeSandbox": runners, "ForkSandbox": runners,

	"CreateSnapshot": runners, "DeleteSnapshot": runners, "GetSnapshot": readers, "ListSnapshots": readers,

	"ReadFile": runners, "WriteFile": runners, "ReadFolder": runners, "WriteFolder": runners, "AddInput": runners, "StatFile": runners,
	"ListFiles": runners, "MakeFolder": runners, "MoveFile": runners, "RemoveFile": runners, "WatchFiles": runners,

	"CreateVolume": runners, "SaveVolume": runners, "DeleteVolume": runners, "GetVolume": readers, "ListVolumes": readers,

	"CreatePreview": runners, "DeletePreview": runners, "ListPorts": runners, "ForwardPort": runners,
	"ListPreviews": readers, "GetPreviewSite": readers, "ListSamples": readers,

	"RunCell": runners, "StreamCell": runners, "AttachCell": runners, "InterruptCell": runners,
	"CreateKernel": runners, "ListKernels": runners, "RestartKernel": runners, "DeleteKernel": runners,

	"CreateConsoleLink": readers, "GetIdentity": readers,
	"ListMembers": admins, "BlockMember": admins, "UnblockMember": admins, "PutGroup": admins, "ListGroups": admins, "DeleteGroup": admins,

	"CreateTask": runners, "StopTask": runners,
	"GetTask": readers, "ListTasks": readers,

	"PutPolicy": admins, "DeletePolicy": admins, "ApplyPolicy": admins, "SuggestPolicy": runners,
	"GetPolicy": readers, "ListPolicies": readers, "CheckPolicy": readers,
	"CheckEgress": readers, "SuggestRule": readers, "GetEffectivePolicy": readers,

	"CreateInput": admins, "DeleteInput": admins, "ListInputs": readers,

	"PutSecret": admins, "GetSecret": admins, "ListSecrets": admins, "DeleteSecret": admins,

	"ListApprovals": readers, "GetApproval": readers, "ReadApprovalBody": readers, "Approve": "admin approver", "Deny": "admin approver",
	"PutRules": admins, "GetRules": "admin approver auditor",

	"ListArtifacts": readers, "GetArtifact": readers, "ReadArtifact": readers,
	"PromoteArtifact": "admin runner approver", "RejectArtifact": "admin runner approver",

	"CreateWebhook": admins, "ListWebhooks": admins, "DeleteWebhook": admins,

	"ListEntries": auditors, "FollowEntries": auditors, "GetCheckpoint": auditors, "ExportAudit": auditors, "GetReceipt": auditors,
	"GetAuditKey": readers, "GetEntryCounts": auditors, "GetProofs": auditors,

	"GetUsage": "admin runner auditor", "GetInvoice": auditors, "GetPriceBook": readers, "GetLedgerStatus": operators,

	"UploadLayer": admins, "ImportTemplate": admins, "BuildTemplate": admins, "DeleteTemplate": admins,
	"GetTemplate": readers, "ListTemplates": readers,

	"GetCaller": toolLayer, "BeginCall": toolLayer, "KeepCall": toolLayer, "CheckCallRequest": toolLayer, "EndCall": toolLayer,
	"StageCallResult": toolLayer, "RecordToolChange": toolLayer,

	"WatchEvents": readers, "ListHosts": operators, "GetHost": operators,
	"CordonHost": operators, "DrainHost": operators, "UncordonHost": operators, "CreateHostToken": operators, "RemoveHost": operators,

	"CreateKey": admins, "ListKeys": admins, "RevokeKey": admins, "StopKey": admins, "ResumeKey": admins,

	"CreateTenant": operators, "UpdateTenant": operators, "DeleteTenant": operators,
	"GetTenant": readers, "ListTenants": readers, "StopTenant": admins, "ResumeTenant": admins,
}

func TestEveryRPCNeedsAKey(t *testing.T) {
	own := objectsOf(newTenant(t))
	revoked := own.newKey(t, "admin")
	stack.Must(revoked.Templates.ListTemplates(t.Context(), &v1.ListTemplatesRequest{}))(t) // Now it is cached.
	stack.Must(own.Keys.RevokeKey(t.Context(), &v1.RevokeKeyRequest{Id: revoked.keyID}))(t)
	nobody, content := caller{stack: own.stack}, "/v1/sandboxes/"+own.id(t, "sandbox")+"/files/content?path=note"
	for _, authorization := range []string{"", "Bearer", "Bearer " + neverMade(own.secret), "Bearer " + own.keyID, "Bearer " + revoked.secret, "Basic " + own.secret} {
		for _, m := range methods() {
			for _, protocol := range protocols(m) {
				if _, err := nobody.call(t, protocol, m, own.validRequest(t, m), "Authorization", authorization); connect.CodeOf(err) != connect.CodeUnauthenticated {
					t.Errorf("%s over %s with %.12q: %v", m.Name(), protocol, authorization, err)
				}
			}
		}
		for _, verb := range []string{"GET", "PUT"} {
			got := nobody.http(t, verb, content, "", "Authorization", authorization)
			stack.Refused(t, got.err(), connect.CodeUnauthenticated)
			stack.Equal(t, "WWW-Authenticate", got.header.Get("WWW-Authenticate"), "Bearer")
		}
	}
}

func TestEveryRPCAdmitsExactlyItsRoles(t *testing.T) {
	for _, role := range []string{"admin", "runner", "agent", "approver", "auditor"} {
		own := objectsOf(newTenant(t))
		key := own.newKey(t, role)
		// Requests name objects that do not exist, so a call that is admitted harms none.
		for kind := range makers() {
			if kind != "tenant" {
				own.ids[kind] = "none"
			}
		}
		for _, m := range methods() {
			roles, known := mayCall[m.Name()]
			if !known {
				t.Fatalf("%s is new: add it to mayCall", m.Name())
			}
			admitted := slices.Contains(strings.Fields(roles), role)
			for _, protocol := range protocols(m) {
				_, err := key.call(t, protocol, m, own.validRequest(t, m))
				if code := connect.CodeOf(err); admitted && err != nil && code != connect.CodeNotFound || !admitted && code != connect.CodePermissionDenied {
					t.Errorf("%s over %s as %s: %v; it is for: %s", m.Name(), protocol, role, err, roles)
				}
			}
		}
		want := connect.CodePermissionDenied
		if slices.Contains(strings.Fields(runners), role) {
			want = connect.CodeNotFound
		}
		for _, verb := range []string{"GET", "PUT"} {
			stack.Refused(t, key.http(t, verb, "/v1/sandboxes/none/files/content?path=note", "").err(), want)
		}
	}
}

func TestAKeyWithACeilingMakesNoCallThatIsForAdmins(t *testing.T) {
	own := objectsOf(newTenant(t))
	key := stack.Must(own.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: "admin", Ceiling: new("")}))(t)
	bounded := caller{Client: own.stack.ClientFor(t, key.GetKey()), stack: own.stack, secret: key.GetKey()}
	for _, m := range methods() {
		if roles := mayCall[m.Name()]; roles == admins || roles == auditors || roles == operators {
			stack.Refused(t, stack.ErrOf(bounded.call(t, "connect", m, own.validRequest(t, m))), connect.CodePermissionDenied, string(m.Name()))
		}
	}
}

func TestARunnerCannotActOnAnotherKeysTask(t *testing.T) {
	admin := newTenant(t)
	owner, other := objectsOf(admin.newKey(t, "runner")), admin.newKey(t, "runner")
	for _, m := range methods() {
		for _, field := range textFields(m.Input(), "") {
			if kind := kindOf(t, m, field); kind != "" && !slices.Contains(sharedKinds, kind) && mayCall[m.Name()] == runners {
				if _, err := other.call(t, "connect", m, field.in(owner.validRequest(t, m), owner.id(t, kind))); connect.CodeOf(err) != connect.CodePermissionDenied {
					t.Errorf("%s with another key's %s: %v", m.Name(), field.path, err)
				}
			}
		}
	}

	run := stack.Must(owner.Sandbox(owner.id(t, "sandbox")).Exec(t.Context(), glovebox.Command{Args: sh("cat note; cat note >&2; exit 3")}))(t)
	for _, reader := range []caller{other, admin.newKey(t, "auditor"), admin.newKey(t, "approver")} {
		got := reader.awaitRun(t, run.Id)
		stack.Equal(t, "the output that another key sees", got.Stdout+got.Stderr, "")
		stack.Equal(t, "exit code", got.ExitCode, 3)
	}
	stack.Equal(t, "the output that the owner sees", owner.awaitRun(t, run.Id).Stdout, "private")
	stack.Equal(t, "the output that an admin sees", admin.awaitRun(t, run.Id).Stdout, "private")
}

func TestOnlyTheOperatorsKeyIsAnOperator(t *testing.T) {
	boss := operator(stack.Shared(t))
	stack.Equal(t, "hosts", len(stack.Must(boss.Fleet.ListHosts(t.Context(), &v1.ListHostsRequest{}))(t).Items), 1)
	admin, other := boss.newKey(t, "admin"), newTenant(t)
	stack.Refused(t, stack.ErrOf(admin.Fleet.ListHosts(t.Context(), &v1.ListHostsRequest{})), connect.CodePermissionDenied, "operator")
	stack.Refused(t, stack.ErrOf(admin.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: other.tenant, Role: "admin"})), connect.CodeNotFound)
	stack.Equal(t, "tenants that an admin of default sees", len(stack.All(t, admin.ListTenants(t.Context()))), 1)

	keys := stack.All(t, admin.ListKeys(t.Context(), ""))
	keys = slices.DeleteFunc(keys, func(key *v1.Key) bool { return !key.Operator })
	stack.Equal(t, "operator keys", len(keys), 1)
	stack.Refused(t, stack.ErrOf(admin.Keys.RevokeKey(t.Context(), &v1.RevokeKeyRequest{Id: keys[0].Id})), connect.CodePermissionDenied, "operator")

	stack.Must(boss.Keys.RevokeKey(t.Context(), &v1.RevokeKeyRequest{Id: other.keyID}))(t)
	stack.Refused(t, stack.ErrOf(other.Tasks.ListTasks(t.Context(), &v1.ListTasksRequest{})), connect.CodeUnauthenticated)
}

// opened waits for a stream's first message, and returns a function that waits for its end.
func opened[Message any](t testing.TB, stream *connect.ServerStreamForClient[Message]) func() error {
	t.Helper()
	if !stream.Receive() {
		t.Fatal(stream.Err())
	}
	return func() error {
		defer stream.Close()
		for stream.Receive() {
		}
		return stream.Err()
	}
}

func TestRevocationEndsOpenCalls(t *testing.T) {
	for name, transport := range map[string]*http.Client{"HTTP/1.1": http1, "HTTP/2": http2} {
		t.Run(name, func(t *testing.T) {
			admin := newTenant(t)
			key, ctx := admin.newKey(t, "runner"), patient(t)
			key.Client = stack.Must(glovebox.New(glovebox.Options{URL: admin.stack.URL, Key: key.secret, HTTPClient: transport}))(t)
			sandbox := key.newSandbox(t)
			shell(t, sandbox, "echo old > note")
			run := sleeper(t, sandbox)

			upload := stack.Must(key.Files.WriteFile(ctx))(t)
			stack.Must(0, upload.Send(&v1.WriteFileRequest{Header: &v1.UploadHeader{SandboxId: sandbox.ID, Path: "note"}, Data: []byte("new")}))(t)
			waited := make(chan error, 1)
			go func() {
				waited <- stack.ErrOf(key.Runs.GetRun(ctx, &v1.GetRunRequest{Id: run.Id, Wait: durationpb.New(10 * time.Minute)}))
			}()
			ends := map[string]func() error{
				"WatchEvents": opened(t, stack.Must(key.Events.WatchEvents(ctx, &v1.WatchEventsRequest{}))(t)),
				"WatchFiles":  opened(t, stack.Must(key.Files.WatchFiles(ctx, &v1.WatchFilesRequest{SandboxId: sandbox.ID, Path: "."}))(t)),
				"AttachRun":   opened(t, stack.Must(key.Runs.AttachRun(ctx, &v1.AttachRunRequest{Id: run.Id}))(t)),
				"StreamRun": opened(t, stack.Must(key.Runs.StreamRun(ctx, &v1.StreamRunRequest{
					Run: &v1.CreateRunRequest{SandboxId: sandbox.ID, Command: []string{"sleep", "600"}},
				}))(t)),
				"StreamCell": opened(t, stack.Must(key.Interpreter.StreamCell(ctx, &v1.StreamCellRequest{
					Cell: &v1.RunCellRequest{SandboxId: sandbox.ID, Language: "javascript", Code: endlessCell},
				}))(t)),
				"GetRun": func() error { return <-waited },
			}
			survivor := stack.Must(admin.Events.WatchEvents(ctx, &v1.WatchEventsRequest{}))(t)
			opened(t, survivor)

			first := stack.Must(admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.keyID}))(t)
			for name, end := range ends {
				if err := end(); connect.CodeOf(err) != connect.CodeUnauthenticated {
					t.Errorf("%s ended with %v", name, err)
				}
			}
			_ = upload.Send(&v1.WriteFileRequest{Done: true})
			if _, err := upload.CloseAndReceive(); err == nil {
				t.Error("an upload was completed with a revoked key")
			}
			stack.Equal(t, "the file", shell(t, admin.Sandbox(sandbox.ID), "cat note"), "old\n")

			for survivor.Msg().Type != "key.revoked" {
				if !survivor.Receive() {
					t.Fatalf("another key's stream ended: %v", survivor.Err())
				}
			}
			again := stack.Must(admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.keyID}))(t)
			stack.Equal(t, "revoked_at after a second revocation", again.RevokedAt.AsTime(), first.RevokedAt.AsTime())
		})
	}
}
