package cells

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
	"github.com/glovebox-dev/glovebox/internal/channel"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// The keeper treats both languages alike, and Node starts sooner.
const forever = "console.log('begun'); await new Promise(() => {})"

func newNode(t *testing.T) kernel { return newKernel(t, "javascript", glovebox.SandboxOptions{}) }

func TestCellsShareOneKernelAndTakeTurns(t *testing.T) {
	t.Parallel()
	k := newNode(t)
	var racing sync.WaitGroup
	for range 4 {
		racing.Go(func() {
			if _, err := k.box.RunCell(t.Context(), "globalThis.n = (globalThis.n ?? 0) + 1", options{Language: k.language}); err != nil {
				t.Error(err)
			}
		})
	}
	racing.Wait()
	k.gives("const order = []; n", "4")

	first := k.busy(forever)
	var queued []*going
	for i := range 5 {
		queued = append(queued, k.start(fmt.Sprintf("order.push(%d)", i)))
	}
	stack.Equal(t, "a cell that never ran", k.interrupt(queued[2]).Number, 0)
	stack.Equal(t, "one that waited too long", k.ended("timeout", k.with("order.push('late')", options{Timeout: 100 * time.Millisecond})).Number, 0)
	k.interrupt(first)
	k.gives("order", "[0,1,3,4]")
	stack.Check(t, k.client.InterruptCell(t.Context(), first.id))
}

func TestATimeoutInterruptsAndThenKills(t *testing.T) {
	k := newKernel(t, "python", glovebox.SandboxOptions{})
	k.ok("import signal, time; x = 1")
	stack.Contains(t, k.overdue("time.sleep(600)").Error.Message, "timeout of 300ms")
	k.gives("x", "1")

	deaf := k.busy("signal.signal(signal.SIGINT, signal.SIG_IGN); print('begun'); time.sleep(600)")
	behind := k.start("x")
	// To the kernel, a kill is what a timeout is.
	stack.Check(t, k.client.Signal(t.Context(), deaf.id, "KILL"))
	stack.Equal(t, "a killed cell's number", k.ended("lost", deaf.wait()).Number, 0)
	t.Parallel() // Only now, so that the keeper's 5 seconds pass while other tests run.
	stack.Contains(t, k.ended("lost", behind.wait()).Message, "went on for 5s", "did not run")
	stack.Contains(t, k.ends("error", "x").Message, "new kernel", "went on for 5s")
}

func TestALostKernelIsToldOfAndReplaced(t *testing.T) {
	t.Parallel()
	k := newKernel(t, "javascript", glovebox.SandboxOptions{MemoryMiB: 128})
	fresh := func(why string) {
		t.Helper()
		cell := k.ok("const was = typeof x; globalThis.x = 1; was")
		stack.Equal(t, "the state", value(cell).Json+fmt.Sprint(cell.Number), `"undefined"1`)
		stack.Contains(t, cell.Message, "new kernel", why)
		stack.Equal(t, "the next cell's message", k.ok("x").Message, "")
	}
	lost := k.ends("lost", "globalThis.x = 1; console.log('last'); process.exit(3)")
	stack.Contains(t, lost.Stdout+lost.Error.Message, "last\n", "exited with code 3", "state is gone")
	fresh("exited with code 3")

	stack.Equal(t, "the limit", stack.Must(k.box.Info(t.Context()))(t).MemoryMib, 128)
	full := k.ends("lost", "const held = []; for (let i = 0; i < 40; i++) held.push(Buffer.alloc(8 << 20, 1))")
	stack.Contains(t, full.Message+fmt.Sprint(full.LimitsHit), "SIGKILL", "128 MiB", "[memory]")
	fresh("SIGKILL")

	stack.Contains(t, k.ends("lost", "process.kill(process.ppid, 'SIGKILL'); await new Promise(() => {})").Message, "keeps the sandbox's kernels")
	fresh("was killed")

	doomed := k.busy(forever)
	stack.Must(k.box.Kill(t.Context()))(t)
	k.ended("lost", doomed.wait())
}

func TestAKernelHasACommandsFileRulesAndIsNeverRoots(t *testing.T) {
	t.Parallel()
	k := newKernel(t, "javascript", glovebox.SandboxOptions{Policy: "files: {write: [/tmp]}"})
	const code = "globalThis.first ??= process.getuid(); console.log(first, process.getuid())"
	// No route starts a kernel as root, but a run can.
	asRoot := stack.Must(k.box.Exec(t.Context(), glovebox.Command{Args: []string{channel.GuestPath, cellwire.Cell, k.language, code}, User: "root"}))(t)
	stack.Contains(t, asRoot.Stdout, "0 0")
	stack.Equal(t, "the user's", k.ok(code).Stdout, "1000 1000\n")
	stack.Contains(t, k.ends("error", "require('fs').writeFileSync('/workspace/a', '')").Error.Message, "EACCES")
}

