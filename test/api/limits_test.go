package api

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestDefaultLimits(t *testing.T) {
	admin := newTenant(t)
	sandbox := admin.newSandbox(t).Created
	stack.Equal(t, "CPUs, memory, disk and processes", fmt.Sprint(sandbox.Cpus, sandbox.MemoryMib, sandbox.DiskMib, sandbox.MaxProcesses), "1 512 0 512")
	// A life counts from the start, which on a busy machine comes well after the create.
	lives := func(sandbox *v1.Sandbox, want time.Duration) {
		t.Helper()
		if expires := sandbox.ExpiresAt.AsTime(); expires.Before(sandbox.CreatedAt.AsTime().Add(want)) || time.Until(expires) > want {
			t.Errorf("want a life of %v: %v", want, sandbox)
		}
	}
	lives(sandbox, 5*time.Minute)
	lives(stack.Must(admin.Sandbox(sandbox.Id).Extend(t.Context(), time.Second))(t), 5*time.Minute)
	lives(stack.Must(admin.Sandbox(sandbox.Id).Extend(t.Context(), time.Hour))(t), time.Hour)
	run := stack.Must(admin.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"true"}}))(t)
	own := stack.Must(admin.Sandbox(run.SandboxId).Info(t.Context()))(t)
	lives(own, time.Minute)

	admin.configure(t, &v1.TenantSettings{MaxCpus: new(0.5), MaxMemoryMib: new(uint32(64)), MaxTtl: durationpb.New(2 * time.Minute)})
	sandbox = admin.newSandbox(t).Created
	stack.Equal(t, "CPUs and memory under lower limits", fmt.Sprint(sandbox.Cpus, sandbox.MemoryMib), "0.5 64")
	lives(sandbox, 2*time.Minute)
}

func TestALimitAdmitsItsValueAndRefusesTheNext(t *testing.T) {
	admin := newTenant(t)
	// Each returns a request that is over its limit by `extra`.
	for phrase, build := range map[string]func(extra int) fields{
		"1 MiB": func(extra int) fields {
			command := append([]string{"true"}, slices.Repeat([]string{strings.Repeat("a", 1<<16-1)}, 15)...)
			return fields{"command": command, "env": fields{"A": strings.Repeat("a", 1<<16-len("true.A=.")+extra)}}
		},
		"131071":  func(extra int) fields { return fields{"command": []string{"true", strings.Repeat("a", 131071+extra)}} },
		"65536":   func(extra int) fields { return fields{"command": slices.Repeat([]string{"true"}, 65536+extra)} },
		"256 KiB": func(extra int) fields { return fields{"policy": strings.Repeat("#", 256<<10+extra)} },
		"1000": func(extra int) fields {
			var paths []string
			for i := range 1000 + extra {
				paths = append(paths, fmt.Sprintf("/opt/%d", i))
			}
			return fields{"policy": "files: {deny: [" + strings.Join(paths, ", ") + "]}"}
		},
		"256": func(extra int) fields {
			var inputs []fields
			for i := range 256 + extra {
				inputs = append(inputs, fields{"name": fmt.Sprint(i)})
			}
			return fields{"inputs": inputs}
		},
		"max_ttl":       func(extra int) fields { return fields{"timeout": fmt.Sprint(86400+extra, "s")} },
		"max_processes": func(extra int) fields { return fields{"max_processes": 4096 + extra} },
	} {
		t.Run(phrase, func(t *testing.T) {
			run := func(extra int) (*dynamicpb.Message, error) {
				request := fields{"isolation": "process", "command": []string{"true"}}
				maps.Copy(request, build(extra))
				return admin.call(t, "connect", methodNamed("CreateRun"), request)
			}
			at := stack.Must(run(0))(t)
			stack.Equal(t, "the run at the limit", text(at, "ending")+" "+text(at, "exit_code")+text(at, "message")+text(at, "stderr"), "exited 0")
			stack.Refused(t, stack.ErrOf(run(1)), connect.CodeInvalidArgument, phrase)
		})
	}
}

func TestRequestSize(t *testing.T) {
	admin, create := newTenant(t), methodNamed("CreateRun")
	request := func(size int) fields {
		return fields{"isolation": "process", "command": sh("wc -c < /inputs/data"), "inputs": []fields{{"name": "data", "content": make([]byte, size)}}}
	}
	for protocol, fits := range map[string]int{"connect": 16<<20 - 1024, "grpc": 16<<20 - 1024, "rest": 12<<20 - 1024} {
		t.Run(protocol, func(t *testing.T) {
			stack.Equal(t, "the input's size", text(stack.Must(admin.call(t, protocol, create, request(fits)))(t), "stdout"), fmt.Sprintln(fits))
			stack.Refused(t, stack.ErrOf(admin.call(t, protocol, create, request(fits+1024))), connect.CodeResourceExhausted, "16777216")
		})
	}
}
