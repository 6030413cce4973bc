package conformance

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// withNeighbour starts another sandbox, and returns a check that it and its process are untouched.
func withNeighbour(t *testing.T) (verify func()) {
	t.Helper()
	neighbour, mark := newBox(t, options{}), newMark()
	neighbour.want(t, sh(`sleep $1 &`, mark), "")
	return func() {
		t.Helper()
		run := neighbour.exec(t, sh(`head -c 1M /dev/zero > file && pgrep -c sleep`))
		wantRun(t, run, "exited", 0, "1\n")
		if len(run.LimitsHit) > 0 {
			t.Errorf("the neighbour hit %q", run.LimitsHit)
		}
	}
}

func wantUsable(t *testing.T, b box) {
	t.Helper()
	run := b.exec(t, sh(`echo alive > /tmp/sign; cat /tmp/sign`))
	wantRun(t, run, "exited", 0, "alive\n")
	if len(run.LimitsHit) > 0 {
		t.Errorf("a later command is blamed for %q", run.LimitsHit)
	}
	check(t, stack.ErrOf(b.Stat(bounded(t), "/tmp/sign")))
}

func TestOutOfMemory(t *testing.T) {
	t.Parallel()
	defer withNeighbour(t)()
	b := newLimitedBox(t, options{MemoryMiB: 64})
	const hog = `print('growing', flush=True); held = [bytearray(b'm') * (8 << 20) for _ in range(32)]`
	for _, c := range []command{python(hog), sh(`python3 -c "$1"; exit $?`, hog)} {
		run := b.exec(t, c)
		wantRun(t, run, "out_of_memory", 137, "growing\n")
		wantLimit(t, run, "memory", "64 MiB")
	}
	run := b.exec(t, sh(`python3 -c "$1"; echo survived`, hog))
	wantRun(t, run, "exited", 0, "growing\nsurvived\n")
	wantLimit(t, run, "memory", "--memory")
	wantUsable(t, b)
}

// forkToTheLimit leaves as many sleeping children as it can, of at most 200.
const forkToTheLimit = `
import time
for count in range(200):
    try:
        if os.fork() == 0:
            os.execlp('sleep', 'sleep', '600')
    except BlockingIOError:
        break
`

func TestOutOfProcesses(t *testing.T) {
	t.Parallel()
	defer withNeighbour(t)()
	b := newLimitedBox(t, options{MaxProcesses: 32})
	// The command and the process that was left to find the limits make up the other two.
	process, out := b.start(t, python(forkToTheLimit+`print(count, 'ready'); time.sleep(600)`))
	out.await(t, "\n") // Python writes it by itself.
	if got := out.String(); got != "30 ready\n" {
		t.Errorf("got %q, want 30 children", got)
	}
	if _, err := b.Stat(bounded(t), "/"); err != nil && !strings.Contains(err.Error(), "processes") {
		t.Errorf("a file call fails without naming the limit: %v", err)
	}
	check(t, process.Signal(bounded(t), "KILL"))
	run := wait(t, process)
	wantRun(t, run, "killed", 137, "")
	wantLimit(t, run, "processes", "32 processes")
	wantUsable(t, b)
}

func TestOutOfDisk(t *testing.T) {
	t.Parallel()
	for name, o := range map[string]options{"in memory": {MemoryMiB: 64}, "on a disk": {MemoryMiB: 64, DiskMiB: 96}} {
		t.Run(name, func(t *testing.T) {
			defer withNeighbour(t)()
			b, room := newLimitedBox(t, o), int(max(o.MemoryMiB/2, o.DiskMiB))
			// The scratch folders share the space.
			run := b.exec(t, sh(`head -c 16M /dev/zero > /tmp/a; head -c 200M /dev/zero > b; cat /tmp/a b | wc -c`))
			wantLimit(t, run, "disk", "--disk")
			if size, _ := strconv.Atoi(strings.TrimSpace(run.Stdout)); size>>20 < room-1 || size>>20 > room+8 || !strings.Contains(run.Stderr, "No space left") {
				t.Errorf("with room for %d MiB: %v", room, run)
			}
			wantCode(t, "upload", stack.ErrOf(b.WriteFile(bounded(t), "c", bytes.NewReader(make([]byte, 4<<20)), 0)), connect.CodeResourceExhausted)
			check(t, b.Remove(bounded(t), "b"))
			b.want(t, sh(`ls -A`), "")
			wantUsable(t, b)

			if differs(t, "loose-limits") {
				return // It counts files only by the memory that they take.
			}
			run = b.exec(t, python(`print(next(result for n in range(100000) if (result := attempt(os.mknod, str(n))) != 'ok'))`))
			wantRun(t, run, "exited", 0, "ENOSPC\n")
			wantLimit(t, run, "disk", "--disk")
		})
	}
}

func TestCPULimit(t *testing.T) {
	t.Parallel()
	// Load on the machine can only lower the share, so the bound is safe.
	b := newLimitedBox(t, options{CPUs: 0.25})
	proc := b.resident(t, "user")
	b.start(t, sh(`echo ready; while ((SECONDS < 60)); do :; done`))
	began, before := time.Now(), cpuUsed(t, proc)
	time.Sleep(2 * time.Second)
	if share := float64(cpuUsed(t, proc)-before) / float64(time.Since(began)); share > 0.35 {
		t.Errorf("a quarter of a CPU ran %.0f%% of the time", 100*share)
	}
}

func TestTheGuestIsNotStarved(t *testing.T) {
	t.Parallel()
	o := options{CPUs: 0.5, MemoryMiB: 64, MaxProcesses: 24}
	if differs(t, "loose-limits") {
		o.MemoryMiB = 192 // There, a fork copies memory in pieces of 2 MiB.
	}
	b := newLimitedBox(t, o)
	proc := b.resident(t, "user")
	guest := "/proc/" + strconv.Itoa(number(t, proc+"/status", "PPid:"))
	for _, controller := range []string{"cpu", "memory", "pids"} {
		if ownKernel() {
			break // The host sees them as one.
		}
		theirs, _ := cgroupOf(t, proc, controller)
		if its, _ := cgroupOf(t, guest, controller); strings.HasPrefix(its+"/", theirs+"/") {
			t.Errorf("the guest is under the commands' %s limit", controller)
		}
	}
	// Full files, every process taken, all of them spinning.
	process, _ := b.start(t, python(`
import time
attempt(lambda: open('fill', 'wb').writelines(bytes(1 << 20) for _ in range(128)))
gate, opener = os.pipe()
for _ in range(40):
    try:
        if os.fork() == 0:
            os.read(gate, 1)
            os.execlp('bash', 'bash', '-c', 'while ((SECONDS < 120)); do :; done')
    except BlockingIOError:
        break
os.write(opener, bytes(40))
print('ready')
time.sleep(600)`))
	check(t, process.Signal(bounded(t), "KILL"))
	wantRun(t, wait(t, process), "killed", 137, "")
	check(t, b.Remove(bounded(t), "fill"))
	wantUsable(t, b)
}
