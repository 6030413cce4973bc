package api

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode"

	"buf.build/gen/go/bufbuild/protovalidate/protocolbuffers/go/buf/validate"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// This file is what the tests that walk the RPCs know of the API. A new kind of
// object needs an entry in makers, and a new text field one in plainFields.

// objects are one tenant's, each made when first asked for.
type objects struct {
	caller
	ids map[string]string
}

func objectsOf(c caller) *objects { return &objects{c, map[string]string{}} }

// makers make an object of each kind. A field refers to a kind if it is called
// KIND_id, or `id` in that kind's service; [kindOf] knows the rest.
func makers() map[string]func(testing.TB, *objects) string {
	return map[string]func(testing.TB, *objects) string{
		"tenant": func(_ testing.TB, o *objects) string { return o.tenant },
		"key":    func(t testing.TB, o *objects) string { return o.newKey(t, "runner").keyID },
		"task": func(t testing.TB, o *objects) string {
			return stack.Must(o.CreateTask(t.Context(), &v1.CreateTaskRequest{}))(t).Id
		},
		"named_policy": func(t testing.TB, o *objects) string {
			return stack.Must(o.PutPolicy(t.Context(), newName(), ""))(t).Name
		},
		"input": func(t testing.TB, o *objects) string {
			return stack.Must(o.CreateInput(t.Context(), "stored", []byte("private"), glovebox.InputOptions{}))(t).Id
		},
		"template": func(t testing.TB, o *objects) string {
			return stack.Must(o.ImportTemplate(t.Context(), newName(), images.Local(emptyTar), nil))(t).Name
		},
		"secret": func(t testing.TB, o *objects) string {
			return stack.Must(o.Secrets.PutSecret(t.Context(), &v1.PutSecretRequest{
				Name: newName(), Value: "made-up-value", Hosts: []string{"a.example"}, Scope: newName(),
			}))(t).Name
		},
		"webhook": func(t testing.TB, o *objects) string {
			return stack.Must(o.CreateWebhook(t.Context(), &v1.CreateWebhookRequest{Url: hookURL, Events: noEvents}))(t).Id
		},
		"group": func(t testing.TB, o *objects) string {
			return stack.Must(o.Members.PutGroup(t.Context(), &v1.PutGroupRequest{Name: newName(), Role: "runner"}))(t).Name
		},
		"member": func(t testing.TB, o *objects) string {
			provider.Join(t, o.stack.URL, makers()["group"](t, o))
			return stack.All(t, o.ListMembers(t.Context()))[0].Id
		},
		"artifact": func(t testing.TB, o *objects) string { return o.newArtifact(t) },
		"approval": func(t testing.TB, o *objects) string {
			o.configure(t, &v1.TenantSettings{TwoPerson: new(false)})
			runner := o.newKey(t, "runner")
			return stack.Must(runner.Artifacts.PromoteArtifact(t.Context(), &v1.PromoteArtifactRequest{Id: runner.newArtifact(t)}))(t).ApprovalId
		},
		"sandbox": func(t testing.TB, o *objects) string {
			sandbox := o.newSandbox(t)
			stack.Must(sandbox.WriteFile(t.Context(), "note", strings.NewReader("private"), 0))(t)
			return sandbox.ID
		},
		"snapshot": func(t testing.TB, o *objects) string {
			return stack.Must(o.Sandbox(o.id(t, "sandbox")).Snapshot(t.Context(), glovebox.SnapshotOptions{}))(t).Id
		},
		"run": func(t testing.TB, o *objects) string {
			return stack.Must(o.Sandbox(o.id(t, "sandbox")).Background(t.Context(),
				glovebox.Command{Args: []string{"sleep", "600"}, Terminal: &v1.TerminalSize{Rows: 24, Columns: 80}},
				glovebox.BackgroundOptions{OpenStdin: true}))(t).Id
		},
		"volume": func(t testing.TB, o *objects) string {
			return stack.Must(o.CreateVolume(t.Context(), newName(), 16))(t).Name
		},
		"preview": func(t testing.TB, o *objects) string {
			sandbox := o.Sandbox(o.id(t, "sandbox"))
			listen(t, sandbox)
			return stack.Must(sandbox.Preview(t.Context(), serverPort, glovebox.PreviewOptions{}))(t).Id
		},
		"kernel": func(t testing.TB, o *objects) string {
			return stack.Must(o.Sandbox(o.id(t, "sandbox")).CreateKernel(t.Context(), glovebox.KernelOptions{Language: "javascript"}))(t).Id
		},
		"cell": func(t testing.TB, o *objects) string {
			stream := stack.Must(o.Interpreter.StreamCell(patient(t), &v1.StreamCellRequest{
				Cell: &v1.RunCellRequest{SandboxId: o.id(t, "sandbox"), KernelId: o.id(t, "kernel"), Code: endlessCell},
			}))(t)
			opened(t, stream)
			return stream.Msg().GetStarted().GetId()
		},
	}
}

