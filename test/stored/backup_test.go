package stored

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/spool"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// load makes runs, risky writes, promotions and saves of a volume, and notes what was acknowledged.
type load struct {
	stop func()
	// buyer makes the writes, and holds the volume `busy`.
	buyer *glovebox.Sandbox

	mu   sync.Mutex
	done acknowledged
}

type acknowledged struct {
	runs, orders, promoted []string
	saves                  int
}

func startLoad(t *testing.T, admin *glovebox.Client) *load {
	ctx := t.Context()
	stack.Must(admin.CreateVolume(ctx, "busy", 16))(t)
	l := &load{buyer: stack.Must(admin.CreateSandbox(ctx, glovebox.SandboxOptions{
		Isolation: "process", Policy: shopPolicy + "limits: {writes: 1000}", TTL: time.Hour, Volumes: []*glovebox.VolumeMount{{Name: "busy"}},
	}))(t)}
	stopped, stop := context.WithCancel(ctx)
	var workers sync.WaitGroup
	l.stop = func() {
		stop()
		workers.Wait()
	}
	t.Cleanup(l.stop)
	repeat := func(step func(round int) (note func(), err error)) {
		workers.Go(func() {
			// The bound is below the limits on writes.
			for round := 1; stopped.Err() == nil && round < 400; round++ {
				note, err := step(round)
				if err != nil {
					t.Error(err)
					return
				}
				l.mu.Lock()
				note()
				l.mu.Unlock()
			}
		})
	}
	repeat(func(int) (func(), error) {
		run, err := succeeded(admin.Run(ctx, process, sh("head -c 20000 /dev/urandom >/outputs/noise")))
		if err != nil {
			return nil, err
		}
		staged, err := admin.Artifacts.ListArtifacts(ctx, &v1.ListArtifactsRequest{RunId: run.Id})
		if err != nil {
			return nil, err
		}
		promoted, err := admin.Artifacts.PromoteArtifact(ctx, &v1.PromoteArtifactRequest{Id: staged.Items[0].Id})
		return func() {
			l.done.runs, l.done.promoted = append(l.done.runs, run.Id), append(l.done.promoted, promoted.Id)
		}, err
	})
	repeat(func(int) (func(), error) {
		order := rand.Text()
		run, err := succeeded(l.buyer.Exec(ctx, sh(post("/orders", order))))
		return func() { l.done.runs, l.done.orders = append(l.done.runs, run.Id), append(l.done.orders, order) }, err
	})
	repeat(func(round int) (func(), error) {
		_, err := succeeded(l.buyer.Exec(ctx, sh(fmt.Sprint("echo ", round, " >/volumes/busy/round"))))
		return func() { l.done.saves = round }, errors.Join(err, stack.ErrOf(admin.SaveVolume(ctx, "busy")))
	})
	return l
}

// soFar waits for some of each kind.
func (l *load) soFar(t *testing.T) (done acknowledged) {
	stack.Eventually(t, func() error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if done = l.done; min(len(done.orders), len(done.promoted), done.saves) < stack.Rounds(2, 20) {
			return fmt.Errorf("the load has done only %+v", done)
		}
		return nil
	})
	return done
}

func awaitPending(t *testing.T, admin *glovebox.Client, sandboxID string) (id string) {
	t.Helper()
	stack.Eventually(t, func() error {
		found := stack.All(t, admin.ListApprovals(t.Context(), glovebox.ApprovalFilter{State: "pending", SandboxID: sandboxID}))
		if len(found) == 0 {
			return errors.New("no approval is pending")
		}
		id = found[0].Id
		return nil
	})
	return id
}

// waitingRun makes a run that waits for an approval.
func waitingRun(t *testing.T, admin *glovebox.Client, script string) *v1.Run {
	t.Helper()
	run := stack.Must(admin.Runs.CreateRun(t.Context(), &v1.CreateRunRequest{Isolation: "process", Command: sh(script).Args, Policy: shopPolicy + "risk: [billing]"}))(t)
	stack.Equal(t, "the run's state", run.State, "waiting")
	return run
}

