package conformance

import (
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// call makes a system call with arguments that do nothing, were it allowed.
func call(number, first int) command {
	return python(`
import ctypes
print('before')
ctypes.CDLL(None).syscall(*(ctypes.c_long(int(n)) for n in sys.argv[1:] + [0] * 5))
print('after')`, strconv.Itoa(number), strconv.Itoa(first))
}

func wantBlocked(t *testing.T, b box, c command) {
	t.Helper()
	run := b.exec(t, c)
	wantRun(t, run, "blocked_syscall", 128+int32(unix.SIGSYS), "before\n")
	if !strings.Contains(run.Message, "syscalls") {
		t.Errorf("the message %q does not name the policy's key", run.Message)
	}
}

func TestSyscallOffTheAllowlist(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	for name, c := range map[string]command{
		"mount":                 call(unix.SYS_MOUNT, 0),
		"mount as root":         as("root", call(unix.SYS_MOUNT, 0)),
		"unshare":               call(unix.SYS_UNSHARE, 0),
		"bpf":                   call(unix.SYS_BPF, -1),
		"keyctl":                call(unix.SYS_KEYCTL, -1),
		"ptrace":                call(unix.SYS_PTRACE, -1),
		"clone, new namespace":  call(unix.SYS_CLONE, unix.CLONE_NEWUSER|unix.CLONE_FS),
		"a call not yet issued": call(4000, 0),
	} {
		t.Run(name, func(t *testing.T) { wantBlocked(t, b, c) })
	}
	fromAThread := python(`
import ctypes, threading, time
print('before')
threading.Thread(target=lambda: print(ctypes.CDLL(None).unshare(0))).start()
while len(os.listdir('/proc/self/task')) > 1:
    time.sleep(0.01)
os._exit(0)`)
	if differs(t, "blocked-syscall-ends-one-thread") {
		b.want(t, fromAThread, "before\n")
	} else {
		wantBlocked(t, b, fromAThread)
	}
	// Only the process that made the call dies.
	b.want(t, sh(`unshare true; echo $?`), "159\n")
}

func TestProbedSyscallsFailWithoutKilling(t *testing.T) {
	t.Parallel()
	newBox(t, options{}).want(t, python(`
import ctypes
libc = ctypes.CDLL(None, use_errno=True)
for number in sys.argv[1:]:
    print(libc.syscall(int(number), 0, 0), errno.errorcode[ctypes.get_errno()])`, strconv.Itoa(unix.SYS_CLONE3), strconv.Itoa(unix.SYS_IO_URING_SETUP)),
		"-1 ENOSYS\n-1 ENOSYS\n")
}

func TestSyscallProfiles(t *testing.T) {
	t.Parallel()
	code := newBox(t, options{Policy: "syscalls: {profile: code}"})
	tools := []box{newBox(t, options{Policy: "syscalls: {profile: tool}"}), newBox(t, options{Trust: "read-only"})}
	for _, number := range []int{unix.SYS_LISTEN, unix.SYS_MEMFD_CREATE, unix.SYS_SHMGET} {
		code.want(t, call(number, 0), "before\nafter\n")
		for _, tool := range tools {
			wantBlocked(t, tool, call(number, 0))
		}
	}
	tools[0].want(t, sh(`set -e; echo '{"n": 3}' > a; cp -a a b; sed -i s/3/4/ b; curl -s file:///workspace/b | jq .n
		git init -q . 2>/dev/null; git add b; git ls-files; node -p '2 + 3'; tar cz a | tar tz`), "4\nb\n5\na\n")
	check(t, stack.ErrOf(tools[0].Stat(bounded(t), "a")))
}

func TestSyscallsAllow(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "syscalls: {profile: tool, allow: [{name: ptrace, reason: a debugger}, {name: listen, reason: a server}]}"})
	b.want(t, call(unix.SYS_PTRACE, -1), "before\nafter\n")
	b.want(t, call(unix.SYS_LISTEN, 0), "before\nafter\n")
	wantBlocked(t, b, call(unix.SYS_MEMFD_CREATE, 0))
	b.want(t, as("root", python(`
import ctypes
libc, seize = ctypes.CDLL(None, use_errno=True), 0x4206
print(libc.ptrace(seize, 1, 0, 0), errno.errorcode[ctypes.get_errno()])`)), "-1 EPERM\n")

	_, err := b.client.CreateSandbox(bounded(t), options{Isolation: *isolation, Policy: "syscalls: {allow: [{name: mount, reason: none}]}"})
	if err == nil || !strings.Contains(err.Error(), "never be allowed") {
		t.Errorf("allowing mount gave %v", err)
	}
}
