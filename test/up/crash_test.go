package up

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestEveryProcessIsRestarted(t *testing.T) {
	s := stack.Start(t)
	sandbox := newSandbox(t, s.Client)
	shell(t, sandbox, "echo kept > note")
	for _, name := range []string{"api", "scheduler", "hostagent", "tools", "postgres"} {
		t.Run(name, func(t *testing.T) {
			s.Kill(t, name)
			if got := shell(t, sandbox, "cat note"); got != "kept\n" {
				t.Errorf("the note is %q", got)
			}
			answers(t, s.Client)
			succeeds(t, s.CLI(t, "pack", "list"))
		})
	}
}

func TestStopCleansUpAfterAHostAgentThatJustDied(t *testing.T) {
	s := stack.Start(t)
	shell(t, newSandbox(t, s.Client), "sleep 600 >/dev/null 2>&1 &")
	must(t, syscall.Kill(s.PID(t, "hostagent"), syscall.SIGKILL))
	s.Stop(t)
}

func TestServicesEndWithAKilledSupervisor(t *testing.T) {
	s := stack.Start(t)
	newSandbox(t, s.Client)
	s.Kill(t, "up")
	eventually(t, "no process is left", func() bool {
		return !slices.ContainsFunc(stack.Traces(s.HostID, s.Data), func(trace string) bool { return strings.HasPrefix(trace, "process ") })
	})
	s.Restart(t)
	answers(t, s.Client)

	// Now without the wait: the next supervisor meets its predecessor's services.
	newSandbox(t, s.Client)
	s.Kill(t, "up")
	s.Restart(t)
	answers(t, s.Client)
	eventually(t, "the lost sandboxes' quota is free", func() bool {
		tenant, err := s.Client.Tenants.GetTenant(t.Context(), &gloveboxv1.GetTenantRequest{Name: "default"})
		return err == nil && tenant.LiveSandboxes == 0
	})
}

func TestSandboxesOutliveTheLossOfEveryProcess(t *testing.T) {
	s := stack.Start(t)
	sandbox := newSandbox(t, s.Client)
	shell(t, sandbox, "echo kept > note")
	host := s.PID(t, "hostagent")
	// Held still, the host agent cannot notice the supervisor's death and clean up.
	must(t, syscall.Kill(host, syscall.SIGSTOP))
	s.Kill(t, "up")
	must(t, syscall.Kill(host, syscall.SIGKILL))

	s.Restart(t)
	if got := shell(t, sandbox, "cat note"); got != "kept\n" {
		t.Errorf("the note is %q", got)
	}
}