// unspentGrant has a write approved after its program has gone.
func unspentGrant(t *testing.T, admin *glovebox.Client, body string) string {
	t.Helper()
	ctx := t.Context()
	box := stack.Must(admin.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process", Policy: shopPolicy}))(t)
	stack.Must(box.Background(ctx, sh(post("/refunds", body)), glovebox.BackgroundOptions{}))(t)
	id := awaitPending(t, admin, box.ID)
	stack.Must(box.Kill(ctx))(t)
	stack.Must(admin.Approvals.Approve(ctx, &v1.ApproveRequest{Id: id}))(t)
	return id
}

func TestABackupTakenUnderLoadRestores(t *testing.T) {
	t.Parallel()
	for _, ledgerBehind := range []bool{true, false}[:stack.Rounds(1, 2)] {
		t.Run(fmt.Sprint("ledger behind: ", ledgerBehind), func(t *testing.T) { backUpAndRestore(t, ledgerBehind) })
	}
}

// backUpAndRestore starts the restored instance beside the original.
func backUpAndRestore(t *testing.T, ledgerBehind bool) {
	ctx, at, folder := t.Context(), newShop(t, "acme"), t.TempDir()
	original := stack.Start(t, at.flags...)
	n := plant(t, original, "acme")
	admin, large := original.ClientFor(t, n.AdminKey), []byte(strings.Repeat("\\\n\t\x00", 600_000))
	for range 2 { // Their table then takes more than one piece.
		stack.Must(admin.CreateInput(ctx, "large", large, glovebox.InputOptions{}))(t)
	}
	waiting, grant := waitingRun(t, admin, post("/orders", "waited")), unspentGrant(t, admin, "granted")
	checkpoint, ledger := stack.Must(admin.GetCheckpoint(ctx))(t).Note, original.PID(t, "ledger")

	busy := startLoad(t, admin)
	sleeper := stack.Must(busy.buyer.Background(ctx, sh("sleep 3600"), glovebox.BackgroundOptions{}))(t)
	resume := func() { _ = syscall.Kill(ledger, syscall.SIGCONT) }
	defer resume()
	if ledgerBehind { // A ledger that takes nothing leaves events in the outboxes and in the host's spool.
		check(t, syscall.Kill(ledger, syscall.SIGSTOP))
	}
	late := stack.Must(succeeded(admin.Run(ctx, glovebox.SandboxOptions{Isolation: "process", Policy: shopPolicy}, sh(post("/orders", "late")))))(t)
	if ledgerBehind {
		awaitSpooled(t, original, late.SandboxId)
	} else {
		awaitEntry(t, admin, glovebox.EntryFilter{TaskID: late.TaskId, Type: "usage.metered"})
	}
	before, file := busy.soFar(t), filepath.Join(folder, "backup")
	report(t, original, "backup", file)
	resume()
	busy.stop()
	stack.Equal(t, "the file's mode", stack.Must(os.Stat(file))(t).Mode(), 0o600)
	stack.Equal(t, "the files beside it", len(stack.Must(os.ReadDir(folder))(t)), 1)
	// The backup will never know of this.
	stack.Must(admin.Approvals.Approve(ctx, &v1.ApproveRequest{Id: waiting.ApprovalId}))(t)
	stack.Must(succeeded(stack.Must(admin.Attach(ctx, waiting.Id, glovebox.AttachOptions{}))(t).Wait()))(t)

	s := restore(t, file, at.flags...)
	check(t, s.Launch())
	restored, api := s.ClientFor(t, n.AdminKey), database(t, s, "api")

	stack.Equal(t, "the live sandbox", stack.Must(restored.Sandbox(busy.buyer.ID).Info(ctx))(t).Ending, "lost")
	stack.Equal(t, "its run", stack.Must(restored.Runs.GetRun(ctx, &v1.GetRunRequest{Id: sleeper.Id}))(t).Ending, "lost")
	stack.Equal(t, "tenants that hold quota", count(t, api, "tenants WHERE live_sandboxes > 0"), 0)
	stack.Equal(t, "the run that waited", stack.Must(restored.Runs.GetRun(ctx, &v1.GetRunRequest{Id: waiting.Id}))(t).State, "denied")
	for _, id := range []string{grant, waiting.ApprovalId} {
		stack.Equal(t, "an open approval", stack.Must(restored.GetApproval(ctx, id))(t).State, "void")
	}
	stack.Equal(t, "open approvals", count(t, database(t, s, "gate"), "approvals WHERE open"), 0)

	awaitLedger(t, s)
	for _, kind := range []string{"run.finished", "write.answered", "usage.metered"} {
		awaitEntry(t, restored, glovebox.EntryFilter{TaskID: late.TaskId, Type: kind})
		awaitEntry(t, admin, glovebox.EntryFilter{TaskID: late.TaskId, Type: kind})
	}
	stack.Equal(t, "the last run's usage", n.cpuOf(t, restored, late.TaskId), n.cpuOf(t, admin, late.TaskId))
	stack.Equal(t, "events that were set aside", count(t, database(t, s, "ledger"), "set_aside"), 0)
	verifiedLog(t, restored, "", n.AuditKey, checkpoint)
	checkLog(t, restored, before)
	for _, artifact := range stack.All(t, restored.ListArtifacts(ctx, glovebox.ArtifactFilter{})) {
		stack.Must(restored.ReadArtifact(ctx, artifact.Id, io.Discard))(t) // It checks the hash.
	}
	stack.Equal(t, "the large inputs", count(t, api, "inputs WHERE content = $1", large), 2)
	stack.Equal(t, "a run's output", stack.Must(stack.Must(restored.Attach(ctx, n.Run, glovebox.AttachOptions{}))(t).Wait())(t).Stdout, n.Marker)

	// A write that the backup knows of is answered from its record.
	again := glovebox.SandboxOptions{Isolation: "process", TaskID: busy.buyer.Created.TaskId, Volumes: []*glovebox.VolumeMount{{Name: "busy"}}}
	stack.Contains(t, stack.Must(restored.GetVolume(ctx, "busy"))(t).Message, "restored from a backup")
	script := fmt.Sprint("test $(cat /volumes/busy/round) -ge ", before.saves, "; ", post("/orders", before.orders[0]))
	stack.Equal(t, "the repeat's reply", stack.Must(succeeded(restored.Run(ctx, again, sh(script))))(t).Stdout, before.orders[0])
	n.verify(t, s, at)
	for _, order := range append(slices.Clone(busy.done.orders), "waited") {
		stack.Equal(t, "arrivals of a write", len(at.got(order)), 1)
	}
	stack.Equal(t, "arrivals of the write that was granted", len(at.got("granted")), 0)
	// The rows named the original's host, whose socket the restored API may open.
	stack.Must(succeeded(busy.buyer.Exec(ctx, sh("true"))))(t)
}

func awaitSpooled(t *testing.T, s *stack.Stack, sandboxID string) {
	stack.Eventually(t, func() error {
		for _, path := range stack.Must(filepath.Glob(s.DataPath("host/spool/*")))(t) {
			file, _ := os.ReadFile(path) // An empty one is removed.
			for _, event := range spool.Events(file) {
				if strings.Contains(string(event), sandboxID) && strings.Contains(string(event), "usage.metered") {
					return nil
				}
			}
		}
		return errors.New("the spool lacks the sandbox's last reading")
	})
}

// awaitLedger returns once no event is on its way.
func awaitLedger(t *testing.T, s *stack.Stack) {
	for _, name := range []string{"api", "gate"} {
		awaitNone(t, database(t, s, name), "(TABLE outbox UNION ALL TABLE unconfirmed) events")
	}
	awaitNone(t, database(t, s, "ledger"), "waiting")
}

// checkLog fails the test unless the log has all that was acknowledged, and each sandbox's start and end once.
func checkLog(t *testing.T, client *glovebox.Client, done acknowledged) {
	t.Helper()
	logged := map[string]int{}
	for _, entry := range stack.All(t, client.ListEntries(t.Context(), glovebox.EntryFilter{})) {
		for _, id := range []string{entry.RunId, entry.SandboxId, entry.Details["artifact"]} {
			if id != "" {
				logged[entry.Type+" "+id]++
			}
		}
		logged[entry.Type]++
	}
	for _, id := range done.runs {
		stack.Equal(t, "the end of "+id, logged["run.finished "+id], 1)
	}
	for _, id := range done.promoted {
		stack.Equal(t, "the promotion of "+id, logged["artifact.promoted "+id], 1)
	}
	if logged["write.answered"]+logged["write.unknown"] <= len(done.orders) || logged["volume.saved"] <= done.saves {
		t.Errorf("the log has %d writes and %d saves, after %+v", logged["write.answered"], logged["volume.saved"], done)
	}
	sandboxes := stack.All(t, client.ListSandboxes(t.Context(), glovebox.SandboxFilter{State: "ended"}))
	for _, sandbox := range sandboxes {
		stack.Equal(t, "the start and end of "+sandbox.Id, [2]int{logged["sandbox.created "+sandbox.Id], logged["sandbox.ended "+sandbox.Id]}, [2]int{1, 1})
	}
	stack.Equal(t, "sandboxes in the log", logged["sandbox.created"], len(sandboxes))
}

func TestABackupNamesABucketThatHasMoved(t *testing.T) {
	t.Parallel()
	s, file := stack.Start(t, "--pool-min=-1"), filepath.Join(t.TempDir(), "backup")
	for _, c := range []struct{ place, leftOut string }{{stack.PublicDir(t) + "/staging", "[staging]"}, {s.DataPath("artifacts/staging"), "<nil>"}} {
		s.Flags = []string{"--pool-min=-1", "--staging", c.place}
		s.Restart(t)
		var taken map[string]any
		check(t, json.Unmarshal([]byte(s.CLI(t, "backup", file, "--json").Stdout), &taken))
		stack.Equal(t, "what is left out with "+c.place, fmt.Sprint(taken["leftOut"]), c.leftOut)
	}
}
