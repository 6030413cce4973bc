package hosts

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func await(t *testing.T, want string, read func() string) {
	t.Helper()
	stack.Eventually(t, func() error {
		if got := read(); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	})
}

// awaitDrain waits for a host's state, counts and outlooks, and returns the host.
func awaitDrain(t *testing.T, cell *stack.Lone, id, want string) (host *v1.Host) {
	t.Helper()
	await(t, want, func() string {
		host, _ = cell.Client.Fleet.GetHost(t.Context(), &v1.GetHostRequest{Host: id})
		c := host.GetCordon()
		return fmt.Sprintf("%s remaining:%d moved:%d paused:%d killed:%d %v", c.GetState(), c.GetRemaining(), c.GetMoved(), c.GetPaused(), c.GetKilled(), host.GetOutlooks())
	})
	return host
}

func awaitLog(t *testing.T, client *glovebox.Client, sandboxID, family, want string) {
	t.Helper()
	await(t, want, func() string {
		var kinds []string
		for _, entry := range stack.Must(client.Audit.ListEntries(t.Context(), &v1.ListEntriesRequest{SandboxId: sandboxID, PageSize: 1000}))(t).Items {
			if kind, ok := strings.CutPrefix(entry.Type, family+"."); ok {
				kinds = append(kinds, kind)
			}
		}
		return strings.Join(kinds, " ")
	})
}

func TestACordonAndADrainOfRealHosts(t *testing.T) {
	t.Parallel()
	cell, ctx := stack.StartHostless(t), t.Context()
	plain := glovebox.SandboxOptions{Isolation: "process", TTL: time.Hour}
	old := cell.AddHost(t, stack.HostFlags{Agent: []string{"--pool-min=1", "--isolations=process"}})
	warm := func() string { return fmt.Sprint(stack.Must(cell.FindHost(t, old.ID))(t).Pools[0].Ready > 0) }
	brief, lasting := stack.Must(cell.Client.CreateSandbox(ctx, plain))(t), stack.Must(cell.Client.CreateSandbox(ctx, plain))(t)
	oneOff := stack.Must(cell.Client.Runs.CreateRun(ctx, &v1.CreateRunRequest{
		Isolation: "process", Command: []string{"sleep", "3000"}, Timeout: durationpb.New(time.Hour), Background: true,
	}))(t)
	await(t, "true", warm)

	stack.Refused(t, stack.ErrOf(cell.Client.Fleet.CordonHost(ctx, &v1.CordonHostRequest{Host: "none"})), connect.CodeNotFound, "none")
	var printed struct {
		Cordon struct{ State, Comment string }
	}
	stack.Check(t, json.Unmarshal([]byte(cell.CLI(t, "host", "cordon", old.ID, "--comment", "new kernel", "--json").Stdout), &printed))
	stack.Contains(t, fmt.Sprint(printed), "cordoned new kernel")
	refused := func() {
		t.Helper()
		for _, err := range []error{stack.ErrOf(cell.Client.CreateSandbox(ctx, plain)), stack.ErrOf(cell.Client.Sandboxes.ForkSandbox(ctx, &v1.ForkSandboxRequest{Id: lasting.ID}))} {
			if stack.Refused(t, err, connect.CodeFailedPrecondition, "no host takes this sandbox now"); strings.Contains(fmt.Sprint(err), old.ID) {
				t.Errorf("the refusal names the host: %v", err)
			}
		}
	}
	refused()
	await(t, "false", warm)

	// The host keeps to it by itself, before any API could remind it.
	for _, service := range []*stack.Service{cell.Services["api"], cell.Services["scheduler"], old.Agent} {
		service.Kill(t)
	}
	old.Agent.Start(t)
	stack.Refused(t, startDirectly(t, old), connect.CodeResourceExhausted, "out of service")
	cell.Services["scheduler"].Start(t)
	cell.StartAPI(t)
	brief, lasting = cell.Client.Sandbox(brief.ID), cell.Client.Sandbox(lasting.ID)
	refused()

	other := cell.AddHost(t, stack.HostFlags{Agent: []string{"--pool-min=-1", "--isolations=process"}})
	var elsewhere *glovebox.Sandbox
	stack.Eventually(t, func() (err error) {
		elsewhere, err = cell.Client.CreateSandbox(ctx, plain)
		return err
	})
	stack.Contains(t, elsewhere.Created.HostId, other.ID)

	// Without a deadline, and before one, its sandboxes go on.
	stack.Contains(t, cell.CLI(t, "host", "drain", old.ID).Stdout, "is draining: 3 remaining")
	stack.Must(brief.Kill(ctx))(t)
	stack.Contains(t, cell.CLI(t, "host", "drain", old.ID, "--kill-after", "1h", "--json").Stdout, `"deadline": "2`)
	stack.Must(lasting.Pause(ctx))(t)
	stack.Must(lasting.Resume(ctx))(t)
	awaitDrain(t, cell, old.ID, "draining remaining:2 moved:0 paused:0 killed:0 map[no_memory:1 single_run:1]")
	stack.Contains(t, cell.CLI(t, "host", "get", old.ID).Stdout, "new kernel", lasting.ID+" of default (process) cannot be moved")

	stack.Contains(t, cell.CLI(t, "host", "drain", old.ID, "--kill-now", "--wait").Stdout, "is drained: 0 remaining, 0 moved, 0 paused on no host, 1 ended, 2 killed")
	stack.Contains(t, stack.Must(cell.Client.Runs.GetRun(ctx, &v1.GetRunRequest{Id: oneOff.Id}))(t).Message, "took its host out of service")
	stack.Contains(t, stack.Must(elsewhere.Info(ctx))(t).State, "running")
	awaitLog(t, cell.Client, lasting.ID, "sandbox", "created paused resumed evicted ended")

	// A host that was down when it was put back is told when it returns.
	old.Agent.Stop(t)
	await(t, "true", func() string { return fmt.Sprint(stack.ErrOf(cell.FindHost(t, old.ID)) != nil) })
	stack.Contains(t, cell.CLI(t, "host", "list").Stderr, old.ID+" is drained (down)")
	stack.Contains(t, cell.CLI(t, "host", "get", old.ID).Stdout, "drained (down)", "2 killed")
	stack.Contains(t, cell.CLI(t, "host", "uncordon", old.ID).Stdout, "is in service (down)")
	stack.Refused(t, stack.ErrOf(cell.Client.Fleet.GetHost(ctx, &v1.GetHostRequest{Host: old.ID})), connect.CodeNotFound, old.ID)
	old.Agent.Start(t)
	awaitDrain(t, cell, old.ID, " remaining:0 moved:0 paused:0 killed:0 map[]")
	stack.Eventually(t, func() error { return stack.ErrOf(cell.FindHost(t, old.ID)) })
	await(t, "true", warm)
	stack.Contains(t, stack.Must(cell.Client.CreateSandbox(ctx, plain))(t).Created.HostId, old.ID)
	awaitLog(t, cell.Client, "", "host", "cordoned drain_started deadline_changed deadline_changed drained uncordoned")
}

