package api

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// No text field of any RPC may let such values reach the database, a host or a reply.
func TestEveryTextFieldRefusesBadText(t *testing.T) {
	admin := newTenant(t)
	own := objectsOf(admin)
	for _, m := range methods() {
		by := admin
		if mayCall[m.Name()] == operators {
			by = operator(admin.stack)
		}
		for _, field := range textFields(m.Input(), "") {
			valid := own.validRequest(t, m)
			tooLong := 300 << 10
			if field.Name() == "code" {
				tooLong = 1_000_001
			}
			for name, value := range map[string]string{"NUL": "a\x00b", "long": strings.Repeat("a", tooLong)} {
				t.Run(fmt.Sprintf("%s/%s/%s", m.Name(), field.path, name), func(t *testing.T) {
					_, err := by.call(t, "connect", m, field.in(valid, value))
					if kindOf(t, m, field) != "" && name == "NUL" {
						stack.Refused(t, err, connect.CodeNotFound)
					} else {
						stack.Refused(t, err, connect.CodeInvalidArgument, string(field.Name()))
					}
					if message := fmt.Sprint(err); len(message) > 1000 || strings.ContainsRune(message, 0) {
						t.Errorf("the error repeats the value: %.100q", message)
					}
				})
			}
		}
	}
	stack.Equal(t, "live sandboxes", admin.live(t), 1)
}

func TestABadFieldIsNamed(t *testing.T) {
	own := objectsOf(newTenant(t))
	volume := own.id(t, "volume")
	input := func(names ...string) (inputs []fields) {
		for _, name := range names {
			inputs = append(inputs, fields{"name": name})
		}
		return inputs
	}
	for _, c := range []struct {
		rpcs, field string
		values      []any
	}{
		{"CreateRun CreateSandbox", "trust", []any{"full"}},
		{"CreateRun CreateSandbox", "isolation", []any{"docker", "Process"}},
		{"CreateRun CreateSandbox", "cpus", []any{-1, 0.01, 8.5, "NaN", "Infinity"}},
		{"CreateRun CreateSandbox", "memory_mib", []any{15, 16385, math.MaxUint32}},
		{"CreateRun CreateSandbox", "disk_mib", []any{15, 65537, math.MaxUint32}},
		{"CreateRun CreateSandbox", "max_processes", []any{15, 4097, math.MaxUint32}},
		{"CreateRun CreateSandbox RunCell", "env", []any{fields{"": "b"}, fields{"A=B": "c"}}},
		{"CreateRun CreateSandbox", "inputs", []any{input(""), input("../up"), input("/root"), input("a", "a"), input("a", "a/b")}},
		{"CreateRun CreateSandbox CreateTask", "policy", []any{"filez: {}", "[", "files: {deny: [relative]}"}},
		{"CreateRun", "command", []any{[]string{}, []string{""}}},
		{"CreateRun RunCell", "timeout", []any{"0s", "-1s", "86401s", "315576000000s"}},
		{"CreateRun StatFile", "user", []any{"nobody"}},
		{"CreateRun ResizeRun", "terminal.rows", []any{0, 65536}},
		{"CreateSandbox ExtendSandbox", "ttl", []any{"0s", "-1s", "86401s", "315576000000s"}},
		{"GetRun", "wait", []any{"-1s", "601s"}},
		{"SignalRun", "signal", []any{"", "SIGKILL", "9"}},
		{"WriteRunInput WriteFile ForwardPort", "data", []any{make([]byte, 1<<20+1)}},
		{"WriteFile", "header.mode", []any{0o4755}},
		{"WriteFile", "done", []any{false}},
		{"AddInput", "header.path", []any{"../up", "/root"}},
		{"StatFile ListFiles MakeFolder RemoveFile", "path", []any{""}},
		{"ListSandboxes", "state", []any{"running"}},
		{"ListRuns", "state", []any{"live"}},
		{"CreateSandbox", "metadata", []any{fields{"": "b"}, fields{"A=B": "c"}, fields{"a\x00": "b"}}},
		{"CreateSandbox", "on_expiry", []any{"kill"}},
		{"CreateSandbox", "cwd", []any{"relative"}},
		{"CreateRun CreateSandbox", "volumes", []any{input(""), input(volume, volume), input("a", "b", "c", "d", "e")}},
		{"WriteFile", "header.attributes", []any{fields{"": "b"}, fields{"a\x00": "b"}}},
		{"CreateVolume", "name", []any{"", "Upper", "-a", "a/b", ".."}},
		{"CreateVolume", "size_mib", []any{15, 65537, math.MaxUint32}},
		{"CreatePreview", "port", []any{0, 65536}},
		{"CreatePreview", "ttl", []any{"0s", "-1s", "604801s", "315576000000s"}},
		{"ForwardPort", "target.port", []any{0, 65536}},
		{"RunCell CreateKernel", "language", []any{"ruby", "Python"}},
		{"CreateKey", "role", []any{"", "operator"}},
		{"WatchEvents", "after", []any{"-1", "now"}},
	} {
		for _, name := range strings.Fields(c.rpcs) {
			m := methodNamed(name)
			valid := own.validRequest(t, m)
			t.Run(name+"/"+c.field, func(t *testing.T) {
				for _, value := range c.values {
					for _, protocol := range protocols(m) {
						stack.Refused(t, stack.ErrOf(own.call(t, protocol, m, valid.with(c.field, value))), connect.CodeInvalidArgument, c.field)
					}
				}
			})
		}
	}
	inLive := fields{"sandbox_id": own.id(t, "sandbox"), "command": []string{"true"}}
	stack.Refused(t, stack.ErrOf(own.call(t, "rest", methodNamed("CreateRun"), inLive.with("memory_mib", 64))), connect.CodeInvalidArgument, "memory_mib", "sandbox_id")
	stack.Equal(t, "sandboxes ever made", len(stack.All(t, own.ListSandboxes(t.Context(), glovebox.SandboxFilter{State: "all"}))), 1)
}

