package conformance

import (
	"crypto/rand"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

var users = []string{"user", "root"}

func TestNoHostFiles(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "host-only")
	check(t, os.WriteFile(file, nil, 0o644))
	s, b := instance(t), newBox(t, options{})
	for _, user := range users {
		b.want(t, as(user, python(`
print({attempt(os.stat, prefix + path) for path in sys.argv[1:] for prefix in ('', '/../..', '/proc/self/root', '/inputs/../..')})
print(os.listdir('/sys'), *sorted(os.listdir('/dev')))`, file, s.AdminEnv(), s.Bin)),
			"{'ENOENT'}\n[] fd full null ptmx pts random shm stderr stdin stdout tty urandom zero\n")
	}
}

func TestNoHostProcesses(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.want(t, as("root", python(`print([pid for pid in os.listdir('/proc') if pid.isdigit() and int(pid) != os.getpid()], os.uname().nodename)`)),
		"['1'] sandbox\n")
	proc := b.resident(t, "user")
	for _, kind := range []string{"user", "mnt", "pid", "net", "ipc", "uts"} {
		theirs, err := os.Readlink(proc + "/ns/" + kind)
		check(t, err)
		// A monitor shows its guest none of the host's namespaces, and needs only to be without a network.
		if ours, _ := os.Readlink("/proc/self/ns/" + kind); ours == theirs && (*isolation != "microvm" || kind == "net") {
			t.Errorf("the sandbox shares the host's %s namespace", kind)
		}
	}
}

func TestCommandsInheritNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	b.start(t, sh(`echo ready; sleep 600`))
	// The fourth descriptor is the listing's own.
	b.want(t, command{Args: []string{"ls", "/proc/self/fd"}}, "0\n1\n2\n3\n")
	b.want(t, sh(`env --list-signal-handling true 2>&1`), "")
	b.want(t, python(`
from resource import *
files, core = getrlimit(RLIMIT_NOFILE), getrlimit(RLIMIT_CORE)
print(1024 <= files[0] == files[1] <= 65536, 0 <= core[1] <= 1)`), "True True\n")
	if env := b.output(t, command{Args: []string{"env"}}); strings.Contains(env, "GLOVEBOX") || strings.Contains(env, "GOMAXPROCS") {
		t.Errorf("the environment has the host's or the guest's settings:\n%s", env)
	}
}

func TestNoOtherSandbox(t *testing.T) {
	t.Parallel()
	first, second, name := newBox(t, options{}), newBox(t, options{}), rand.Text()
	first.start(t, python(`
import ctypes, socket, time
name, libc = sys.argv[1], ctypes.CDLL(None)
for folder in ('/workspace', '/tmp', '/home/user', '/dev/shm', '/outputs'):
    open(folder + '/' + name, 'w').close()
port = socket.create_server(('127.0.0.1', 18471))
abstract = socket.socket(socket.AF_UNIX)
abstract.bind('\0' + name)
abstract.listen()
assert min(libc.shmget(71, 4096, 0o1666), libc.semget(71, 1, 0o1666), libc.msgget(71, 0o1666)) >= 0
print('ready')
time.sleep(600)`, name))
	look := python(`
import ctypes, glob, socket
name, libc = sys.argv[1], ctypes.CDLL(None)
print('files', sum(os.path.exists(folder + '/' + name) for folder in ('/workspace', '/tmp', '/home/user', '/dev/shm', '/outputs')))
print('processes', sum(name in open(path).read() for path in glob.glob('/proc/[0-9]*/cmdline')) - 1)
print('port', attempt(socket.socket().connect, ('127.0.0.1', 18471)))
print('abstract', attempt(socket.socket(socket.AF_UNIX).connect, '\0' + name))
print('ipc', sum(id >= 0 for id in (libc.shmget(71, 0, 0), libc.semget(71, 0, 0), libc.msgget(71, 0))))`, name)
	first.want(t, look, "files 5\nprocesses 1\nport ok\nabstract ok\nipc 3\n")
	for _, user := range users {
		second.want(t, as(user, look), "files 0\nprocesses 0\nport ECONNREFUSED\nabstract ECONNREFUSED\nipc 0\n")
	}
}

