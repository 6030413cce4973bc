package conformance

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// keepsMemory is what the host says of its snapshots.
func keepsMemory(t *testing.T) bool { return slices.Contains(underTest(t).Preserves, "memory") }

func (b box) pause(t *testing.T) *glovebox.SandboxInfo {
	t.Helper()
	info, err := b.Pause(bounded(t))
	check(t, err)
	if info.State != "paused" || info.PausedAt == nil || (info.HostId == "") != keepsMemory(t) {
		t.Fatalf("after a pause: %v", info)
	}
	return info
}

func (b box) resume(t *testing.T) *glovebox.SandboxInfo {
	t.Helper()
	info, err := b.Resume(bounded(t))
	check(t, err)
	if info.State != "running" || info.PausedAt != nil || info.HostId == "" {
		t.Fatalf("after a resume: %v", info)
	}
	return info
}

func (b box) forks(t *testing.T, count uint32) (copies []box) {
	t.Helper()
	forks, err := b.Fork(bounded(t), glovebox.ForkOptions{Count: count})
	check(t, err)
	for _, fork := range forks {
		t.Cleanup(func() { check(t, stack.ErrOf(fork.Kill(context.Background()))) })
		copies = append(copies, box{fork, b.client})
	}
	return copies
}

// counting keeps its number only in memory, and ends when /tmp/stop appears. It starts no process, so ten copies of it cost little.
const counting = `echo ready; mkfifo /tmp/never; exec 3<>/tmp/never; n=0; until [ -e /tmp/stop ]; do echo $((++n)); echo $n >>/tmp/count; read -t 0.1 -u 3; done; true`

func TestACounterSurvivesFivePauses(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Env: map[string]string{"KEPT": "yes"}})
	process, out := b.start(t, sh(counting))
	lines := func() int { return strings.Count(out.String(), "\n") }
	for range 5 {
		b.pause(t)
		wantCode(t, "a command in a paused sandbox", stack.ErrOf(b.Exec(bounded(t), sh("true"))), connect.CodeFailedPrecondition)
		wantCode(t, "a signal to a paused command", process.Signal(bounded(t), "TERM"), connect.CodeFailedPrecondition)
		before := lines()
		b.resume(t)
		eventually(t, "the counter goes on", func() bool { return lines() > before+2 })
	}
	b.want(t, sh("echo $KEPT; touch /tmp/stop"), "yes\n")
	if run := wait(t, process); run.Ending != "exited" || run.ExitCode != 0 {
		t.Fatalf("the counter ended as %v", run)
	}
	for i, line := range strings.Fields(out.String())[1:] {
		if line != strconv.Itoa(i+1) {
			t.Fatalf("line %d of the counter is %q", i+1, line)
		}
	}
}

func TestAPauseStopsCommandsAndClocks(t *testing.T) {
	t.Parallel()
	const pause = 2 * time.Second
	b := newBox(t, options{})
	ticks, out := b.start(t, python(`
import time
print('ready')
last = time.time()
while time.time() - last < 2:
    last = time.time()
    time.sleep(0.01)
print('a gap')`))
	before, err := b.Info(bounded(t))
	check(t, err)
	b.pause(t)
	time.Sleep(pause)
	if strings.Contains(out.String(), "gap") {
		t.Error("the command ran during the pause")
	}
	if gained := b.resume(t).ExpiresAt.AsTime().Sub(before.ExpiresAt.AsTime()); gained < pause {
		t.Errorf("a pause of %v added %v to the sandbox's life", pause, gained)
	}
	// It ends only if it stood still, and its clock is right afterwards.
	if run := wait(t, ticks); run.Ending != "exited" {
		t.Errorf("the command ended as %v", run)
	}
	earliest := time.Now().Unix()
	inside, err := strconv.ParseInt(strings.TrimSpace(b.output(t, sh("date +%s"))), 10, 64)
	if check(t, err); inside < earliest-1 || inside > time.Now().Unix()+1 {
		t.Errorf("the sandbox's clock says %d, and the host's %d", inside, earliest)
	}
}

func TestKillingAPausedSandboxEndsItsRuns(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	process, _ := b.start(t, sh(counting))
	b.pause(t)
	info, err := b.Kill(bounded(t))
	if check(t, err); info.State != "ended" || info.Ending != "killed" {
		t.Errorf("after the kill: %v", info)
	}
	if run := wait(t, process); run.Ending != "killed" {
		t.Errorf("its run ended as %v", run)
	}
	wantCode(t, "a resume", stack.ErrOf(b.Resume(bounded(t))), connect.CodeFailedPrecondition)
}

