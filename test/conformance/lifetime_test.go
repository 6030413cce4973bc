package conformance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// scatter starts five sleepers, each detached in another way, and stays as a sixth that ignores polite signals.
const scatter = `trap '' TERM INT HUP
	sleep $1 &
	setsid sleep $1 &
	( (sleep $1 &) & )
	(setsid env -i sleep $1 <&- >&- 2>&- &)
	(ulimit -m 1000; setsid sleep $1 &)
	echo warned >&2; echo ready; exec sleep $1`

// withDeadline repeats a run with more time for as long as a busy machine keeps it from getting ready.
func withDeadline(try func(time.Duration) *glovebox.Run) (*glovebox.Run, time.Duration) {
	for limit := time.Second; ; limit *= 2 {
		if run := try(limit); run.GetStdout() != "" || limit > patience/4 {
			return run, limit
		}
	}
}

func timed(c command, timeout time.Duration) command {
	c.Timeout = timeout
	return c
}

func TestTimeoutKillsAllThatTheCommandStarted(t *testing.T) {
	t.Parallel()
	b, mark, bystander := newBox(t, options{}), newMark(), newMark()
	b.want(t, sh(`sleep $1 &`, bystander), "")
	run, timeout := withDeadline(func(d time.Duration) *glovebox.Run { return b.exec(t, timed(sh(scatter, mark), d)) })
	wantRun(t, run, "timeout", 124, "ready\n")
	if left := b.sleepers(t, mark); left > 0 || run.Stderr != "warned\n" || !strings.Contains(run.Message, timeout.String()) {
		t.Errorf("left %v, with the result %v", left, run)
	}
	if b.sleepers(t, bystander) != 1 {
		t.Error("another command's child died too")
	}
}

func TestTimeoutOfARunInItsOwnSandbox(t *testing.T) {
	t.Parallel()
	mark := newMark()
	run, _ := withDeadline(func(d time.Duration) *glovebox.Run { return once(t, options{}, timed(sh(scatter, mark), d)) })
	wantRun(t, run, "timeout", 124, "ready\n")
	awaitGone(t, run.SandboxId, mark)
}

func TestKillEndsAllThatTheCommandStarted(t *testing.T) {
	t.Parallel()
	b, mark := newBox(t, options{}), newMark()
	process, _ := b.start(t, sh(scatter, mark))
	b.awaitSleepers(t, mark, 6)
	check(t, process.Signal(bounded(t), "KILL"))
	wantRun(t, wait(t, process), "killed", 137, "")
	if left := b.sleepers(t, mark); left > 0 {
		t.Errorf("left %v", left)
	}
}

func TestKillCatchesAProcessThatKeepsChangingItsID(t *testing.T) {
	t.Parallel()
	b := newLimitedBox(t, options{})
	process, _ := b.start(t, python(`
import fcntl, time
if os.fork():
    time.sleep(600)
fcntl.flock(os.open('held', os.O_CREAT), fcntl.LOCK_EX)
print('ready')
for _ in range(50000):
    if os.fork():
        os._exit(0)
    os.setsid()`))
	check(t, process.Signal(bounded(t), "KILL"))
	wantRun(t, wait(t, process), "killed", 137, "")
	b.want(t, sh(`flock -n held echo free`), "free\n")
}

func TestBackgroundChildDoesNotHoldTheCommand(t *testing.T) {
	t.Parallel()
	b, mark := newBox(t, options{}), newMark()
	// The child writes to the inherited pipe after the command has ended, and must survive that.
	b.want(t, sh(`(until [ -e go ]; do sleep 0.05; done; seq 100000 && exec sleep $1) & echo done`, mark), "done\n")
	b.want(t, sh(`touch go`), "")
	b.awaitSleepers(t, mark, 1)

	flood := b.exec(t, sh(`yes >&2 & echo done`))
	wantRun(t, flood, "exited", 0, "done\n")
	check(t, stack.ErrOf(b.Kill(bounded(t))))

	run := unary(t, sh(`setsid sleep $1 & echo done`, mark))
	wantRun(t, run, "exited", 0, "done\n")
	awaitGone(t, run.SandboxId, mark)
}

func TestKillingASandbox(t *testing.T) {
	t.Parallel()
	b, mark := newBox(t, options{}), newMark()
	process, _ := b.start(t, sh(scatter, mark))
	b.awaitSleepers(t, mark, 6)
	before := onHost(t, b.ID)
	check(t, stack.ErrOf(b.Kill(bounded(t))))
	if left := slices.DeleteFunc(slices.Clone(before), hasEnded); len(left) > 0 || len(before) == 0 {
		t.Errorf("of %v, left %v", before, left)
	}
	wantRun(t, wait(t, process), "killed", 137, "")
	wantCode(t, "exec", stack.ErrOf(b.Exec(bounded(t), sh(`true`))), connect.CodeFailedPrecondition)
	wantCode(t, "stat", stack.ErrOf(b.Stat(bounded(t), "/")), connect.CodeFailedPrecondition)
}

func TestTimeToLive(t *testing.T) {
	t.Parallel()
	var b, extended box
	mark := newMark()
	run, _ := withDeadline(func(ttl time.Duration) *glovebox.Run {
		extended = newBox(t, options{TTL: ttl})
		if _, err := extended.Extend(bounded(t), time.Hour); err != nil {
			return &glovebox.Run{Message: err.Error()}
		}
		b = newBox(t, options{TTL: ttl})
		run, err := b.Exec(bounded(t), sh(scatter, mark))
		if err != nil {
			return &glovebox.Run{Message: err.Error()}
		}
		return run
	})
	wantRun(t, run, "timeout", 124, "ready\n")
	if !strings.Contains(run.Message, "time to live") || time.Now().Before(b.Created.ExpiresAt.AsTime()) {
		t.Errorf("a sandbox due at %v ended its run with %q", b.Created.ExpiresAt.AsTime(), run.Message)
	}
	eventually(t, "the sandbox has expired", func() bool {
		info, err := b.Info(bounded(t))
		check(t, err)
		return info.Ending == "expired"
	})
	awaitGone(t, b.ID, mark)
	extended.want(t, sh(`echo alive`), "alive\n")
}
