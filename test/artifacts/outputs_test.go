package artifacts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestOutputsAreStagedBeforeTheResult(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	run := stack.Must(admin.Run(ctx, process, bash(`printf total=42 >report.txt; mkdir -p a/b empty; : >'a/b/ü 1'
		head -c 3000000 /dev/zero >.private; chmod 600 .private; chmod 700 .; exit 3`)))(t)
	artifacts := run.Artifacts
	admin.holds(t, artifacts, map[string]string{"report.txt": "total=42", "a/b/ü 1": "", ".private": strings.Repeat("\x00", 3e6)})
	stack.Equal(t, "the result", fmt.Sprint(run.ExitCode, run.Message), "3")
	if a := artifacts[0]; a.State != "staged" || a.Source != "outputs" || a.TaskId != run.TaskId || a.SandboxId != run.SandboxId ||
		a.ExpiresAt.AsTime().Sub(a.CreatedAt.AsTime()).Round(time.Hour) != 7*24*time.Hour {
		t.Errorf("%v staged %v", run, a)
	}
	stack.Equal(t, "published objects", len(admin.objects("published")), 0)

	asRoot := bash("umask 077; printf root >owned")
	asRoot.User = "root"
	admin.holds(t, stack.Must(admin.Run(ctx, process, asRoot))(t).Artifacts, map[string]string{"owned": "root"})

	slow := bash("printf half >partial; sleep 600")
	slow.Timeout = 2 * time.Second
	run = stack.Must(admin.Run(ctx, process, slow))(t)
	stack.Equal(t, "the ending", run.Ending, "timeout")
	admin.holds(t, admin.ofRun(t, run.Id), map[string]string{"partial": "half"})
}

func TestFileRulesAndOutputs(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	for policy, want := range map[string]map[string]string{
		"files: {deny: [/outputs]}":                                  {},
		"files: {read: [/usr, /etc, /workspace], write: [/outputs]}": {"a": "1"},
		"syscalls: {profile: tool}":                                  {"a": "1"},
	} {
		run := stack.Must(admin.Run(t.Context(), glovebox.SandboxOptions{Isolation: "process", Policy: policy}, bash("printf 1 >/outputs/a")))(t)
		stack.Equal(t, "the message under "+policy, run.Message, "")
		admin.holds(t, admin.ofRun(t, run.Id), want)
	}
}

func TestWhatIsNotStagedIsNamed(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	run := stack.Must(admin.Run(ctx, process, bash(`printf ok >good; ln -s /etc/passwd link; ln -s /etc folderlink; mkfifo pipe
		truncate -s 1T giant; truncate -s 3M m1 m2 m3; : >$'new\nline'; : >$'\xff'; : >$'\e[2J'; : >locked; chmod 0 locked
		deep=$(printf 'd/%.0s' {1..500}); mkdir -p $deep; : >$deep/bottom`)))(t)
	zeros := strings.Repeat("\x00", 3<<20)
	admin.holds(t, admin.ofRun(t, run.Id), map[string]string{"good": "ok", "m1": zeros, "m2": zeros})
	stack.Contains(t, run.Message, `"folderlink", "link", "pipe" (not a regular file)`, `"giant" (an artifact may have 4 MiB)`,
		`"m3" (only 8 MiB`, `"\x1b[2J", "new\nline", "\xff" (a path must be printable`, `"locked" (the command's user cannot read it)`, "16 levels deep")

	run = stack.Must(admin.Run(ctx, process, bash("truncate -s 3M more most")))(t)
	admin.holds(t, admin.ofRun(t, run.Id), map[string]string{"more": zeros})
	stack.Contains(t, run.Message, `"most" (the tenant may have 100000 staged artifacts of 10 MiB`)
	stack.Equal(t, "staged objects", len(admin.objects("staging")), 4)
	stack.Must(admin.Artifacts.RejectArtifact(ctx, &v1.RejectArtifactRequest{Id: admin.ofRun(t, run.Id)[0].Id}))(t)
	stack.Equal(t, "the message once there is room", stack.Must(admin.Run(ctx, process, bash("truncate -s 3M most")))(t).Message, "")
}

func TestThousandsOfFiles(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	run := stack.Must(admin.Run(t.Context(), process, bash("touch {1..5000}")))(t)
	stack.Equal(t, "artifacts", len(admin.ofRun(t, run.Id)), 256)
	stack.Contains(t, run.Message, "and 765 more (only 256 files", "the rest (only 1024 names")
}

