package firecracker_test

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker/firecrackertest"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

func TestMain(m *testing.M) {
	firecrackertest.Main(guest)
	goleak.VerifyTestMain(m)
}

// guest speaks first, then answers each line with one.
func guest(conn net.Conn, machine *firecrackertest.Machine) {
	_, _ = fmt.Fprintln(conn, "hello")
	for lines := bufio.NewScanner(conn); lines.Scan(); {
		var answer any
		switch lines.Text() {
		case "count":
			machine.Memory[0]++
			answer = machine.Memory[0]
		case "cpus":
			answer = machine.CPUs
		case "arguments":
			answer = machine.KernelArguments
		case "drives":
			var drives []string
			for _, drive := range machine.Drives {
				content, _ := io.ReadAll(io.NewSectionReader(drive, 0, 100))
				_, err := drive.WriteAt(content, 0)
				drives = append(drives, fmt.Sprintf("%s, writable: %t", content, err == nil))
			}
			answer = strings.Join(drives, "; ")
		}
		_, _ = fmt.Fprintln(conn, answer)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want one with %q", err, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func newMonitor(t *testing.T) *firecracker.Monitor {
	t.Helper()
	m, err := firecracker.New(firecrackertest.Install(t, firecrackertest.Version))
	must(t, err)
	return m
}

// newVM logs what Firecracker was sent, and what it complained of.
func newVM(t *testing.T) *firecrackertest.VM {
	t.Helper()
	vm := firecrackertest.NewVM(t)
	t.Cleanup(func() { t.Log("\n" + vm.Output()) })
	return vm
}

func boot(t *testing.T) (*firecracker.Monitor, *firecrackertest.VM) {
	t.Helper()
	m, vm := newMonitor(t), newVM(t)
	must(t, m.Boot(t.Context(), &vm.VM))
	return m, vm
}

// found is all that a restarted host agent knows of a machine.
func found(vm *firecrackertest.VM) *monitor.VM {
	return &monitor.VM{Name: vm.Name, Dir: vm.Dir, ID: vm.ID}
}

type session struct {
	t *testing.T
	net.Conn
	replies *bufio.Scanner
}

func dial(t *testing.T, m *firecracker.Monitor, vm *firecrackertest.VM) *session {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn, err := m.Dial(ctx, found(vm))
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	s := &session{t, conn, bufio.NewScanner(conn)}
	s.replies.Scan()
	equal(t, "the guest's first line", s.replies.Text(), "hello")
	return s
}

// ask returns "" if the connection is broken.
func (s *session) ask(question string) string {
	s.t.Helper()
	_, err := fmt.Fprintln(s, question)
	must(s.t, err)
	s.replies.Scan()
	return s.replies.Text()
}

func TestBoot(t *testing.T) {
	t.Parallel()
	m, vm := newMonitor(t), newVM(t)
	vm.CPUs, vm.KernelArguments = firecracker.MaxCPUs, "quiet flavour=plain"
	must(t, m.Boot(t.Context(), &vm.VM))
	s := dial(t, m, vm)
	equal(t, "program", m.Program(), "firecracker 1.18.0")
	equal(t, "processors", s.ask("cpus"), "32")
	equal(t, "drives", s.ask("drives"), "root disk, writable: false; scratch disk, writable: true")
	if got := s.ask("arguments"); !strings.HasPrefix(got, "console=ttyS0 reboot=k ") || !strings.HasSuffix(got, " quiet flavour=plain") || strings.Contains(got, "nomodule") {
		t.Errorf("the kernel's arguments are %q", got)
	}
	equal(t, "rate limiters, on the console and two drives", strings.Count(vm.Output(), `"rate_limiter"`), 3)
}

func TestBootWithoutScratchDiskAndWithRootOnAnotherFileSystem(t *testing.T) {
	t.Parallel()
	m, vm := newMonitor(t), newVM(t)
	root, err := os.CreateTemp("/dev/shm", "glovebox-test-")
	must(t, err)
	t.Cleanup(func() { _ = os.Remove(root.Name()) })
	defer root.Close()
	_, err = root.WriteString("far disk")
	must(t, err)
	must(t, root.Chmod(0o444))
	vm.RootDisk, vm.ScratchDisk = root.Name(), ""
	must(t, m.Boot(t.Context(), &vm.VM))
	equal(t, "drives", dial(t, m, vm).ask("drives"), "far disk, writable: false")
}

func TestJail(t *testing.T) {
	t.Parallel()
	_, vm := boot(t)
	proc := func(pid any, name string) string {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%v/%s", pid, name))
		must(t, err)
		return strings.Join(strings.Fields(string(content)), " ")
	}
	pid := vm.Process.Pid
	for name, want := range map[string]string{
		"status": fmt.Sprintf("Uid: %d %[1]d %[1]d %[1]d Gid: %[1]d %[1]d %[1]d %[1]d", vm.ID),
		"limits": "Max file size 33554432 33554432",
	} {
		if got := proc(pid, name); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q: %s", name, want, got)
		}
	}
	for _, kind := range []string{"net", "mnt"} {
		ours, err := os.Readlink("/proc/self/ns/" + kind)
		must(t, err)
		theirs, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
		must(t, err)
		if ours == theirs {
			t.Errorf("Firecracker is in the host's %s namespace", kind)
		}
	}
	equal(t, "a mount on the host", strings.Contains(proc("self", "mountinfo"), vm.Dir), false)

	for name, source := range map[string]string{"kernel": vm.Kernel, "initrd": vm.Initrd, "root": vm.RootDisk} {
		inside := fmt.Sprintf("/proc/%d/root/%s", pid, name)
		var shared, original syscall.Stat_t
		must(t, syscall.Stat(inside, &shared))
		must(t, syscall.Stat(source, &original))
		equal(t, name+"'s inode", shared.Ino, original.Ino)
		equal(t, name+"'s owner and mode", fmt.Sprintf("%d %o", original.Uid, original.Mode), "0 100644")
		refused(t, os.WriteFile(inside, nil, 0), "read-only file system")
	}
	vm.Kill()
	must(t, os.RemoveAll(vm.Dir))
}