func TestABrokenRuleIsPutInWords(t *testing.T) {
	boss := operator(stack.Shared(t))
	for _, c := range []struct{ path, body, says string }{
		{"/v1/sandboxes", `{"isolation":"docker"}`, "isolation: must be one of process, gvisor, microvm"},
		{"/v1/tenants", `{"name":"Acme Inc"}`, "name: must be 1 to 63 lower-case letters"},
		{"/v1/keys", `{"role":"runner","name":"a\u0000"}`, "name: must not hold a NUL byte"},
	} {
		stack.Refused(t, boss.http(t, "POST", c.path, c.body, "Content-Type", "application/json").err(), connect.CodeInvalidArgument, c.says)
	}
	stack.Refused(t, stack.ErrOf(boss.call(t, "connect", methodNamed("WatchEvents"), fields{"after": "now"})), connect.CodeInvalidArgument, "after: must be the cursor")
}

func TestMalformedHTTPIsExplained(t *testing.T) {
	admin := newTenant(t)
	for body, field := range map[string]string{
		``:                                    "command",
		`{`:                                   "body",
		`[]`:                                  "body",
		`{"command":["a"],"command":["b"]}`:   "body",
		`{"comand":["true"]}`:                 "comand",
		`{"command":"true"}`:                  "command",
		`{"command":["true"],"timeout":10}`:   "timeout",
		`{"command":["true"],"timeout":"1m"}`: "timeout",
		`{"command":["true"],"memoryMib":-1}`: "memoryMib",
		`{"command":["true"],"env":{"A":1}}`:  "env",
		`{"command":["true"],"terminal":{"cols":1}}`: "terminal.cols",
		`{"inputs":[{"name":"a","content":"?"}]}`:    "inputs[0].content",
		`{"inputs":[{"name":"a"},{"path":"b"}]}`:     "inputs[1].path",
		"{\"command\":[\"\xff\"]}":                   "command",
	} {
		for _, path := range []string{"/v1/runs", "/glovebox.v1.RunService/CreateRun"} {
			got := admin.http(t, "POST", path, body, "Content-Type", "application/json")
			stack.Refused(t, got.err(), connect.CodeInvalidArgument, ": "+field+": ")
			stack.Equal(t, "how often "+got.body+" has its code", strings.Count(got.body, "invalid_argument"), 1)
			stack.Equal(t, "status", got.status, http.StatusBadRequest)
		}
	}
	// Such an error quotes the body, and on a route with an id it is encoded as a message.
	for _, body := range []string{"\xff", "{\xff}", "{\"\xff\": 1}", "{\"ttl\": \xff}", "{\"ttl\": \"\xff\"}"} {
		stack.Refused(t, admin.http(t, "POST", "/v1/sandboxes/a/extend", body).err(), connect.CodeInvalidArgument)
	}
	for path, field := range map[string]string{
		"/v1/runs?pageSize=many":                   "pageSize",
		"/v1/runs?page_size=-1":                    "page_size",
		"/v1/runs?limit=1":                         "limit",
		"/v1/runs?taskId=%ff":                      "taskId",
		"/v1/runs?taskId=a&taskId=b":               "taskId",
		"/v1/runs?a=%zz":                           "query",
		"/v1/runs/run_1?wait=soon":                 "wait",
		"/v1/runs/run_1?wait=30":                   "wait",
		"/v1/runs/%ff":                             "id",
		"/v1/sandboxes/a/files?path=%ff":           "path",
		"/v1/sandboxes/a/files/content":            "path",
		"/v1/runs?taskId=a&task_id=b":              "taskId",
		"/v1/sandboxes/a/files?path=b&sandboxId=c": "sandboxId",
	} {
		t.Run(path, func(t *testing.T) {
			stack.Refused(t, admin.http(t, "GET", path, "").err(), connect.CodeInvalidArgument, field+": ")
		})
	}
	stack.Refused(t, admin.http(t, "POST", "/v1/tasks", "{}", "Content-Encoding", "gzip").err(), connect.CodeInvalidArgument, "Content-Encoding")
	for _, path := range []string{"/v2/runs", "/v1/nothing", "/v1/runs/a/b"} {
		stack.Refused(t, admin.http(t, "GET", path, "").err(), connect.CodeNotFound, "/openapi.yaml")
	}
	wrongVerb := admin.http(t, "PUT", "/v1/runs", "{}")
	stack.Refused(t, wrongVerb.err(), connect.CodeUnimplemented)
	stack.Equal(t, "Allow", wrongVerb.header.Get("Allow"), "GET, POST")
}