func TestASharedSandboxStagesWhatChanged(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	sandbox := stack.Must(admin.CreateSandbox(ctx, process))(t)
	for _, step := range []struct {
		script string
		want   map[string]string
	}{
		{"true", nil},
		{"printf 1 >a; printf 1 >b", map[string]string{"a": "1", "b": "1"}},
		{"touch a; printf 1 >b", nil},
		{"printf 2 >a; touch -r b a", map[string]string{"a": "2"}},
		{"printf 1 >a; mv b c", map[string]string{"a": "1", "c": "1"}},
	} {
		admin.holds(t, stack.Must(sandbox.Exec(ctx, bash(step.script)))(t).Artifacts, step.want)
	}

	stack.Must(sandbox.Exec(ctx, bash(`rm a c; python3 -c "
import itertools, os
file = os.open('busy', os.O_WRONLY | os.O_CREAT)
for n in itertools.count():
    os.pwrite(file, b'%012d' % n, 0)" >/dev/null 2>&1 &
		until [ -s busy ]; do sleep 0.01; done`)))(t)
	stack.Eventually(t, func() error {
		run := stack.Must(sandbox.Exec(ctx, bash("true")))(t)
		if artifacts := admin.ofRun(t, run.Id); len(artifacts) > 0 || !strings.Contains(run.Message, `"busy" (it changed while it was read)`) {
			return fmt.Errorf("%v staged %v", run, artifacts) // The writer may have been off the CPU throughout.
		}
		return nil
	})
	stack.Check(t, stack.ErrOf(admin.Sandboxes.KillSandbox(ctx, &v1.KillSandboxRequest{Id: sandbox.ID})))
	admin.awaitObjects(t, "staging", len(stack.All(t, admin.ListArtifacts(ctx, glovebox.ArtifactFilter{}))))
}

func TestTheEndOfASandbox(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	killed := stack.Must(admin.CreateSandbox(ctx, process))(t)
	run := stack.Must(killed.Background(ctx, bash("printf 1 >a; sleep 600"), glovebox.BackgroundOptions{}))(t)
	stack.Eventually(t, func() error {
		return stack.ErrOf(admin.Files.StatFile(ctx, &v1.StatFileRequest{SandboxId: killed.ID, Path: "/outputs/a"}))
	})
	stack.Must(admin.Sandboxes.KillSandbox(ctx, &v1.KillSandboxRequest{Id: killed.ID}))(t)
	run = stack.Must(admin.Runs.GetRun(ctx, &v1.GetRunRequest{Id: run.Id}))(t)
	stack.Equal(t, "the ending", run.Ending, "killed")
	stack.Contains(t, run.Message, "not staged from /outputs: the rest (the sandbox ended first)")

	brief := glovebox.SandboxOptions{Isolation: "process", TTL: 3 * time.Second}
	busy, idle := stack.Must(admin.CreateSandbox(ctx, brief))(t), stack.Must(admin.CreateSandbox(ctx, brief))(t)
	run = stack.Must(busy.Background(ctx, bash("printf cut >short; sleep 600"), glovebox.BackgroundOptions{}))(t)
	stack.Must(idle.Exec(ctx, bash("(sleep 0.5; printf left >over; ln -s over link) >/dev/null 2>&1 &")))(t)
	for _, sandbox := range []*glovebox.Sandbox{busy, idle} {
		stack.Eventually(t, func() error {
			if info := stack.Must(admin.Sandboxes.GetSandbox(ctx, &v1.GetSandboxRequest{Id: sandbox.ID}))(t); info.Ending != "expired" {
				return fmt.Errorf("%v has not expired", info)
			}
			return nil
		})
	}
	admin.holds(t, admin.ofRun(t, run.Id), map[string]string{"short": "cut"})
	admin.holds(t, stack.All(t, admin.ListArtifacts(ctx, glovebox.ArtifactFilter{})), map[string]string{"short": "cut", "over": "left"})
	stack.Contains(t, admin.awaitEvent(t, "artifact.skipped").Details["message"], "1 file (not a regular file)")
	stack.Refused(t, stack.ErrOf(idle.Exec(ctx, bash("true"))), connect.CodeFailedPrecondition, "ended")
}