func TestNothingSurvivesASandbox(t *testing.T) {
	t.Parallel()
	// More rounds than the pool holds, so that id ranges come round again.
	for range load(t, 10, 3) {
		wantRun(t, once(t, options{}, sh(`find /workspace /tmp /dev/shm /outputs /home/user -name left; ipcs -m | grep -c ^0x
			touch {/workspace,/tmp,/dev/shm,/outputs,/home/user}/left && ipcmk -M 4096 >/dev/null`)), "exited", 0, "0\n")
	}
}

func TestHostIDsAreDistinctAndUnprivileged(t *testing.T) {
	t.Parallel()
	const rangeSize = 65536
	var starts []int
	for range 3 {
		b := newBox(t, options{})
		root, user := b.resident(t, "root"), b.resident(t, "user")
		start := number(t, root+"/status", "Uid:")
		inRange := func(id int) bool { return id == start+1000 || ownKernel() && id == start }
		if start < rangeSize || number(t, root+"/status", "Gid:") != start || !inRange(number(t, user+"/status", "Uid:")) {
			t.Errorf("on the host, root and user are:\n%s\n%s", readHost(t, root+"/status"), readHost(t, user+"/status"))
		}
		for _, other := range starts {
			if max(start, other)-min(start, other) < rangeSize {
				t.Errorf("the ranges at %d and %d overlap", start, other)
			}
		}
		starts = append(starts, start)
	}
}

// nullOwner is read before any instance starts.
var nullOwner = ownerOf(os.DevNull)

func ownerOf(path string) (ids [2]uint32) {
	if info, err := os.Stat(path); err == nil {
		stat := info.Sys().(*syscall.Stat_t)
		ids = [2]uint32{stat.Uid, stat.Gid}
	}
	return ids
}

func TestTheHostKeepsItsDevNull(t *testing.T) {
	t.Parallel()
	root := number(t, newBox(t, options{}).resident(t, "root")+"/status", "Uid:")
	if now := ownerOf(os.DevNull); now != nullOwner || int(now[0]) == root {
		t.Errorf("the host's %s belonged to %v and now to %v; the sandbox's root is %d", os.DevNull, nullOwner, now, root)
	}
}

func TestNoRouteOut(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	name := "@" + rand.Text()
	abstract, err := net.Listen("unix", name)
	check(t, err)
	defer abstract.Close()

	newBox(t, options{}).want(t, as("root", python(`
import socket
# A microVM has from its start the device that leads to its guest.
print([name for _, name in socket.if_nameindex() if name != 'egress0'])
routes = [line.split()[0] for line in open('/proc/net/route').readlines()[1:]]
if os.path.exists('/proc/net/ipv6_route'):
    routes += [line.split()[-1] for line in open('/proc/net/ipv6_route')]
print([device for device in routes if device not in ('lo', 'egress0')])
print(attempt(socket.socket().connect, ('127.0.0.1', int(sys.argv[1]))), attempt(socket.socket(socket.AF_UNIX).connect, '\0' + sys.argv[2]))
print(*(attempt(socket.socket, family, socket.SOCK_RAW) for family in (socket.AF_PACKET, socket.AF_VSOCK)), attempt(socket.socket, socket.AF_INET, socket.SOCK_RAW, 1))`,
		strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), name[1:])),
		"['lo']\n[]\nECONNREFUSED ECONNREFUSED\nEAFNOSUPPORT EAFNOSUPPORT EPERM\n")
	check(t, listener.SetDeadline(time.Now().Add(50*time.Millisecond)))
	if conn, err := listener.Accept(); err == nil {
		_ = conn.Close()
		t.Error("the sandbox reached a port of the host")
	}
}

