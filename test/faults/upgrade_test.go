package faults

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// outlives checks that a sandbox, its command and its way out are as before once upgrade has returned.
func outlives(t *testing.T, tenant *stack.Tenant, upgrade func()) {
	ctx := t.Context()
	sandbox := stack.Must(tenant.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process", Policy: reachFeed}))(t)
	const fetch = "curl -sf http://feed.example/"
	running := stack.Must(sandbox.Background(ctx, sh("echo before; until test -e go; do sleep 0.05; done; echo after"), glovebox.BackgroundOptions{}))(t)
	shell(t, sandbox, fetch)

	upgrade()
	shell(t, sandbox, fetch+" && touch go")
	stack.Eventually(t, func() error {
		if running = stack.Must(tenant.Runs.GetRun(ctx, &v1.GetRunRequest{Id: running.Id}))(t); running.State != "finished" {
			return errors.New("the command still runs")
		}
		return nil
	})
	if running.Ending != "exited" || running.Stdout != "before\nafter\n" {
		t.Errorf("the command is %v", running)
	}
	stack.Must(tenant.Run(ctx, inProcess, sh("true")))(t)
	stack.Must(sandbox.Kill(ctx))(t)
}

func TestUpTakesANewProgram(t *testing.T) {
	t.Parallel()
	newer := stack.OtherBinary(t)
	s := stack.Start(t, startFeed(t).flag, "--pool-min=1")
	tenant := feedsTenant(t, s)
	outlives(t, tenant, func() { s.Upgrade(t, newer) })
	settled(t, s, tenant, 0)
}

func TestAHostOnItsOwn(t *testing.T) {
	t.Parallel()
	newer, disk := stack.OtherBinary(t), stack.PublicDir(t)
	stack.Check(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=8m"))
	t.Cleanup(func() { stack.Check(t, syscall.Unmount(disk, 0)) })
	l := stack.StartHostless(t)
	host := l.AddHost(t, stack.HostFlags{Agent: []string{"--data", disk + "/host", "--pool-min=-1"}, Egress: []string{startFeed(t).flag}})
	tenant := feedsTenant(t, l.Stack)

	t.Run("takes a new program", func(t *testing.T) {
		outlives(t, tenant, func() {
			host.Egress.Upgrade(t, syscall.SIGTERM, newer)
			host.Agent.Upgrade(t, syscall.SIGUSR2, newer)
		})
	})

	t.Run("outlasts a full disk", func(t *testing.T) {
		ctx := t.Context()
		doomed, other := stack.Must(tenant.CreateSandbox(ctx, inProcess))(t), stack.Must(tenant.CreateSandbox(ctx, inProcess))(t)
		filler := filepath.Join(disk, "filler")
		l.Services["ledger"].Kill(t)
		if err := os.WriteFile(filler, make([]byte, 9<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		var refusal error
		stack.Eventually(t, func() error {
			// These are the bare calls, which the SDK does not repeat.
			made, err := tenant.Sandboxes.CreateSandbox(ctx, &v1.CreateSandboxRequest{Isolation: "process"})
			if refusal = err; err == nil {
				stack.Must(tenant.Sandbox(made.Id).Kill(ctx))(t)
				return errors.New("the host takes a sandbox")
			}
			return nil
		})
		stack.Refused(t, refusal, connect.CodeUnavailable, "the host")

		// A new host agent has a new file in its spool, for which there is no room at all.
		host.Agent.Upgrade(t, syscall.SIGUSR2, newer)
		if got := stack.Must(doomed.Kill(ctx))(t); got.Ending != "killed" {
			t.Errorf("the sandbox is %v", got)
		}
		host.Agent.Kill(t)
		host.Agent.Start(t)
		l.Services["ledger"].Start(t)
		await(t, "the last readings", func() any {
			return min(1, len(stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{SandboxID: doomed.ID, Type: "usage.metered"}))))
		}, 1)

		stack.Check(t, os.Remove(filler))
		stack.Eventually(t, func() error {
			_, err := other.Exec(ctx, sh("true"))
			return err
		})
		stack.Must(tenant.Run(ctx, inProcess, sh("true")))(t)
		stack.Must(other.Kill(ctx))(t)
		settled(t, l.Stack, tenant, 0)
	})
}
