// Package hosts tests an instance that has several hosts. What needs a microVM is in test/microvm.
package hosts

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestHostsOfEachTenancy(t *testing.T) {
	cell := stack.StartHostless(t)
	tenant, plain := cell.NewTenant(t), glovebox.SandboxOptions{Isolation: "process"}
	add := func(tenancy string) *stack.Host {
		return cell.AddHost(t, stack.HostFlags{Agent: []string{"--pool-min=-1", "--tenancy", tenancy}})
	}
	kept := add("dedicated")
	vacant := func() error {
		if host, err := cell.FindHost(t, kept.ID); host.GetDedication().GetState() != "vacant" {
			return errors.Join(err, fmt.Errorf("it is %v", host.GetDedication()))
		}
		return nil
	}
	stack.Eventually(t, vacant)
	stack.Contains(t, cell.CLI(t, "host", "get", kept.ID).Stdout, "dedicated", "vacant", "process: ")
	_, err := tenant.CreateSandbox(t.Context(), plain)
	stack.Refused(t, err, connect.CodeFailedPrecondition, "is kept for trust strict")

	// Nothing says what it was used for while its agent was away, so it is wiped before it is offered.
	kept.Agent.Stop(t)
	left := filepath.Join(kept.Data, "disks", "left")
	stack.Check(t, os.WriteFile(left, nil, 0o600))
	kept.Agent.Start(t)
	stack.Eventually(t, vacant)
	if _, err := os.Stat(left); !os.IsNotExist(err) {
		t.Errorf("%s outlasted a wipe: %v", left, err)
	}

	unused := map[string]bool{add("shared").ID: true, add("any").ID: true}
	for range 2 {
		box, err := tenant.CreateSandbox(t.Context(), plain)
		stack.Check(t, err)
		delete(unused, box.Created.GetHostId())
	}
	if len(unused) > 0 {
		t.Errorf("no sandbox is on %v", unused)
	}
}
