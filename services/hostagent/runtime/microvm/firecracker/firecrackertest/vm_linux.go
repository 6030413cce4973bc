package firecrackertest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

// VM is a machine with made-up files, whose process ends with the test.
type VM struct {
	monitor.VM
	// Process and Ended are set by Launch.
	Process *os.Process
	Ended   <-chan struct{}

	output string
}

var machines atomic.Int32

// NewVM returns a machine with a scratch disk, in a folder whose path is too long for a socket's address.
func NewVM(t testing.TB) *VM {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Fatal("a jail needs root: run `make test`")
	}
	top := t.TempDir()
	vm := &VM{output: filepath.Join(top, "output")}
	vm.Name, vm.ID, vm.CPUs, vm.MemoryMiB = "machine-1", 2_000_000_000+int(machines.Add(1)), 1, 32
	vm.Dir = filepath.Join(top, strings.Repeat("long", 30))
	must(t, os.Mkdir(vm.Dir, 0o700))
	write := func(folder, name, content string, mode os.FileMode) string {
		path := filepath.Join(folder, name)
		must(t, os.WriteFile(path, []byte(content), mode))
		must(t, os.Chmod(path, mode))
		return path
	}
	vm.Kernel = write(top, "vmlinux", elfMagic, 0o644)
	vm.Initrd = write(top, "initrd.cpio", "initrd", 0o644)
	vm.RootDisk = write(top, "root.erofs", "root disk", 0o644)
	vm.ScratchDisk = write(vm.Dir, "scratch.ext4", "scratch disk", 0o600)
	must(t, os.Chown(vm.ScratchDisk, vm.ID, vm.ID))

	vm.Launch = func(cmd *exec.Cmd) (<-chan struct{}, error) {
		output, err := os.Create(vm.output)
		if err != nil {
			return nil, err
		}
		defer output.Close()
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = output, output, &syscall.SysProcAttr{Setsid: true}
		if err := cmd.Start(); err != nil {
			return nil, err
		}
		ended := make(chan struct{})
		go func() {
			_ = cmd.Wait()
			close(ended)
		}()
		vm.Process, vm.Ended = cmd.Process, ended
		t.Cleanup(vm.Kill)
		return ended, nil
	}
	return vm
}

// Kill returns once the machine's process has ended.
func (vm *VM) Kill() {
	_ = vm.Process.Kill()
	<-vm.Ended
}

// Output is what the programs have printed: their complaints, and a line for each request.
func (vm *VM) Output() string {
	output, _ := os.ReadFile(vm.output)
	return string(output)
}
