package template

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/seccomp"
)

const enterArgument = "enter-image"

func TestMain(m *testing.M) {
	if len(os.Args) == 5 && os.Args[1] == enterArgument {
		fmt.Println(enter(os.Args[2], os.Args[3], os.Args[4]))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// enter runs script as a sandbox would: on a read-only root, as `user`, under a syscall profile.
func enter(root, profile, script string) error {
	runtime.LockOSThread()
	code, err := seccomp.Compile(profile, nil)
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(code) / 8), Filter: (*unix.SockFilter)(unsafe.Pointer(&code[0]))}
	steps := []func() error{
		func() error { return unix.Mount(root, root, "", unix.MS_BIND, "") },
		func() error { return unix.Mount("", root, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "") },
		func() error { return unix.Chroot(root) },
		func() error { return unix.Mount("proc", "/proc", "proc", 0, "") },
		func() error { return unix.Mount("tmpfs", "/dev", "tmpfs", 0, "") },
		func() error { return unix.Mount("tmpfs", "/tmp", "tmpfs", 0, "") },
		func() error { return unix.Mount("tmpfs", "/workspace", "tmpfs", 0, "") },
		func() error { return unix.Mount("tmpfs", "/home/user", "tmpfs", 0, "") },
		func() error { unix.Umask(0); return unix.Mkdir("/dev/shm", 0o1777) },
		func() error { return unix.Mknod("/dev/null", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 3))) },
		func() error { return unix.Mknod("/dev/urandom", unix.S_IFCHR|0o666, int(unix.Mkdev(1, 9))) },
		func() error { unix.Umask(0o022); return unix.Chdir("/workspace") },
		func() error { return unix.Sethostname([]byte("sandbox")) },
		func() error { return syscall.Setgroups(nil) },
		func() error { return syscall.Setgid(1000) },
		func() error { return syscall.Setuid(1000) },
		func() error { return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) },
	}
	for i, step := range steps {
		if err := step(); err != nil {
			return fmt.Errorf("step %d: %w", i, err)
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return unix.Exec("/bin/bash", []string{"bash", "-euo", "pipefail", "-c", script}, os.Environ())
}

func sharedBase(t *testing.T) Template {
	t.Helper()
	store := open(t, DefaultCache)
	if err := store.EnsureBase(t.Context(), t.Output()); err != nil {
		t.Fatal(err)
	}
	base, err := store.Resolve(Base)
	if err != nil {
		t.Fatal(err)
	}
	return base
}

const makeWheel = `python3 - <<'END'
import zipfile
with zipfile.ZipFile('hello-1-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('hello.py', 'def main(): print("from pip")')
    for name, text in {'METADATA': 'Metadata-Version: 2.1\nName: hello\nVersion: 1\n', 'RECORD': '',
            'WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
            'entry_points.txt': '[console_scripts]\nhello = hello:main\n'}.items():
        wheel.writestr('hello-1.dist-info/' + name, text)
END
`

const makePackage = `mkdir package; echo '{"name": "hello", "version": "1.0.0", "bin": "index.js"}' >package/package.json
printf '#!/usr/bin/env node\nconsole.log("from npm")' >package/index.js; tar czf hello.tgz package
`

const checkBytecode = `python3 - <<'END'
import glob, importlib.util, os, struct
sources = glob.glob('/usr/lib/python3*/**/*.py', recursive=True)
for source in sources:
    info = os.stat(source)
    header = importlib.util.MAGIC_NUMBER + struct.pack('<III', 0, int(info.st_mtime), info.st_size)
    assert open(importlib.util.cache_from_source(source), 'rb').read(16) == header, source
print(len(sources) > 500)
END`

func TestOrdinaryWorkRunsOnBase(t *testing.T) {
	base := sharedBase(t)
	both, code := seccomp.Profiles(), []string{"code"}
	for _, c := range []struct {
		name         string
		profiles     []string
		script, want string
	}{
		{"names", both, `id; id -un 65533; getent passwd user | cut -d: -f6-; getent hosts sandbox | wc -l`,
			"uid=1000(user) gid=1000(user) groups=1000(user)\nglovebox\n/home/user:/bin/bash\n1\n"},
		{"files", both, `echo naïve >a; cp -a a b; sed -i s/n/N/ b; mv b /tmp; install -m 600 /tmp/b c; tar cJf t c; rm c; tar xpf t
			gzip c; zcat c | wc -m; ls -l >/dev/null; df . >/dev/null; find . -name a | xargs sort; timeout 5 nice true 2>/dev/null
			python -m zipfile -c z.zip a; unzip -p z.zip | less; echo '[1]' | jq '.[0]'`, "6\nnaïve\nnaïve\n1\n"},
		{"processes", both, `ps -o comm= -p $$; free >/dev/null; top -bn1 >/dev/null; ulimit -m 5; nproc >/dev/null`, "bash\n"},
		{"curl", both, `echo text >a; curl -s file:///workspace/a; curl -s http://localhost:1 || echo $?; test -s /etc/ssl/certs/ca-certificates.crt`, "text\n7\n"},
		{"git", both, `git init -q -b main r; cd r; git -c user.name=a -c user.email=a@b.example commit -q --allow-empty -m first
			git gc -q; git clone -q file:///workspace/r ../s; git -C ../s log --format=%s`, "first\n"},
		{"python", both, `python -c 'import asyncio, multiprocessing, shutil, sqlite3, ssl, subprocess, uuid, zoneinfo
asyncio.run(asyncio.sleep(0)); shutil.copy2("/etc/hosts", "."); subprocess.run("true"); zoneinfo.ZoneInfo("Asia/Tokyo")
with multiprocessing.Pool(2) as pool: print(sum(pool.map(abs, range(-10, 0))))'`, "55\n"},
		{"node", both, `node -e 'new (require("worker_threads").Worker)("require(\"worker_threads\").parentPort.postMessage(6)", {eval: true})
			.on("message", n => require("fs").promises.copyFile("/etc/hosts", "h").then(() => console.log(n * require("child_process").execSync("echo 7"))))'`, "42\n"},
		{"bytecode", code, checkBytecode, "True\n"},
		{"pip install", code, makeWheel + `pip install -q hello-*.whl; command -v hello; bash -lc hello`, "/home/user/.local/bin/hello\nfrom pip\n"},
		{"venv", code, makeWheel + `python3 -m venv env; env/bin/pip install -q hello-*.whl; env/bin/hello`, "from pip\n"},
		{"npm install", code, makePackage + `npm install -g --silent --no-audit ./hello.tgz; command -v hello; hello; node -e 'require("hello")'`,
			"/home/user/.local/bin/hello\nfrom npm\nfrom npm\n"},
		{"npx", code, makePackage + `npx --yes --no-audit --package ./hello.tgz hello`, "from npm\n"},
		{"apt", code, `apt-config dump --format '%v%n' APT::Sandbox::User; apt-get -s install jq >/dev/null; mkfifo pipe`, "root\n"},
	} {
		for _, profile := range c.profiles {
			t.Run(c.name+"/"+profile, func(t *testing.T) {
				cmd := exec.CommandContext(t.Context(), "/proc/self/exe", enterArgument, base.Root, profile, c.script)
				cmd.Env = append([]string{"HOME=/home/user"}, base.Env...)
				cmd.SysProcAttr = &syscall.SysProcAttr{
					Cloneflags:   unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
					Unshareflags: unix.CLONE_NEWNS,
				}
				if output, err := cmd.CombinedOutput(); err != nil || string(output) != c.want {
					t.Errorf("got %v and\n%s\nwant\n%s", err, output, c.want)
				}
			})
		}
	}
}

func TestBaseHoldsNothingOfTheHostAndNoPrivilege(t *testing.T) {
	root := sharedBase(t).Root
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name := path[len(root):]
		if info.Mode()&(fs.ModeSetuid|fs.ModeSetgid|fs.ModeDevice|fs.ModeNamedPipe|fs.ModeSocket) != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		isDoc := strings.HasPrefix(name, "/usr/share/doc/") || strings.HasPrefix(name, "/usr/share/man/")
		if isDoc && info.Mode().IsRegular() && entry.Name() != "copyright" {
			t.Errorf("%s is documentation", name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"etc/resolv.conf": "nameserver 127.0.0.53\n", "etc/hostname": "sandbox\n", ".glovebox/guest": ""} {
		if got, err := os.ReadFile(filepath.Join(root, name)); err != nil || string(got) != want {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
	for _, name := range strings.Fields("workspace inputs outputs home/user proc dev tmp") {
		if entries, err := os.ReadDir(filepath.Join(root, name)); err != nil || len(entries) > 0 {
			t.Errorf("%s holds %v, %v", name, entries, err)
		}
	}
	if _, err := os.Stat(filepath.Join(root, "etc/apt/apt.conf.d/99mmdebstrap")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the machine's apt settings: %v", err)
	}
	for dir := root; dir != "/"; dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o001 == 0 {
			t.Errorf("other users cannot pass through %s: %v", dir, err)
		}
	}
}