func TestBootRefusals(t *testing.T) {
	t.Parallel()
	m := newMonitor(t)
	for name, c := range map[string]struct {
		spoil func(*testing.T, *firecrackertest.VM)
		want  string
	}{
		"no processor":        {func(_ *testing.T, vm *firecrackertest.VM) { vm.CPUs = 0 }, "1 to 32 processors, not 0"},
		"too many processors": {func(_ *testing.T, vm *firecrackertest.VM) { vm.CPUs = 33 }, "1 to 32 processors, not 33"},
		"root":                {func(_ *testing.T, vm *firecrackertest.VM) { vm.ID = 0 }, "cannot run as uid 0"},
		"no memory":           {func(_ *testing.T, vm *firecrackertest.VM) { vm.MemoryMiB = 0 }, `PUT /machine-config: refused: "the memory size is invalid"`},
		"a bad name":          {func(_ *testing.T, vm *firecrackertest.VM) { vm.Name = "a_b" }, "ended before it took a request"},
		"no kernel":           {func(_ *testing.T, vm *firecrackertest.VM) { vm.Kernel += ".gone" }, `vmlinux.gone" in the jail: no such file`},
		"not a kernel":        {func(_ *testing.T, vm *firecrackertest.VM) { vm.Kernel = vm.Initrd }, `PUT /actions: refused: "the kernel is not an ELF`},
		"a private root disk": {func(t *testing.T, vm *firecrackertest.VM) { must(t, os.Chmod(vm.RootDisk, 0o600)) }, `PUT /drives/root: refused: "open /root: permission denied"`},
		"a launch that fails": {func(_ *testing.T, vm *firecrackertest.VM) {
			vm.Launch = func(*exec.Cmd) (<-chan struct{}, error) { return nil, io.ErrClosedPipe }
		}, io.ErrClosedPipe.Error()},
		"a launch outside the namespaces": {func(_ *testing.T, vm *firecrackertest.VM) {
			launch := vm.Launch
			vm.Launch = func(cmd *exec.Cmd) (ended <-chan struct{}, err error) {
				done := make(chan struct{})
				go func() { ended, err = launch(cmd); close(done) }()
				<-done
				return ended, err
			}
		}, "outside the namespaces"},
	} {
		t.Run(name, func(t *testing.T) {
			vm := newVM(t)
			c.spoil(t, vm)
			refused(t, m.Boot(t.Context(), &vm.VM), c.want)
		})
	}
}