func TestKernelsHaveStatesOfTheirOwn(t *testing.T) {
	t.Parallel()
	k, ctx := newNode(t), t.Context()
	listed := func(box *glovebox.Sandbox) string { return fmt.Sprint(stack.Must(box.ListKernels(ctx))(t)) }
	stack.Equal(t, "at first", listed(k.box), "[]")
	k.ok("const x = 'default'")
	once := glovebox.WithIdempotencyKey(ctx, "once")
	made := stack.Must(k.box.CreateKernel(once, glovebox.KernelOptions{Language: "javascript", Cwd: "/tmp"}))(t)
	stack.Equal(t, "a repeat", stack.Must(k.box.CreateKernel(once, glovebox.KernelOptions{Language: "javascript", Cwd: "/tmp"}))(t).Id, made.Id)
	in := options{KernelID: made.Id}
	stack.Equal(t, "its own", value(k.with("globalThis.y = 1; [typeof x, process.cwd()]", in)).Json, `["undefined","/tmp"]`)
	both := fmt.Sprint([]*v1.Kernel{{Id: "javascript", Language: "javascript", Cwd: "/workspace"}, made})
	stack.Equal(t, "the list", listed(k.box), both)

	stack.Must(k.box.Pause(ctx))(t)
	stack.Must(k.box.Resume(ctx))(t)
	k.gives("x", `"default"`)
	fork := stack.Must(k.box.Fork(ctx, glovebox.ForkOptions{}))(t)[0]
	t.Cleanup(func() { _, _ = fork.Kill(context.Background()) })
	stack.Equal(t, "a copy's list", listed(fork), both)
	copied := kernel{t, k.client, fork, ""}.with("y", in)
	stack.Contains(t, copied.Error.GetName()+copied.Message, "ReferenceError", "copy without memory")

	running, waiting := k.busy(forever), k.start("1")
	stack.Must(k.box.RestartKernel(ctx, "javascript"))(t)
	stack.Contains(t, k.ended("lost", running.wait()).Message+k.ended("lost", waiting.wait()).Message, "restarted, and its state", "restarted, so this cell did not run")
	after := k.ends("error", "x")
	stack.Equal(t, "after a restart", fmt.Sprint(after.Number, after.Message), "1")
	stack.Equal(t, "the other", value(k.with("y", in)).Json, "1")

	stack.Check(t, k.box.DeleteKernel(ctx, made.Id))
	stack.Refused(t, stack.ErrOf(k.box.RunCell(ctx, "1", in)), connect.CodeNotFound, made.Id)
	stack.Refused(t, stack.ErrOf(k.box.RestartKernel(ctx, made.Id)), connect.CodeNotFound, made.Id)
	stack.Refused(t, k.box.DeleteKernel(ctx, "a b"), connect.CodeNotFound)
	stack.Refused(t, stack.ErrOf(k.box.CreateKernel(ctx, glovebox.KernelOptions{Cwd: "/nowhere"})), connect.CodeFailedPrecondition, "/nowhere")
	stack.Eventually(t, func() error {
		if count := k.sh("pgrep -c -x node"); count != "1" {
			return errors.New(count + " kernels are left")
		}
		return nil
	})
}

func TestWhatIsMissingOrTooLargeIsNamed(t *testing.T) {
	t.Parallel()
	k, ctx := newNode(t), t.Context()
	refused := func(code string, o options, want connect.Code, phrases ...string) {
		t.Helper()
		stack.Refused(t, stack.ErrOf(k.box.RunCell(ctx, code, o)), want, phrases...)
	}
	bare := map[string]string{"PATH": "/nowhere"}
	refused("1", options{Env: bare}, connect.CodeFailedPrecondition, "no python3", "ipykernel")
	refused("1", options{Language: "javascript", Env: bare}, connect.CodeFailedPrecondition, "no node", "Node.js")
	k.sh(`mkdir lacking; echo 'raise ModuleNotFoundError("No module named ipykernel")' >lacking/ipykernel.py`)
	refused("1", options{Env: map[string]string{"PYTHONPATH": "/workspace/lacking"}}, connect.CodeFailedPrecondition, "pip install ipykernel")
	refused("1", options{Language: "cobol"}, connect.CodeInvalidArgument, "language")
	refused("1", options{Language: "python", KernelID: "python"}, connect.CodeInvalidArgument, "kernel_id")
	refused("\x00", options{}, connect.CodeInvalidArgument, "code", "NUL")
	refused(strings.Repeat(" ", 1_000_001), options{}, connect.CodeInvalidArgument, "code", "1000000")

	large := k.ok("'" + strings.Repeat("€", 333_000) + "'.length")
	stack.Equal(t, "large code, after those failures", value(large).Json+large.Message, "333000")
}

func TestTheNumberOfKernelsIsLimited(t *testing.T) {
	t.Parallel()
	k := newNode(t)
	// A copy's list of kernels starts no process.
	k.sh(`jq -n '[range(32) | {id: "krn_\(. + 10)000000000000000000000000", language: "python", cwd: "/"}]' >/tmp/.glovebox-kernels-1000`)
	node := glovebox.KernelOptions{Language: k.language}
	stack.Refused(t, stack.ErrOf(k.box.CreateKernel(t.Context(), node)), connect.CodeResourceExhausted, "32 kernels")
	stack.Check(t, k.box.DeleteKernel(t.Context(), stack.Must(k.box.ListKernels(t.Context()))(t)[0].Id))
	stack.Must(k.box.CreateKernel(t.Context(), node))(t)
}
