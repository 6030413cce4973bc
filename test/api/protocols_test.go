package api

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestJSONShapes(t *testing.T) {
	admin := newTenant(t)
	const request = `{"command": ["sh", "-c", "echo $((6*7))$A"], "isolation": "process", "timeout": "60s",
		"memoryMib": 512, "cpus": 1, "env": {"A": "b"}, "policy": "files: {root: read-only}"}`
	for _, path := range []string{"/v1/runs", "/glovebox.v1.RunService/CreateRun"} {
		got := admin.http(t, "POST", path, request, "Content-Type", "application/json")
		stack.Equal(t, "Content-Type", got.header.Get("Content-Type"), "application/json")
		run := got.object(t)
		for name, want := range map[string]any{
			"state": "finished", "isolation": "process", "ending": "exited", "exitCode": 0.0,
			"stdout": "42b\n", "stderr": "", "truncated": false, "stdoutRaw": nil,
		} {
			stack.Equal(t, name, run[name], want)
		}
		stack.Equal(t, "ids", fmt.Sprintf("%.4s %.4s", run["id"], run["sandboxId"]), "run_ sbx_")
		if later := admin.http(t, "GET", fmt.Sprint("/v1/runs/", run["id"], "?wait=30s"), "").object(t); !reflect.DeepEqual(later, run) {
			t.Errorf("GET has %v, and the reply had %v", later, run)
		}
	}
	binary := admin.http(t, "POST", "/v1/runs", `{"command": ["printf", "\\377"], "isolation": "process"}`).object(t)
	stack.Equal(t, "stdoutRaw", binary["stdoutRaw"], "/w==")

	stack.Equal(t, "an empty list", fmt.Sprint(admin.http(t, "GET", "/v1/sandboxes", "").object(t)), "map[items:[] nextPageToken:]")
	sandbox := admin.http(t, "POST", "/v1/sandboxes", `{"isolation": "process", "ttl": "120s"}`).object(t)
	path := fmt.Sprint("/v1/sandboxes/", sandbox["id"])
	stack.Equal(t, "state", admin.http(t, "GET", path, "").object(t)["state"], "running")
	stack.Equal(t, "a list's items", len(admin.http(t, "GET", "/v1/sandboxes?pageSize=5&state=live", "").object(t)["items"].([]any)), 1)
	stack.Equal(t, "state after DELETE", admin.http(t, "DELETE", path, "").object(t)["state"], "ended")
	stack.Equal(t, "a stop without a body", admin.http(t, "POST", fmt.Sprint("/v1/tasks/", sandbox["taskId"], "/stop"), "").object(t)["state"], "stopped")

	query := url.Values{"encoding": {"json"}, "message": {string(fields{"id": sandbox["id"]}.json())}}
	stack.Equal(t, "Connect's GET", admin.http(t, "GET", "/glovebox.v1.SandboxService/GetSandbox?"+query.Encode(), "").object(t)["id"], sandbox["id"])
}

func TestRESTTakesEachFieldFromOnePlace(t *testing.T) {
	admin := newTenant(t)
	sandbox := admin.newSandbox(t)
	shell(t, sandbox, "mkdir -p full/inner")
	files := "/v1/sandboxes/" + sandbox.ID + "/files"
	stack.Refused(t, admin.http(t, "DELETE", files+"?path=full", `{"recursive": true}`).err(), connect.CodeInvalidArgument, "body: ")
	admin.http(t, "DELETE", files+"?path=full&recursive=true", "").object(t)
	stack.Equal(t, "files", shell(t, sandbox, "ls"), "")
	// The path says which object is meant.
	stack.Refused(t, admin.http(t, "POST", "/v1/tasks/none/stop?id="+sandbox.Created.TaskId, "").err(), connect.CodeInvalidArgument, "id: ")
	stack.Refused(t, admin.http(t, "DELETE", "/v1/sandboxes/none?id="+sandbox.ID, "").err(), connect.CodeInvalidArgument, "id: ")
	stack.Refused(t, admin.http(t, "POST", "/v1/sandboxes/none/extend", `{"ttl": "1s", "id": "`+sandbox.ID+`"}`).err(), connect.CodeNotFound, "none")
	for _, path := range []string{"none/", "none:kill", "none%2F", ""} {
		if admin.http(t, "DELETE", "/v1/sandboxes/"+path+"?id="+sandbox.ID, "").err() == nil {
			t.Errorf("a parameter replaced the id %q", path)
		}
	}
	stack.Equal(t, "state", stack.Must(sandbox.Info(t.Context()))(t).State, "running")
}

func TestHealthNeedsNoKey(t *testing.T) {
	nobody := caller{stack: stack.Shared(t)}
	stack.Equal(t, "/healthz", nobody.http(t, "GET", "/healthz", "").body, "ok\n")
}

// client runs a program that users call the API with.
func client(t *testing.T, install, name string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Fatalf("this test needs %s: %s", name, install)
	}
	cmd := exec.CommandContext(patient(t), name, args...)
	cmd.Env = append(os.Environ(), "no_proxy=*")
	result := stack.Run(t, cmd)
	if result.Code != 0 {
		t.Fatalf("%s exited with %d: %s%s", name, result.Code, result.Stdout, result.Stderr)
	}
	return result.Stdout
}

const helloRequest = `{"command": ["echo", "hello"], "isolation": "process"}`

func TestCurl(t *testing.T) {
	admin := newTenant(t)
	curl := func(path string, args ...string) string {
		return client(t, "sudo apt-get install curl", "curl",
			append(args, "-sS", "--fail-with-body", "-H", "Authorization: Bearer "+admin.secret, admin.stack.URL+path)...)
	}
	for _, version := range []string{"--http1.1", "--http2", "--http2-prior-knowledge"} {
		var run v1.Run
		stack.Must(0, protojson.Unmarshal([]byte(curl("/v1/runs", version, "-d", helloRequest)), &run))(t)
		stack.Equal(t, "stdout with "+version, run.Stdout, "hello\n")
	}
	local, data := filepath.Join(t.TempDir(), "data"), strings.Repeat(rand.Text(), 100_000)
	stack.Must(0, os.WriteFile(local, []byte(data), 0o600))(t)
	content := "/v1/sandboxes/" + admin.newSandbox(t).ID + "/files/content?path=data"
	curl(content, "-T", local)
	stack.Equal(t, "the file", curl(content), data)
}

func TestGrpcurl(t *testing.T) {
	admin := newTenant(t)
	grpcurl := func(request, method string) string {
		return client(t, "run `make test`, or PATH=$(scripts/tools grpcurl):$PATH", "grpcurl",
			"-plaintext", "-H", "Authorization: Bearer "+admin.secret, "-d", request, strings.TrimPrefix(admin.stack.URL, "http://"), method)
	}
	var run v1.Run
	stack.Must(0, protojson.Unmarshal([]byte(grpcurl(helloRequest, "glovebox.v1.RunService/CreateRun")), &run))(t)
	stack.Equal(t, "stdout", run.Stdout, "hello\n")
	for output, pattern := range map[string]string{
		grpcurl(`{"run": `+helloRequest+`}`, "glovebox.v1.RunService/StreamRun"): `(?s)"started".*"data": "aGVsbG8K".*"finished"`,
		grpcurl("{}", "grpc.health.v1.Health/Check"):                             `"SERVING"`,
		grpcurl("", "describe"):                                                  `(?s)rpc ReadFile.*rpc WatchEvents.*rpc CreateTenant`,
	} {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("want %s in:\n%s", pattern, output)
		}
	}
}
