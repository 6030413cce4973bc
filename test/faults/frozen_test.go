package faults

import (
	"context"
	"sync"
	"syscall"
	"testing"
	"time"

	"connectrpc.com/connect"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAFrozenHostHoldsNoCaller(t *testing.T) {
	t.Parallel()
	s := stack.Start(t)
	tenant := s.NewTenant(t)
	sandbox := stack.Must(tenant.CreateSandbox(t.Context(), inProcess))(t)
	agent := s.PID(t, "hostagent")
	signal := func(signal syscall.Signal) {
		if err := syscall.Kill(agent, signal); err != nil {
			t.Error(err)
		}
	}
	signal(syscall.SIGSTOP)

	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var calls sync.WaitGroup
	// These are the bare calls, which the SDK does not repeat.
	for name, call := range map[string]func() error{
		"create": func() error {
			_, err := tenant.Sandboxes.CreateSandbox(ctx, &v1.CreateSandboxRequest{Isolation: "process"})
			return err
		},
		"kill": func() error {
			_, err := tenant.Sandboxes.KillSandbox(ctx, &v1.KillSandboxRequest{Id: sandbox.ID})
			return err
		},
		"stat": func() error {
			_, err := tenant.Files.StatFile(ctx, &v1.StatFileRequest{SandboxId: sandbox.ID, Path: "."})
			return err
		},
	} {
		calls.Go(func() {
			if err := call(); connect.CodeOf(err) != connect.CodeUnavailable {
				t.Errorf("%s: got %v, want unavailable", name, err)
			}
		})
	}
	calls.Wait()

	signal(syscall.SIGCONT)
	stack.Must(sandbox.Kill(t.Context()))(t)
	settled(t, s, tenant, 0)
}
