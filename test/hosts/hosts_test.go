// Package hosts tests an instance that has several hosts. What needs a microVM is in test/microvm.
package hosts

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestHostsOfEachTenancy(t *testing.T) {
	cell := stack.StartHostless(t)
	tenant, plain := cell.NewTenant(t), glovebox.SandboxOptions{Isolation: "process"}
	add := func(tenancy string) *stack.Host {
		return cell.AddHost(t, stack.HostFlags{Agent: []string{"--pool-min=-1", "--tenancy", tenancy}})
	}
	kept, secret := add("any"), rand.Text()
	image := images.Local(images.Shell(t), images.NewLayer(t, images.File(secret, "")))
	_, err := tenant.ImportTemplate(t.Context(), "own", image, nil)
	stack.Check(t, err)
	_, err = tenant.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process", Template: "own"}, glovebox.Command{Args: []string{"sh", "-c", ":"}})
	stack.Check(t, err)
	kept.Agent.Stop(t)
	left := filepath.Join(kept.Data, "disks", "left")
	stack.Check(t, os.WriteFile(left, nil, 0o600))
	traces := func() (found []string) {
		for _, pattern := range []string{left, filepath.Join(stack.MachineCache(), "*", "*", "*", secret)} {
			paths, _ := filepath.Glob(pattern)
			found = append(found, paths...)
		}
		return found
	}
	if found := traces(); len(found) != 2 {
		t.Fatalf("the host has %v, want a disk and the tenant's template", found)
	}

	// It has been shared, so it is wiped before it is offered to one tenant.
	kept.Agent.Start(t, "--tenancy", "dedicated")
	stack.Eventually(t, func() error {
		if host, err := cell.FindHost(t, kept.ID); host.GetDedication().GetState() != "vacant" {
			return errors.Join(err, fmt.Errorf("it is %v", host.GetDedication()))
		}
		return nil
	})
	if found := traces(); len(found) > 0 {
		t.Errorf("%v outlasted a wipe", found)
	}
	stack.Contains(t, cell.CLI(t, "host", "get", kept.ID).Stdout, "dedicated", "vacant", "process: ", "microvm is not offered: ")
	_, err = tenant.CreateSandbox(t.Context(), plain)
	stack.Refused(t, err, connect.CodeFailedPrecondition, "is kept for trust strict")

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
