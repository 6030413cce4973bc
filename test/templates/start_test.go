package templates

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAStartCommand(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	start := &glovebox.StartCommand{Command: sh("sleep 0.2; echo $$ >/tmp/pid; exec sleep 600").Args, Ready: sh("test -s /tmp/pid").Args}
	check(t, stack.ErrOf(n.ImportTemplate(t.Context(), "app", images.Local(images.Shell(t)), start)))
	var warm []bool
	stack.Eventually(t, func() error {
		run, err := n.Run(t.Context(), on("app"), sh("cat /proc/$(cat /tmp/pid)/comm"))
		check(t, err)
		stack.Equal(t, "what runs", run.Stdout, "sleep\n")
		if warm = append(warm, run.Warm); !slices.Contains(warm, true) {
			return fmt.Errorf("%d runs were cold", len(warm))
		}
		return nil
	})

	start = &glovebox.StartCommand{Command: sh("echo still loading; sleep 600").Args, Ready: sh("echo not yet; exit 1").Args, ReadyTimeout: durationpb.New(time.Second)}
	check(t, stack.ErrOf(n.ImportTemplate(t.Context(), "slow", images.Local(images.Shell(t)), start)))
	stack.Refused(t, stack.ErrOf(n.Run(t.Context(), on("slow"), sh("true"))), connect.CodeFailedPrecondition, "did not pass within 1s", "not yet", "still loading")
	n.noSandboxes(t)
}

func TestStartCommandsAndTheirHost(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, "--pool-min=1")
	t.Run("one outlives its host agent", func(t *testing.T) { outlivesItsHostAgent(t, s) })
	t.Run("slow ones hold up nothing", func(t *testing.T) { holdUpNothing(t, s) })
}

// holdUpNothing has more start commands wait than a host has cold starts and refills at once.
func holdUpNothing(t *testing.T, s *stack.Stack) {
	never := &glovebox.StartCommand{Command: sh("sleep 600; : never-ready").Args, Ready: sh("sleep 600").Args, ReadyTimeout: durationpb.New(5 * time.Minute)}
	check(t, stack.ErrOf(s.Client.ImportTemplate(t.Context(), "slow", images.Local(images.Shell(t)), never)))
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	many := 2*max(runtime.NumCPU(), 2) + 1
	for range many {
		asking.Go(func() { _, _ = s.Client.CreateSandbox(ctx, on("slow")) })
	}
	stack.Eventually(t, func() error {
		traces := strings.Join(stack.Traces(s.HostID, s.Data), "\n")
		if waiting := strings.Count(traces, "never-ready"); waiting <= many {
			return fmt.Errorf("%d start commands run", waiting)
		}
		return nil
	})
	bounded, cancel := context.WithTimeout(ctx, stack.Patience)
	defer cancel()
	check(t, stack.ErrOf(s.Client.Run(bounded, glovebox.SandboxOptions{Isolation: "process", MemoryMiB: 100}, sh("true"))))

	// Nor do they hold up a kill, or a stop.
	starting := slices.DeleteFunc(stack.All(t, s.Client.ListSandboxes(bounded, glovebox.SandboxFilter{})), func(sandbox *glovebox.SandboxInfo) bool { return sandbox.Template != "slow" })
	check(t, stack.ErrOf(s.Client.Sandbox(starting[0].Id).Kill(bounded)))
	hangUp()
	s.Stop(t)
}

func outlivesItsHostAgent(t *testing.T, s *stack.Stack) {
	check(t, stack.ErrOf(s.Client.ImportTemplate(t.Context(), "app", glovebox.Image{
		Layers: []glovebox.Archive{images.Shell(t).Open}, Config: &gloveboxv1.Image{Workdir: "/bin", Cmd: sh("echo $$ >/tmp/pid; exec sleep 600").Args},
	}, &glovebox.StartCommand{ImageCommand: true, Ready: sh("test -s /tmp/pid").Args})))
	sandbox, err := s.Client.CreateSandbox(t.Context(), on("app"))
	check(t, err)
	s.Kill(t, "hostagent")
	run, err := sandbox.Exec(t.Context(), sh("echo $PWD; cat /proc/$(cat /tmp/pid)/comm"))
	check(t, err)
	stack.Equal(t, "what runs", run.Stdout, "/bin\nsleep\n")
}

func TestASnapshotKeepsItsTemplateAndStartsItAgain(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	start := &glovebox.StartCommand{Command: sh("echo started >>/workspace/log; echo $$ >/tmp/pid; exec sleep 600").Args, Ready: sh(`test "$(cat /proc/$(cat /tmp/pid)/comm)" = sleep`).Args}
	made, err := n.ImportTemplate(t.Context(), "app", images.Local(images.Shell(t)), start)
	check(t, err)
	sandbox, err := n.CreateSandbox(t.Context(), on("app"))
	check(t, err)
	snapshot, err := sandbox.Snapshot(t.Context(), glovebox.SnapshotOptions{})
	check(t, err)
	check(t, stack.ErrOf(sandbox.Kill(t.Context())))
	check(t, n.DeleteTemplate(t.Context(), "app"))
	check(t, stack.ErrOf(n.GetTemplate(t.Context(), made.Digest)))
	sandbox, err = n.CreateSandbox(t.Context(), glovebox.SandboxOptions{SnapshotID: snapshot.Id})
	check(t, err)
	run, err := sandbox.Exec(t.Context(), sh("cat /workspace/log"))
	check(t, err)
	stack.Equal(t, "the starts", run.Stdout, "started\nstarted\n")
}