// endlessCell is JavaScript, whose kernel starts sooner than Python's.
const endlessCell = "await new Promise(() => {})"

const serverPort = 8000

// listen returns once serverPort takes connections.
func listen(t testing.TB, sandbox *glovebox.Sandbox) {
	t.Helper()
	server := fmt.Sprintf("import socket, time; server = socket.create_server(('127.0.0.1', %d)); time.sleep(600)", serverPort)
	stack.Must(sandbox.Background(t.Context(), glovebox.Command{Args: []string{"python3", "-S", "-c", server}}, glovebox.BackgroundOptions{}))(t)
	stack.Eventually(t, func() error {
		if ports := stack.Must(sandbox.Ports(t.Context()))(t); !slices.Contains(ports, serverPort) {
			return fmt.Errorf("the open ports are %v", ports)
		}
		return nil
	})
}

func (c caller) newArtifact(t testing.TB) string {
	t.Helper()
	run := stack.Must(c.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: sh("echo private >/outputs/note")}))(t)
	return run.Artifacts[0].Id
}

var emptyTar = make(images.Layer, 1024)

const hookURL = "https://hooks.example/"

// noEvents keeps a webhook from ever being posted to.
var noEvents = []string{"nothing.happened"}

// sharedKinds belong to a tenant and to none of its keys.
var sharedKinds = []string{"named_policy", "input", "template", "volume"}

func newName() string { return "test-" + strings.ToLower(rand.Text()) }

// plainFields are the text fields that refer to no object.
var plainFields = []string{
	"after", "command", "cwd", "default_isolation", "destination", "env", "isolation", "min_isolation", "name",
	"page_token", "path", "policy", "role", "signal", "state", "trust", "user",
	"ceiling", "label", "redact_patterns", "rego", "owner", "cleared",
	"host", "labels", "method", "previous", "protocol",
	"access_key_id", "client_id", "field", "header", "hosts", "layer", "region", "risk", "scope", "scopes", "service", "swap_in", "token_url", "value",
	"events", "url", "host", "comment", "rules", "sha256",
	"architecture", "args", "cmd", "context", "dockerfile", "entrypoint", "layers", "ready", "shell", "steps", "workdir",
	"budget", "by", "format", "from", "month", "to", "type", "types", "except_types", "search",
	"attributes", "code", "language", "metadata", "on_expiry", "tag",
}

// validRequest is a request that works, given the objects that it cannot do without.
func (o *objects) validRequest(t testing.TB, m method) fields {
	t.Helper()
	request := map[protoreflect.Name]fields{
		"CreateRun":     {"command": []string{"true"}, "isolation": "process"},
		"StreamRun":     {"run.command": []string{"true"}, "run.isolation": "process"},
		"ResizeRun":     {"terminal.rows": 1, "terminal.columns": 1},
		"SignalRun":     {"signal": "KILL"},
		"CreateSandbox": {"isolation": "process"},
		"ExtendSandbox": {"ttl": "600s"},
		"ReadFile":      {"path": "note"},
		"StatFile":      {"path": "note"},
		"RemoveFile":    {"path": "note"},
		"MoveFile":      {"path": "note", "destination": "moved"},
		"ReadFolder":    {"path": "."},
		"ListFiles":     {"path": "."},
		"WatchFiles":    {"path": "."},
		"MakeFolder":    {"path": "folder"},
		"WriteFile":     {"header.path": "note", "done": true},
		"WriteFolder":   {"header.path": "folder", "done": true},
		"AddInput":      {"header.path": "input", "done": true},
		"GetHost":       {"host": o.stack.HostID},
		"CordonHost":    {"host": "none"}, // The other tests need the real one.
		"DrainHost":     {"host": "none"},
		"RemoveHost":    {"host": "none"},
		"UncordonHost":  {"host": o.stack.HostID},
		"CreateKey":     {"role": "runner"},
		"PutGroup":      {"name": newName(), "role": "runner"},
		"CreateWebhook": {"url": hookURL, "events": noEvents},
		"CreateTenant":  {"name": newName()},
		"PutPolicy":     {"name": newName()},
		"CheckEgress":   {"url": hookURL},
		"SuggestRule":   {"host": "a.example"},
		"CreateInput":   {"name": "stored"},
		"PutSecret":     {"name": newName(), "value": "made-up-value", "hosts": []string{"a.example"}, "scope": newName()},
		"UpdateTenant":  {"settings.max_sandboxes": 99},
		"UploadLayer":   {"data": []byte(emptyTar), "done": true},
		"BuildTemplate": {"name": newName(), "from": "scratch", "isolation": "process"},
		"CreateVolume":  {"name": newName(), "size_mib": 16},
		"CreatePreview": {"port": serverPort},
		"ForwardPort":   {"target.port": serverPort},
		"RunCell":       {"language": "javascript"},
		"StreamCell":    {"cell.language": "javascript"},
		"CreateKernel":  {"language": "javascript"},
	}[m.Name()]
	if m.Name() == "ForwardPort" {
		o.id(t, "preview") // Its server listens on that port.
	}
	if m.Name() == "ImportTemplate" {
		request = fields{"name": newName(), "image.layers": []string{stack.Must(o.UploadLayer(t.Context(), emptyTar.Open))(t)}}
	}
	for _, field := range textFields(m.Input(), "") {
		rules, _ := proto.GetExtension(field.Options(), validate.E_Field).(*validate.FieldRules)
		if kind := kindOf(t, m, field); kind != "" && rules.GetString().GetMinLen() > 0 && !strings.Contains(field.path, "[]") {
			request = request.with(field.path, o.id(t, kind))
		}
	}
	return request
}

