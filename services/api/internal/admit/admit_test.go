package admit

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/durationpb"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

var tenant = db.Tenant{
	MinIsolation: "process", MaxMilliCpus: 2000, MaxMemoryMib: 256, MaxDiskMib: 0, MaxProcesses: 1000, MaxTTLMs: time.Hour.Milliseconds(),
}

// blames checks that err refuses the field, or that there is no error if field is empty.
func blames(t *testing.T, err error, field string) {
	t.Helper()
	if field == "" && err != nil || field != "" && !strings.HasPrefix(fmt.Sprint(err), "invalid_argument: "+field+": ") {
		t.Errorf("got %v, want a refusal of %q", err, field)
	}
}

func TestResolve(t *testing.T) {
	for _, c := range []struct {
		asked            Boundary
		floor, byDefault string
		want             Boundary
		blamed           string
	}{
		{Boundary{}, "process", "", Boundary{"code", "gvisor"}, ""},
		{Boundary{}, "microvm", "", Boundary{"code", "microvm"}, ""},
		{Boundary{}, "process", "process", Boundary{"", "process"}, ""},
		{Boundary{}, "gvisor", "process", Boundary{"", "gvisor"}, ""},
		{Boundary{"", "process"}, "process", "microvm", Boundary{"", "process"}, ""},
		{Boundary{"read-only", ""}, "process", "", Boundary{"read-only", "process"}, ""},
		{Boundary{"api", ""}, "gvisor", "", Boundary{"api", "gvisor"}, ""},
		{Boundary{"api", "microvm"}, "process", "", Boundary{"api", "microvm"}, ""},
		{Boundary{"code", ""}, "process", "process", Boundary{"code", "gvisor"}, ""},
		{Boundary{"untrusted", ""}, "process", "", Boundary{"untrusted", "microvm"}, ""},
		{Boundary{"code", "process"}, "process", "", Boundary{}, "isolation"},
		{Boundary{"strict", "gvisor"}, "process", "", Boundary{}, "isolation"},
		{Boundary{"api", "process"}, "gvisor", "", Boundary{}, "isolation"},
		{Boundary{"", "docker"}, "process", "", Boundary{}, "isolation"},
		{Boundary{"full", ""}, "process", "", Boundary{}, "trust"},
	} {
		got, err := Resolve(c.asked, c.floor, c.byDefault)
		if blames(t, err, c.blamed); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestSandbox(t *testing.T) {
	inputs := func(names ...string) (inputs []*v1.Input) {
		for _, name := range names {
			inputs = append(inputs, &v1.Input{Name: name})
		}
		return inputs
	}
	type request = v1.CreateSandboxRequest
	for _, c := range []struct {
		request *request
		// want is CPUs, memory, disk, processes and the syscall profile.
		want, blamed string
	}{
		{&request{}, "1000 256 0 512 code", ""},
		{&request{Cpus: 2, MemoryMib: 256, MaxProcesses: 1000}, "2000 256 0 1000 code", ""},
		{&request{Cpus: 0.29}, "290 256 0 512 code", ""},
		{&request{Cpus: 2.001}, "", "cpus"},
		{&request{MemoryMib: 257}, "", "memory_mib"},
		{&request{MemoryMib: math.MaxUint32}, "", "memory_mib"},
		{&request{DiskMib: 16}, "", "disk_mib"},
		{&request{MaxProcesses: 1001}, "", "max_processes"},
		{&request{Policy: "syscalls: {profile: tool}"}, "1000 256 0 512 tool", ""},
		{&request{Trust: "read-only"}, "1000 256 0 512 tool", ""},
		{&request{Trust: "read-only", Policy: "syscalls: {profile: code}"}, "", "policy"},
		{&request{Policy: "unknown: 1"}, "", "policy"},
		{&request{Inputs: inputs("a/b", "a/c", "ab", strings.Repeat("n", 255))}, "1000 256 0 512 code", ""},
		{&request{Inputs: inputs("a", "a")}, "", "inputs[1].name"},
		{&request{Inputs: inputs("a", "a/b/c")}, "", "inputs[1].name"},
		{&request{Inputs: inputs("a/b/c", "a")}, "", "inputs[1].name"},
	} {
		plan, err := Sandbox(c.request, c.request.Policy, Policy, &tenant)
		if err == nil {
			err = InputNames(c.request.Inputs)
		}
		blames(t, err, c.blamed)
		if shape := plan.Shape; err == nil {
			if got := fmt.Sprint(shape.MilliCpus, shape.MemoryMib, shape.DiskMib, shape.MaxProcesses, " ", shape.Syscalls.Profile); got != c.want {
				t.Errorf("%v: got %s, want %s", c.request, got, c.want)
			}
		}
	}
	for _, name := range []string{"", ".", "..", "../a", "a/../b", "./a", "/a", "a/", "a//b", "a\x00", strings.Repeat("n", 256)} {
		blames(t, InputName("name", name), "name")
	}
}

func TestCommand(t *testing.T) {
	type env = map[string]string
	longest := strings.Repeat("a", maxStringBytes)
	for _, c := range []struct {
		command []string
		env     env
		blamed  string
	}{
		{[]string{"echo", ""}, env{"A": ""}, ""},
		{nil, nil, "command"},
		{[]string{""}, nil, "command"},
		{[]string{"echo", "a\x00"}, nil, "command[1]"},
		{[]string{"echo", longest + "a"}, nil, "command[1]"},
		{slices.Repeat([]string{longest}, 8), nil, ""},
		{slices.Repeat([]string{longest}, 8), env{"A": ""}, "command"},
		{slices.Repeat([]string{"a"}, maxStrings), env{"A": ""}, "command"},
		{[]string{"true"}, env{"A": longest[2:]}, ""},
		{[]string{"true"}, env{"A": longest[1:]}, `env["A"]`},
		{[]string{"true"}, env{"A": "\x00"}, `env["A"]`},
		{[]string{"true"}, env{"A=": ""}, "env"},
		{[]string{"true"}, env{"": ""}, "env"},
	} {
		blames(t, Command(&v1.CreateRunRequest{Command: c.command, Env: c.env}), c.blamed)
	}
}

// A field that is added to both requests must not be dropped from a run in a live sandbox.
func TestInLiveSandboxRefusesEveryFieldOfANewOne(t *testing.T) {
	ofSandbox := new(v1.CreateSandboxRequest).ProtoReflect().Descriptor().Fields()
	ofRun := new(v1.CreateRunRequest).ProtoReflect().Descriptor().Fields()
	for i := range ofSandbox.Len() {
		field := ofRun.ByName(ofSandbox.Get(i).Name())
		if field == nil || field.Name() == "env" || field.Name() == "cwd" || field.Name() == "call_id" { // A command has these too.
			continue
		}
		value := `"1"`
		if field.IsList() {
			value = "[{}]"
		}
		request := new(v1.CreateRunRequest)
		if err := protojson.Unmarshal(fmt.Appendf(nil, "{%q: %s}", field.Name(), value), request); err != nil {
			t.Fatal(err)
		}
		blames(t, InLiveSandbox(request), string(field.Name()))
	}
	blames(t, InLiveSandbox(&v1.CreateRunRequest{Env: map[string]string{"A": "b"}, Cwd: "/tmp"}), "")
}

func TestLifetime(t *testing.T) {
	for _, c := range []struct {
		asked           *durationpb.Duration
		byDefault, want time.Duration
		blamed          string
	}{
		{nil, time.Minute, time.Minute, ""},
		{nil, 2 * time.Hour, time.Hour, ""},
		{durationpb.New(time.Hour), time.Minute, time.Hour, ""},
		{durationpb.New(time.Hour + 1), time.Minute, 0, "ttl"},
		{durationpb.New(0), time.Minute, 0, "ttl"},
		{&durationpb.Duration{Seconds: math.MaxInt64}, time.Minute, 0, "ttl"},
		{&durationpb.Duration{Seconds: 2, Nanos: -1}, time.Minute, 0, "ttl"},
	} {
		got, err := Lifetime("ttl", c.asked, c.byDefault, &tenant)
		if blames(t, err, c.blamed); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