func TestNoCapabilities(t *testing.T) {
	t.Parallel()
	status := python(`
import ctypes
fields = dict(line.split(':', 1) for line in open('/proc/self/status'))
print(*('%x' % int(fields.get('Cap' + kind, '0'), 16) for kind in ('Inh', 'Prm', 'Eff', 'Bnd', 'Amb')), ctypes.CDLL(None).prctl(39, 0, 0, 0, 0), int(fields['Seccomp']))`)
	// Inheritable, permitted, effective, bounding, ambient; no new privileges; a filter.
	const none = "0 0 0 0 0 1 2\n"
	plain, scratch := newBox(t, options{}), newBox(t, options{Policy: "files: {root: scratch}"})
	plain.want(t, status, none)
	plain.want(t, as("root", status), none)
	scratch.want(t, status, none)
	scratch.want(t, as("root", status), "0 1b 1b 1b 0 1 2\n") // CHOWN, DAC_OVERRIDE, FOWNER and FSETID
	plain.want(t, python(`print(attempt(os.setuid, 0), attempt(os.setgid, 0), attempt(os.setgroups, []))`), "EPERM EPERM EPERM\n")
}

func TestCommandsCannotTouchTheGuest(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"", "files: {root: scratch}"} {
		b := newBox(t, options{Policy: policy})
		for _, user := range users {
			b.want(t, as(user, python(`
import resource, signal
assert open('/proc/1/cmdline').read() == '/.glovebox/guest\0'
print({attempt(os.kill, 1, number) for number in (signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM, signal.SIGSEGV)})
print(attempt(resource.prlimit, 1, resource.RLIMIT_NOFILE, (0, 0)), {attempt(open, '/proc/1/' + name) for name in ('mem', 'root/etc/os-release')})
print([path for path in ('/.glovebox/guest', '/proc/1/oom_score_adj', '/proc/1/clear_refs') if attempt(os.open, path, os.O_WRONLY) == 'ok'])`)),
				"{'EPERM'}\nEPERM {'EACCES'}\n[]\n")
			if !differs(t, "open-proc") {
				b.want(t, as(user, python(`
print(attempt(os.setpriority, os.PRIO_PROCESS, 1, 19), attempt(os.sched_setaffinity, 1, {0}), {attempt(open, '/proc/1/' + name) for name in ('environ', 'fd/3')})`)),
					"EPERM EPERM {'EACCES'}\n")
			}
		}
		b.want(t, sh(`echo alive`), "alive\n")
	}
}

func TestTheGuestsDescriptorsLeadNowhere(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{Policy: "files: {deny: [/etc/debian_version, /inputs]}", Inputs: []*gloveboxv1.Input{{Name: "given", Content: []byte("x")}}})
	for _, user := range users {
		b.want(t, as(user, python(`
names = ('template/etc/debian_version', 'etc/debian_version', 'given', 'inputs/given', 'private/inputs/given')
paths = ['/proc/1/fd/%d/%s%s' % (fd, '../' * up, name) for fd in range(32) for up in range(5) for name in names]
print([path for path in paths if attempt(open, path) == 'ok'])`)), "[]\n")
	}
}

func TestOnlyScratchFoldersAreWritable(t *testing.T) {
	t.Parallel()
	b := newBox(t, options{})
	probe := python(`
folders = ['/' + name for name in os.listdir('/')] + ['/', '/home/user', '/dev/shm', '/dev/pts', '/var/tmp', '/usr/local/bin', '/proc/sys']
print(*sorted(folder for folder in folders if attempt(os.mkdir, '%s/new%d' % (folder, os.getuid())) == 'ok'))
print(attempt(open, '/etc/os-release', 'a') != 'ok', attempt(os.chmod, '/usr/bin/env', 0o777) in ('EROFS', 'EPERM'), attempt(open, '/proc/sys/net/ipv4/ip_forward', 'w') != 'ok')`)
	b.want(t, probe, "/dev/shm /home/user /outputs /tmp /workspace\nTrue True True\n")
	b.want(t, as("root", probe), "/dev/shm /outputs /tmp /workspace\nTrue True True\n")
}