func TestBootGivesUpOnASilentJailer(t *testing.T) {
	t.Parallel()
	m, vm := newMonitor(t), newVM(t)
	ctx, cancel := context.WithCancel(t.Context())
	launch := vm.Launch
	vm.Launch = func(cmd *exec.Cmd) (<-chan struct{}, error) {
		defer cancel()
		*cmd = *exec.Command("sleep", "600")
		return launch(cmd)
	}
	refused(t, m.Boot(ctx, &vm.VM), "wait for Firecracker's API: context canceled")
}

func TestPause(t *testing.T) {
	t.Parallel()
	m, vm := boot(t)
	s := dial(t, m, vm)
	for range 2 {
		must(t, m.Pause(t.Context(), found(vm)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := m.Dial(ctx, found(vm))
	refused(t, err, "wait for the guest: context deadline exceeded")
	for range 2 {
		must(t, m.Resume(t.Context(), found(vm)))
	}
	equal(t, "count", s.ask("count"), "1")
}

func TestAMachineThatHasEnded(t *testing.T) {
	t.Parallel()
	m, vm := boot(t)
	must(t, m.Pause(t.Context(), found(vm)))
	waiting := make(chan error)
	go func() {
		_, err := m.Dial(t.Context(), found(vm))
		waiting <- err
	}()
	vm.Kill()
	refused(t, <-waiting, "the machine has ended")
	refused(t, m.Resume(t.Context(), found(vm)), "PATCH /vm: api.socket in Firecracker's jail: connect: connection refused")
}

func save(t *testing.T, m *firecracker.Monitor, vm *firecrackertest.VM) string {
	t.Helper()
	folder := t.TempDir()
	must(t, m.Pause(t.Context(), found(vm)))
	must(t, m.Save(t.Context(), found(vm), folder))
	return folder
}

func TestMemorySurvivesFiveRestores(t *testing.T) {
	t.Parallel()
	m, vm := boot(t)
	for i := 1; i <= 5; i++ {
		equal(t, "count", dial(t, m, vm).ask("count"), fmt.Sprint(i))
		folder := save(t, m, vm)
		vm.Kill()
		must(t, os.RemoveAll(vm.Dir))
		vm = newVM(t)
		vm.Name, vm.MemoryMiB = fmt.Sprint("restored-", i), 0 // The snapshot knows its size.
		must(t, m.Restore(t.Context(), &vm.VM, folder))
		must(t, os.RemoveAll(folder))
	}
	equal(t, "count", dial(t, m, vm).ask("count"), "6")
	equal(t, "rate limiters, on the console", strings.Count(vm.Output(), `"rate_limiter"`), 1)
}

func TestForksShareOnlyTheSnapshot(t *testing.T) {
	t.Parallel()
	m, vm := boot(t)
	s := dial(t, m, vm)
	s.ask("count")
	folder := save(t, m, vm)
	memory := filepath.Join(folder, "vm.memory")
	before, err := os.ReadFile(memory)
	must(t, err)
	equal(t, "the memory's size", len(before), 32<<20)
	var stat syscall.Stat_t
	must(t, syscall.Stat(memory, &stat))
	equal(t, "its owner and mode", fmt.Sprintf("%d %o", stat.Uid, stat.Mode), "0 100644")
	equal(t, "its zeros are holes", stat.Blocks*512 < 1<<20, true)
	left, _ := filepath.Glob(filepath.Join(vm.Dir, "jail", "saved.*"))
	equal(t, "files left in the jail", len(left), 0)

	for i := range 3 {
		fork := newVM(t)
		must(t, os.WriteFile(fork.ScratchDisk, fmt.Append(nil, "fork ", i), 0))
		must(t, m.Restore(t.Context(), &fork.VM, folder))
		s := dial(t, m, fork)
		equal(t, "count", s.ask("count"), "2")
		equal(t, "drives", s.ask("drives"), fmt.Sprintf("root disk, writable: false; fork %d, writable: true", i))
	}
	must(t, m.Resume(t.Context(), found(vm)))
	equal(t, "an answer over the connection from before", s.ask("count"), "")
	equal(t, "the original's count", dial(t, m, vm).ask("count"), "2")
	save(t, m, vm)
	after, err := os.ReadFile(memory)
	must(t, err)
	equal(t, "the snapshot is as it was", bytes.Equal(before, after), true)
}

func TestAFailedSaveLeavesNothing(t *testing.T) {
	t.Parallel()
	m, vm := boot(t)
	folder := t.TempDir()
	refused(t, m.Save(t.Context(), &vm.VM, folder), "unavailable while running")
	must(t, m.Pause(t.Context(), &vm.VM))
	taken := filepath.Join(folder, "vm.memory")
	must(t, os.WriteFile(taken, nil, 0o600))
	refused(t, m.Save(t.Context(), &vm.VM, folder), "file exists")
	must(t, os.Remove(taken))
	must(t, m.Save(t.Context(), &vm.VM, folder))
	must(t, m.Resume(t.Context(), &vm.VM))
	equal(t, "count", dial(t, m, vm).ask("count"), "1")
}

func TestRestoreRefusals(t *testing.T) {
	t.Parallel()
	m, original := boot(t)
	for name, c := range map[string]struct {
		spoil func(state, memory string, vm *firecrackertest.VM) error
		want  string
	}{
		"damaged state":  {func(state, _ string, _ *firecrackertest.VM) error { return os.Truncate(state, 50) }, "checksum is wrong"},
		"short memory":   {func(_, memory string, _ *firecrackertest.VM) error { return os.Truncate(memory, 1<<20) }, "memory file is smaller"},
		"no memory":      {func(_, memory string, _ *firecrackertest.VM) error { return os.Remove(memory) }, `vm.memory" in the jail: no such file`},
		"private memory": {func(_, memory string, _ *firecrackertest.VM) error { return os.Chmod(memory, 0o600) }, "permission denied"},
		"no scratch disk": {func(_, _ string, vm *firecrackertest.VM) error {
			vm.ScratchDisk = ""
			return nil
		}, "open /scratch: no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			folder, vm := save(t, m, original), newVM(t)
			must(t, c.spoil(filepath.Join(folder, "vm.state"), filepath.Join(folder, "vm.memory"), vm))
			refused(t, m.Restore(t.Context(), &vm.VM, folder), c.want)
		})
	}
}

func TestNew(t *testing.T) {
	t.Parallel()
	program, jailer := firecrackertest.Install(t, "v1.17.0")
	old, oldJailer := firecrackertest.Install(t, "v1.9.1")
	for _, c := range [][3]string{
		{old, oldJailer, "is v1.9.1, and Glovebox needs v1.17.0 or later"},
		{program, oldJailer, "is v1.17.0, but"},
		{jailer, program, `calls itself "Jailer v1.17.0"`},
		{program, jailer + ".gone", "run scripts/install-firecracker"},
	} {
		_, err := firecracker.New(c[0], c[1])
		refused(t, err, c[2])
	}

	// The jailer names a jail after the file that a link leads to.
	link := filepath.Join(t.TempDir(), "current")
	must(t, os.Symlink(program, link))
	m, err := firecracker.New(link, jailer)
	must(t, err)
	must(t, m.Boot(t.Context(), &newVM(t).VM))
}

func TestFind(t *testing.T) {
	program, jailer := firecrackertest.Install(t, firecrackertest.Version)
	other, _ := firecrackertest.Install(t, "v1.9.1")
	must(t, os.Remove(other))
	t.Setenv("PATH", filepath.Dir(other)+":"+filepath.Dir(program))
	gotProgram, gotJailer, err := firecracker.Find()
	must(t, err)
	equal(t, "programs", [2]string{gotProgram, gotJailer}, [2]string{program, jailer})

	t.Setenv("PATH", filepath.Dir(program))
	must(t, os.Remove(jailer))
	_, _, err = firecracker.Find()
	refused(t, err, "jailer is not installed; run scripts/install-firecracker")
}
