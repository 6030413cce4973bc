// Package ledger tests the audit log and metering of a real instance while its services are killed.
package ledger

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/audit"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var check = stack.Check

// tally counts the acts that were acknowledged, as the log should have them.
type tally struct {
	mu   sync.Mutex
	acts map[string]int
}

func (c *tally) add(act string, count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.acts[act] += count
}

// actOf names an entry as the test's load does.
func actOf(e *v1.Entry) (act string, count int) {
	switch e.Type {
	case "run.started", "run.finished":
		return e.Type + " " + e.RunId, 1
	case "key.created", "key.revoked":
		return e.Type + " " + e.Details["key"], 1
	case "approval.requested", "approval.approved", "grant.spent":
		return e.Type + " " + e.Details["approval"], 1
	case "artifact.staged", "artifact.promoted":
		return e.Type + " " + e.Details["artifact"], 1
	case "file.written":
		return e.Type + " " + e.Details["path"], 1
	case "egress.denied":
		count, _ = strconv.Atoi(cmp.Or(e.Details["count"], "1"))
		return e.Type + " " + e.SandboxId, count
	}
	return e.Type + " " + e.SandboxId, 1
}

// promote takes a staged artifact through the gate, as far as it gets.
func promote(ctx context.Context, done *tally, asker, approver *glovebox.Client, artifactID string) {
	done.add("artifact.staged "+artifactID, 1)
	request := &v1.PromoteArtifactRequest{Id: artifactID}
	asked, err := asker.Artifacts.PromoteArtifact(ctx, request)
	if err != nil {
		return
	}
	done.add("approval.requested "+asked.ApprovalId, 1)
	if _, err := approver.Approvals.Approve(ctx, &v1.ApproveRequest{Id: asked.ApprovalId}); err != nil {
		return
	}
	done.add("approval.approved "+asked.ApprovalId, 1)
	if promoted, err := asker.Artifacts.PromoteArtifact(ctx, request); err == nil && promoted.State == "promoted" {
		done.add("grant.spent "+asked.ApprovalId, 1)
		done.add("artifact.promoted "+artifactID, 1)
	}
}

const (
	burners     = 2
	burnSeconds = 10
	// burn prints the CPU time that it has used, in nanoseconds.
	burn = "import os, time\nwhile time.process_time() < %d: sum(range(10000))\nprint(time.process_time_ns(), flush=True)\nos._exit(0)"
	// knock prints how many of its requests egress refused. The policy allows no host, so none is looked up.
	knock = `curl -s -o /dev/null -w '%{http_code}\n' 'https://closed.example/[1-3]' 'https://closed.example/' | grep -c 403`
)

func TestKillsLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	l, ctx := stack.StartLone(t), t.Context()
	tenant := l.NewTenant(t)
	done := &tally{acts: map[string]int{}}
	options := glovebox.SandboxOptions{Isolation: "process", MemoryMiB: 256, TTL: time.Hour}
	create := func() *glovebox.Sandbox {
		sandbox, err := tenant.CreateSandbox(ctx, options)
		check(t, err)
		done.add("sandbox.created "+sandbox.ID, 1)
		return sandbox
	}
	busy := create()
	earlier, err := tenant.Audit.GetCheckpoint(ctx, &v1.GetCheckpointRequest{})
	check(t, err)
	approverKey, err := l.Client.CreateKey(ctx, &v1.CreateKeyRequest{Tenant: tenant.Name, Role: "approver", Owner: "approver"})
	check(t, err)
	approver := l.ClientFor(t, approverKey.GetKey())

	var load sync.WaitGroup
	var stopping atomic.Bool
	repeat := func(act func(n int)) {
		load.Go(func() {
			for n := 0; !stopping.Load(); n++ {
				act(n)
				time.Sleep(50 * time.Millisecond)
			}
		})
	}
	ran := func(run *glovebox.Run, err error) {
		if err == nil {
			done.add("run.started "+run.Id, 1)
			done.add("run.finished "+run.Id, 1)
		}
	}
	repeat(func(int) { ran(tenant.Run(ctx, options, glovebox.Command{Args: []string{"true"}})) })
	repeat(func(int) { ran(busy.Exec(ctx, glovebox.Command{Args: []string{"true"}})) })
	repeat(func(int) {
		// Its output says what was refused, so it counts only if that came back.
		run, err := tenant.Run(ctx, options, glovebox.Command{Args: []string{"sh", "-c", knock}})
		if ran(run, err); err == nil && run.Stdout == "4\n" {
			done.add("egress.denied "+run.SandboxId, 4)
		}
		time.Sleep(200 * time.Millisecond)
	})
	repeat(func(n int) {
		path := fmt.Sprint("/workspace/", n)
		// The generated client, since a repeat of an upload is a second act.
		upload, err := tenant.Files.WriteFile(ctx)
		if err == nil {
			_ = upload.Send(&v1.WriteFileRequest{Header: &v1.UploadHeader{SandboxId: busy.ID, Path: path}, Done: true})
			if _, err = upload.CloseAndReceive(); err == nil {
				done.add("file.written "+path, 1)
			}
		}
	})
	repeat(func(int) {
		if key, err := tenant.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}); err == nil {
			done.add("key.created "+key.Id, 1)
			if _, err := tenant.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.Id}); err == nil {
				done.add("key.revoked "+key.Id, 1)
			}
		}
	})
	repeat(func(int) {
		time.Sleep(200 * time.Millisecond)
		run, err := tenant.Run(ctx, options, glovebox.Command{Args: []string{"sh", "-c", "echo > /outputs/report"}})
		if ran(run, err); err == nil && len(run.Artifacts) == 1 {
			promote(ctx, done, tenant.Client, approver, run.Artifacts[0].Id)
		}
	})
	defer load.Wait()
	defer stopping.Store(true)

	type burner struct {
		*glovebox.Sandbox
		ready time.Time
		run   *glovebox.Run
	}
	var burning []burner
	for range burners {
		b := burner{Sandbox: create(), ready: time.Now()}
		b.run, err = b.Background(ctx, glovebox.Command{Args: []string{"python3", "-S", "-c", fmt.Sprintf(burn, burnSeconds)}}, glovebox.BackgroundOptions{})
		check(t, err)
		burning = append(burning, b)
	}

	random := mathrand.New(mathrand.NewPCG(5, 2))
	for _, n := range random.Perm(stack.Rounds(9, 24)) {
		time.Sleep(time.Duration(random.IntN(900)) * time.Millisecond)
		away := time.Duration(random.IntN(900)) * time.Millisecond
		if victim := l.Services[[]string{"ledger", "hostagent", "nats"}[n%3]]; victim != nil {
			victim.Kill(t)
			time.Sleep(away)
			victim.Start(t)
		} else {
			l.KillNATS(t)
			time.Sleep(away)
			l.StartNATS(t)
		}
	}
	stopping.Store(true)
	load.Wait()

	measured := map[string]map[string]float64{}
	for _, b := range burning {
		run, err := tenant.Runs.GetRun(ctx, &v1.GetRunRequest{Id: b.run.Id, Wait: durationpb.New(2 * stack.Patience)})
		check(t, err)
		nanoseconds, err := strconv.ParseFloat(strings.TrimSpace(run.Stdout), 64)
		check(t, err)
		alive := time.Since(b.ready)
		_, err = b.Kill(ctx)
		check(t, err)
		done.add("sandbox.ended "+b.ID, 1)
		measured[b.Created.TaskId] = map[string]float64{"cpu_ms": nanoseconds / 1e6, "memory_mib_ms": 256 * alive.Seconds() * 1000}
	}

	var entries []*v1.Entry
	stack.Eventually(t, func() error {
		logged, finals := map[string]int{}, 0
		entries = stack.All(t, tenant.ListEntries(ctx, glovebox.EntryFilter{}))
		for _, e := range entries {
			act, count := actOf(e)
			if logged[act] += count; e.Type == "usage.metered" && measured[e.TaskId] != nil {
				finals++
			}
		}
		for act, count := range done.acts {
			if logged[act] != count {
				return fmt.Errorf("%s happened %d times, and is logged %d times", act, count, logged[act])
			}
		}
		if finals < burners {
			return fmt.Errorf("the log has the usage of %d sandboxes", finals)
		}
		return nil
	})
	kinds := map[string]int{}
	for act := range done.acts {
		kinds[strings.Fields(act)[0]]++
	}
	if t.Log("acknowledged:", kinds, "entries:", len(entries)); len(kinds) != 13 {
		t.Error("some kind of act never succeeded")
	}

	for taskID, meters := range measured {
		usage, err := tenant.Usage.GetUsage(ctx, &v1.GetUsageRequest{TaskId: taskID})
		check(t, err)
		for meter, want := range meters {
			item := usage.Items[slices.IndexFunc(usage.Items, func(item *v1.UsageItem) bool { return item.Meter == meter })]
			off := 100 * (float64(item.Quantity)/want - 1)
			if t.Logf("%s: metered %d, measured %.0f: %+.2f%%", meter, item.Quantity, want, off); math.Abs(off) > 1 {
				t.Errorf("%s is more than 1%% off", meter)
			}
		}
	}
	status, err := l.Client.Usage.GetLedgerStatus(ctx, &v1.GetLedgerStatusRequest{})
	if err != nil || len(status.SetAside) > 0 {
		t.Errorf("the ledger's status: %v, %v", status, err)
	}
	key, err := tenant.Audit.GetAuditKey(ctx, &v1.GetAuditKeyRequest{})
	check(t, err)
	var export bytes.Buffer
	check(t, tenant.ExportAudit(ctx, "", &export))
	_, err = audit.Verify(&export, key.Key, earlier.Note)
	check(t, err)
}
