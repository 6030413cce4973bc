// Package hosts tests an instance that has several hosts.
package hosts

import (
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestSandboxesSpreadOverHosts(t *testing.T) {
	t.Parallel()
	cell, cold := stack.StartHostless(t), stack.HostFlags{Agent: []string{"--pool-min=-1"}}
	unused := map[string]bool{cell.AddHost(t, cold).ID: true, cell.AddHost(t, cold).ID: true}
	tenant := cell.NewTenant(t)
	for range 2 {
		box, err := tenant.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process"})
		stack.Check(t, err)
		info, err := box.Info(t.Context())
		stack.Check(t, err)
		delete(unused, info.GetHostId())
	}
	if len(unused) > 0 {
		t.Errorf("no sandbox is on %v", unused)
	}
}