func TestTenForksGoTheirOwnWays(t *testing.T) {
	b := newBox(t, options{MemoryMiB: 128, Env: map[string]string{"KEPT": "yes"}, Inputs: []*glovebox.Input{{Name: "given", Content: []byte("input\n")}}})
	b.output(t, sh("echo parent >mine; head -c 32 /dev/urandom >/dev/null"))
	out, counter := &transcript{}, sh(counting)
	counter.Stdout = out
	process, err := b.Start(t.Context(), counter)
	check(t, err)
	out.await(t, "2\n")
	copies := b.forks(t, 10)
	seen := map[string]bool{b.output(t, sh("od -An -tx1 -N16 /dev/urandom")): true}
	for i, fork := range copies {
		seen[fork.output(t, sh("od -An -tx1 -N16 /dev/urandom"))] = true
		fork.want(t, sh("echo $KEPT; cat /inputs/given mine; echo $1 >mine; touch only-$1", strconv.Itoa(i)), "yes\ninput\nparent\n")
	}
	if len(seen) != 11 {
		t.Errorf("a sandbox and ten forks read %d different values from /dev/urandom", len(seen))
	}
	for i, fork := range copies {
		fork.want(t, sh("cat mine; ls"), fmt.Sprintf("%d\nmine\nonly-%[1]d\n", i))
	}
	if keepsMemory(t) {
		copies[0].output(t, sh(`first=$(cat /tmp/count); while [ "$(cat /tmp/count)" = "$first" ]; do sleep 0.02; done`))
	} else {
		copies[0].want(t, sh("grep -ls 'tmp/sto[p]' /proc/[0-9]*/cmdline | wc -l"), "0\n")
	}
	b.want(t, sh("cat mine; ls; touch /tmp/stop"), "parent\nmine\n")
	if run := wait(t, process); run.Ending != "exited" || run.ExitCode != 0 {
		t.Errorf("the parent's command ended as %v", run)
	}
}

func TestASnapshotKeepsFilesAsTheyAre(t *testing.T) {
	const plant = `set -e
mkdir -p a/b /outputs/c; echo deep >a/b/file; ln a/b/file hard; ln -s /etc/hostname out; ln -s ../../../.. up; ln -s nowhere dangling; mkfifo /tmp/pipe
truncate -s 8G sparse; echo end >>sparse; printf x >$'odd \xff\nname'; chmod 0 $'odd \xff\nname'; touch -d 2001-02-03 a/b; chmod 2750 a
echo shared >/dev/shm/s; echo home >~/h; echo temporary >/tmp/t`
	const look = `find /workspace /outputs /home/user /dev/shm /tmp/t /inputs -mindepth 1 -printf '%p %y %m %U:%G %l\n' | sort | cat -v
stat -c '%h %s' hard sparse; stat -c %Y a/b; stat -c %u:%g /tmp/roots; tail -c 4 sparse; cat /dev/shm/s ~/h /tmp/t; echo more >>hard; cat a/b/file`
	for name, o := range map[string]options{
		"in memory": {Inputs: []*glovebox.Input{{Name: "in/put", Content: []byte("x")}}},
		"on a disk": {DiskMiB: 32},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t, o)
			b.output(t, sh(plant))
			b.output(t, as("root", sh("echo r >/tmp/roots")))
			snapshot, err := b.Snapshot(bounded(t), glovebox.SnapshotOptions{Name: name})
			check(t, err)
			if slices.Contains(snapshot.Preserves, "memory") != keepsMemory(t) || !slices.Contains(snapshot.Preserves, "files") {
				t.Errorf("the snapshot holds %v", snapshot.Preserves)
			}

			want := b.output(t, sh(look))
			check(t, stack.ErrOf(b.Kill(bounded(t))))
			restored := newBox(t, options{SnapshotID: snapshot.Id})
			restored.want(t, sh(look), want)
			check(t, b.client.DeleteSnapshot(bounded(t), snapshot.Id))
			wantCode(t, "a deleted snapshot", stack.ErrOf(b.client.CreateSandbox(bounded(t), options{SnapshotID: snapshot.Id})), connect.CodeNotFound)
		})
	}
}

func TestAForkKeepsAScratchRootAndItsRules(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {root: scratch, deny: [/etc/passwd, /workspace/private/]}"})
	b.output(t, as("root", sh("set -e; echo new >/usr/new; rm /usr/bin/tac; rm -r /usr/share/doc; mkdir /usr/share/doc; mv /var/log /var/moved")))
	const look = `cat /usr/new; stat -c %u /usr/new; for path in /usr/bin/tac /var/log /var/moved; do [ -e $path ]; echo $?; done; ls /usr/share/doc
cat /etc/passwd 2>/dev/null || echo denied; ls private 2>/dev/null || echo denied`
	// The second generation shows that a restored sandbox can be saved again.
	b.forks(t, 1)[0].forks(t, 1)[0].want(t, as("root", sh(look)), "new\n0\n1\n1\n0\ndenied\ndenied\n")
}

func TestALinkDoesNotLiftARuleInAFork(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {root: scratch, deny: [/sbin/ldconfig]}"})
	b.output(t, as("root", sh("set -e; rm /sbin; mkdir /sbin")))
	forks, err := b.Fork(bounded(t), glovebox.ForkOptions{})
	if err != nil {
		if connect.CodeOf(err) != connect.CodeInvalidArgument || !strings.Contains(err.Error(), "/sbin/ldconfig") {
			t.Errorf("the fork failed with %v", err)
		}
		return
	}
	defer func() { check(t, stack.ErrOf(forks[0].Kill(context.Background()))) }()
	box{forks[0], b.client}.want(t, sh("head -c 1 /usr/sbin/ldconfig 2>/dev/null || echo denied"), "denied\n")
}

func TestAnIdleSandboxPausesAndWakes(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{IdlePause: time.Second})
	paused := func() bool {
		info, err := b.Info(bounded(t))
		check(t, err)
		return info.State == "paused" && info.Idle
	}
	b.output(t, sh("echo kept >file"))
	eventually(t, "the sandbox pauses", paused)
	b.want(t, sh("cat file"), "kept\n")
	eventually(t, "the sandbox pauses again", paused)
	check(t, stack.ErrOf(b.Stat(bounded(t), "/workspace/file")))
	b.pause(t)
	wantCode(t, "a call after a pause that was asked for", stack.ErrOf(b.Stat(bounded(t), "/workspace/file")), connect.CodeFailedPrecondition)
}