func (o *objects) id(t testing.TB, kind string) string {
	t.Helper()
	if o.ids[kind] == "" {
		o.ids[kind] = makers()[kind](t, o)
	}
	return o.ids[kind]
}

// textField is a field that holds text, at any depth of a request.
type textField struct {
	protoreflect.FieldDescriptor
	// path has `[]` after each list that it passes through.
	path string
}

// textFields leaves out those that only the tool layer may send.
func textFields(message protoreflect.MessageDescriptor, prefix string) (found []textField) {
	if message.ParentFile() == v1.File_glovebox_v1_call_proto {
		return nil
	}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		switch path := prefix + string(field.Name()); {
		case field.Name() == "call_id":
		case field.IsMap(), field.Kind() == protoreflect.StringKind:
			found = append(found, textField{field, path})
		case field.Message() != nil && field.IsList():
			found = append(found, textFields(field.Message(), path+"[].")...)
		case field.Message() != nil:
			found = append(found, textFields(field.Message(), path+".")...)
		}
	}
	return found
}

// in returns request with value in the field.
func (f textField) in(request fields, value string) fields {
	var wrapped any = value
	if f.IsMap() {
		wrapped = map[string]string{"NAME": value}
	} else if f.IsList() {
		wrapped = []string{value}
	}
	if list, inner, ok := strings.Cut(f.path, "[]."); ok {
		return request.with(list, []json.RawMessage{fields{inner: wrapped}.json()})
	}
	if strings.HasPrefix(f.path, "oauth.") { // A client needs both.
		request = request.with("oauth.client_id", "id").with("oauth.token_url", "https://a.example/token")
	}
	if strings.HasPrefix(f.path, "image.") && request["image.layers"] == nil { // An image needs one.
		request = request.with("image.layers", []string{"none"})
	}
	if f.Name() == "sandbox_id" { // A live sandbox has its isolation already.
		request = maps.Clone(request)
		delete(request, strings.TrimSuffix(f.path, "sandbox_id")+"isolation")
	}
	if f.Name() == "kernel_id" { // And a kernel its language.
		request = maps.Clone(request)
		delete(request, strings.TrimSuffix(f.path, "kernel_id")+"language")
	}
	return request.with(f.path, wrapped)
}

// kindOf returns the kind of object that a field refers to, or "" for plain text.
func kindOf(t testing.TB, m method, field textField) string {
	t.Helper()
	service := strings.ToLower(strings.TrimSuffix(string(m.Parent().Name()), "Service"))
	kind := strings.TrimSuffix(string(field.Name()), "_id")
	if kind == "id" && (service == "port" || service == "interpreter") { // The RPC's last word says which of their kinds.
		name := string(m.Name())
		kind = strings.ToLower(name[strings.LastIndexFunc(name, unicode.IsUpper):])
	} else if kind == "id" || kind == "name" && service == "tenant" && m.Name() != "CreateTenant" {
		kind = service
	}
	if kind == "name" && (service == "policy" || service == "secret") && !strings.HasPrefix(string(m.Name()), "Put") {
		kind = map[string]string{"policy": "named_policy", "secret": "secret"}[service]
	} else if kind == "name" && (m.Name() == "GetTemplate" || m.Name() == "DeleteTemplate") {
		kind = "template"
	} else if kind == "name" && m.Name() == "DeleteGroup" {
		kind = "group"
	} else if kind == "policy_name" {
		kind = "named_policy"
	} else if kind == "name" && (service == "volume" && m.Name() != "CreateVolume" || field.Parent().Name() == "VolumeMount") {
		kind = "volume"
	}
	if makers()[kind] != nil {
		return kind
	}
	if !slices.Contains(plainFields, string(field.Name())) {
		t.Fatalf("%s has the new field %s: add what it refers to to makers, or add it to plainFields", m.Name(), field.path)
	}
	return ""
}
