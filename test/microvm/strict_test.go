package microvm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/errgroup"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// Two tenants race for two hosts, and a third waits until one is given back.
func TestStrictTenantsNeverShareAHost(t *testing.T) {
	ctx, cell := t.Context(), stack.StartHostless(t)
	hosts := map[string]*stack.Host{}
	for range 2 {
		host := cell.AddHost(t, stack.HostFlags{Agent: []string{"--isolations=process,microvm", "--allow-emulation", "--pool-min=-1", "--dedicated-idle=1s"}})
		hosts[host.ID] = host
	}
	tenants, third := []*stack.Tenant{cell.NewTenant(t), cell.NewTenant(t)}, cell.NewTenant(t)
	boxes, began := make([]*glovebox.Sandbox, len(tenants)), time.Now()
	var creates errgroup.Group
	for i, tenant := range tenants {
		creates.Go(func() (err error) {
			boxes[i], err = tenant.CreateSandbox(ctx, glovebox.SandboxOptions{Trust: "strict", MemoryMiB: 256})
			return err
		})
	}
	stack.Check(t, creates.Wait())
	bothLive := time.Now()
	tenant, box, host := tenants[0], boxes[0], hosts[boxes[0].Created.HostId]
	if boxes[1].Created.HostId == host.ID {
		t.Fatalf("both tenants are on %s", host.ID)
	}
	dedicated := func(i int) error {
		listed, err := cell.FindHost(t, boxes[i].Created.HostId)
		if d := listed.GetDedication(); d.GetState() != "dedicated" || d.GetTenant() != tenants[i].Name || listed.GetSandboxes() != 1 {
			return errors.Join(err, fmt.Errorf("the host of %s is %v", tenants[i].Name, listed))
		}
		return nil
	}
	for i := range tenants {
		stack.Eventually(t, func() error { return dedicated(i) })
	}
	stack.Contains(t, cell.CLI(t, "host", "list").Stdout, "dedicated ("+tenant.Name+")")
	t.Run("emulation shows", func(t *testing.T) { emulationShows(t, cell, tenant, box) })
	t.Run("a later policy must name its hosts", func(t *testing.T) {
		_, err := cell.Client.Tenants.UpdateTenant(ctx, &v1.UpdateTenantRequest{Name: tenant.Name, Settings: &v1.TenantSettings{Ceiling: new(`egress: {allow: [{host: "*"}]}`)}})
		stack.Check(t, err)
		_, err = tenant.ApplyPolicy(ctx, box.ID, "egress: {allow: [{host: api.a.example}]}")
		stack.Check(t, err)
		_, err = tenant.ApplyPolicy(ctx, box.ID, `egress: {allow: [{host: "*.a.example"}]}`)
		stack.Refused(t, err, connect.CodePermissionDenied, "names exactly")
	})

	host.Agent.Kill(t)
	host.Agent.Start(t)
	left := filepath.Join(host.Data, "microvm", "sandboxes", "left")
	stack.Check(t, os.WriteFile(left, nil, 0o600))
	var waiting errgroup.Group
	var later *glovebox.Sandbox
	waiting.Go(func() (err error) {
		later, err = third.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process"})
		return err
	})
	// Longer than the idle time, after which a host that had forgotten its sandbox would be given back.
	_, err := box.Exec(ctx, glovebox.Command{Args: []string{"sleep", "3"}})
	stack.Check(t, err)
	stack.Check(t, dedicated(0))
	least := time.Since(bothLive)
	_, err = box.Kill(ctx)
	stack.Check(t, err)
	stack.Check(t, waiting.Wait())
	most := time.Since(began)
	if _, err := os.Stat(left); later.Created.HostId != host.ID || !os.IsNotExist(err) {
		t.Errorf("the third tenant is on %s, want %s after a wipe; the file there: %v", later.Created.HostId, host.ID, err)
	}
	if seeds, err := os.ReadDir(filepath.Join(host.Data, "microvm", "seeds")); err != nil || len(seeds) > 0 {
		t.Errorf("the wipe left the booted kernels %v: %v", seeds, err)
	}
	stack.Check(t, dedicated(1))

	stack.Eventually(t, func() error {
		var types []string
		for _, entry := range stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{Type: "host.*"})) {
			types = append(types, entry.Type)
		}
		if got := strings.Join(types, " "); got != "host.dedicated host.released" {
			return fmt.Errorf("the log has %q", got)
		}
		return nil
	})
	var billed time.Duration
	for _, item := range stack.All(t, tenant.ListUsage(ctx, glovebox.UsageFilter{From: began.UTC().Format(time.DateOnly)})) {
		if item.Meter == "dedicated_host_ms" {
			billed += time.Duration(item.Quantity) * time.Millisecond
		}
	}
	if billed < least || billed > most {
		t.Errorf("%v of a dedicated host was billed, want from %v to %v", billed, least, most)
	}
}

// emulationShows wants all that speaks of a sandbox to say what its host says.
func emulationShows(t *testing.T, cell *stack.Lone, tenant *stack.Tenant, box *glovebox.Sandbox) {
	ctx := t.Context()
	host, err := cell.FindHost(t, box.Created.HostId)
	stack.Check(t, err)
	var want bool
	for _, runtime := range host.Runtimes {
		want = want || runtime.Isolation == "microvm" && runtime.Emulated
	}
	run, err := box.Exec(ctx, glovebox.Command{Args: []string{"true"}})
	stack.Check(t, err)
	stored, err := tenant.Runs.GetRun(ctx, &v1.GetRunRequest{Id: run.Id})
	stack.Check(t, err)
	var receipt *v1.Receipt
	stack.Eventually(t, func() (err error) {
		receipt, err = tenant.GetReceipt(ctx, run.Id)
		return err
	})
	created := stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{Type: "sandbox.created", SandboxID: box.ID}))
	logged, _ := strconv.ParseBool(created[0].Details["emulated"])
	get := cell.Command(t, "sandbox", "get", box.ID)
	get.Env = append(get.Env, "GLOVEBOX_KEY="+tenant.Key)
	for what, got := range map[string]bool{
		"the sandbox": box.Created.Emulated, "the run": run.Emulated, "the stored run": stored.Emulated, "the receipt": receipt.Emulated,
		"the log": logged, "the CLI": strings.Contains(stack.Run(t, get).Stdout, "microvm (emulated)"),
	} {
		if got != want {
			t.Errorf("%s says emulated: %v, and the host %v", what, got, want)
		}
	}
}