func TestADrainMovesSandboxesThroughFailures(t *testing.T) {
	t.Parallel()
	cell, ctx := stack.StartHostless(t), t.Context()
	replica, tenant := cell.AddAPI(t), cell.NewTenant(t)
	first := addStandIn(t, cell, "first")
	var boxes []string
	for range 3 {
		boxes = append(boxes, stack.Must(tenant.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "gvisor"}))(t).ID)
	}
	plain, kept, stuck := boxes[0], boxes[1], boxes[2]
	where := func(id string) string {
		info := stack.Must(cell.ClientFor(t, tenant.Key).Sandbox(id).Info(ctx))(t)
		return strings.TrimSpace(info.State + " " + info.HostId)
	}
	drain := func(h *standIn) {
		stack.Must(cell.Client.Fleet.DrainHost(ctx, &v1.DrainHostRequest{Host: h.id, KillAfter: durationpb.New(0)}))(t)
	}

	// With no other host they stay paused, and the deadline spares one whose pause fails.
	first.locked(func() { first.unsavable = stuck })
	drain(first)
	await(t, "true", func() string {
		host := awaitDrain(t, cell, first.id, "draining remaining:1 moved:0 paused:2 killed:0 map[movable:1 paused:2]")
		return fmt.Sprint(slices.ContainsFunc(host.Residents, func(r *v1.Resident) bool {
			return r.SandboxId == stuck && strings.Contains(r.Failure, "the disk is full")
		}))
	})
	first.locked(func() { first.unsavable = "" })
	drained := awaitDrain(t, cell, first.id, "drained remaining:0 moved:0 paused:3 killed:0 map[paused:3]")
	stack.Contains(t, drained.Residents[0].Failure, "no host takes this sandbox now")
	// A call tries to wake one.
	stack.Refused(t, stack.ErrOf(tenant.Sandboxes.ExtendSandbox(ctx, &v1.ExtendSandboxRequest{Id: plain, Ttl: durationpb.New(time.Hour)})), connect.CodeFailedPrecondition, "was not resumed", "no host takes")

	// They go on by themselves once a host takes them, but for one that its owner has paused.
	stack.Must(tenant.Sandbox(kept).Pause(ctx))(t)
	stack.Must(cell.Client.Fleet.UncordonHost(ctx, &v1.UncordonHostRequest{Host: first.id}))(t)
	await(t, "running first, running first", func() string { return where(plain) + ", " + where(stuck) })

	// Every replica dies while both are on their way.
	second, stalled := addStandIn(t, cell, "second"), make(chan struct{}, 2)
	second.locked(func() { second.stalled = stalled })
	drain(first)
	await(t, "2", func() string { return fmt.Sprint(len(stalled)) })
	replica.Kill(t)
	cell.Services["api"].Kill(t)
	second.locked(func() { second.stalled = nil })
	database := stack.Must(pgx.Connect(ctx, cell.Database(t, "api")))(t)
	defer database.Close(ctx)
	// Their leases would lapse in 15 seconds. The first retry comes when the turns have been settled.
	stack.Must(database.Exec(ctx, "UPDATE sandboxes SET turn_until = now()"))(t)
	cell.StartAPI(t)
	await(t, "false", func() string { return fmt.Sprint(strings.Contains(where(plain)+where(stuck), "resuming")) })
	stack.Must(database.Exec(ctx, "UPDATE departures SET retry_at = now()"))(t)

	awaitDrain(t, cell, first.id, "drained remaining:0 moved:2 paused:0 killed:0 map[]")
	await(t, "running second, running second, paused", func() string { return where(plain) + ", " + where(stuck) + ", " + where(kept) })
	awaitLog(t, cell.ClientFor(t, tenant.Key), kept, "sandbox", "created paused paused")
	awaitLog(t, cell.Client, "", "host", "cordoned drain_started drained uncordoned cordoned drain_started drained")

	// A move overtakes one command, and cuts off the answer to another that has started. Each runs once.
	stack.Must(cell.Client.Fleet.UncordonHost(ctx, &v1.UncordonHostRequest{Host: first.id}))(t)
	lingering, client := make(chan struct{}, 2), cell.ClientFor(t, tenant.Key)
	second.locked(func() { second.lingering = lingering })
	var runs errgroup.Group
	memories := make([]string, 2)
	for i, request := range []*v1.CreateRunRequest{{SandboxId: plain, Command: []string{"late"}}, {SandboxId: stuck, Command: []string{"early"}}} {
		runs.Go(func() error {
			run, err := client.Runs.CreateRun(ctx, request)
			memories[i] = fmt.Sprintf("born on first as %s, ran %s", request.SandboxId, run.GetId())
			return err
		})
	}
	await(t, "2", func() string { return fmt.Sprint(len(lingering)) })
	drain(second)
	stack.Check(t, runs.Wait())
	if got := []string{first.recall(plain), first.recall(stuck)}; !slices.Equal(got, memories) {
		t.Errorf("the sandboxes remember %q, want %q", got, memories)
	}
	awaitLog(t, client, plain, "run", "started refused started finished")
	awaitLog(t, client, stuck, "run", "started finished")
}

// startDirectly asks a host for a sandbox, as would an API whose scheduler is out of date.
func startDirectly(t *testing.T, host *stack.Host) error {
	client := rpc.Client(host.Agent.Address, nil)
	defer client.CloseIdleConnections()
	spec := &hostv1.SandboxSpec{Id: ids.Sandbox.New(), Tenant: "default", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Minute)}
	return stack.ErrOf(hostv1connect.NewHostServiceClient(client, rpc.BaseURL, rpc.Options()).StartSandbox(t.Context(), &hostv1.StartSandboxRequest{Sandbox: spec}))
}
