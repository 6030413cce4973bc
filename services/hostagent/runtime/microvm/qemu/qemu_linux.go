// Package qemu runs microVMs under QEMU, with hardware virtualization or without.
//
// QEMU runs under the machine's own id, in empty namespaces and with its own syscall
// filter. Every file and socket of the machine reaches it as a descriptor.
package qemu

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

const (
	program = "qemu-system-x86_64"
	// stateFile is QEMU's migration stream.
	stateFile = "/vm.state"
)

// Monitor implements [monitor.Monitor].
type Monitor struct {
	path, version string
	// counterKHz is set under emulation.
	counterKHz int
}

var versionNumber = regexp.MustCompile(`version (\d+\.\d+)`)

// New finds QEMU. Without emulate, its machines open /dev/kvm.
func New(ctx context.Context, emulate bool) (*Monitor, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return nil, errors.New("QEMU is not installed (apt-get install qemu-system-x86)")
	}
	said, _ := exec.CommandContext(ctx, path, "--version").Output()
	match := versionNumber.FindSubmatch(said)
	if match == nil {
		return nil, errors.New("QEMU does not give its version")
	}
	m := &Monitor{path: path, version: string(match[1])}
	if emulate {
		m.counterKHz = measureCounter()
	}
	return m, nil
}

// Program implements [monitor.Monitor].
func (m *Monitor) Program() string { return "qemu " + m.version }

// EmulatedProcessor is equal on two hosts if an emulated machine's clock runs right on both.
func (m *Monitor) EmulatedProcessor() string {
	return fmt.Sprintf("emulated-%dMHz", (m.counterKHz+5000)/10000*10)
}

// Boot implements [monitor.Monitor].
func (m *Monitor) Boot(ctx context.Context, vm *monitor.VM) error {
	if err := m.launch(vm); err != nil {
		return err
	}
	return m.Resume(ctx, vm)
}

// Restore implements [monitor.Monitor].
func (m *Monitor) Restore(ctx context.Context, vm *monitor.VM, folder string) error {
	state, err := os.Open(folder + stateFile)
	if err != nil {
		return err
	}
	defer state.Close()
	if err := m.launch(vm, "-incoming", "defer"); err != nil {
		return err
	}
	return control(ctx, vm, func(s *session) error {
		if err := s.migrate("migrate-incoming", state); err != nil {
			return err
		}
		return s.call("cont", nil, nil)
	})
}

// Pause implements [monitor.Monitor].
func (m *Monitor) Pause(ctx context.Context, vm *monitor.VM) error {
	return control(ctx, vm, func(s *session) error { return s.call("stop", nil, nil) })
}

// Resume implements [monitor.Monitor].
func (m *Monitor) Resume(ctx context.Context, vm *monitor.VM) error {
	return control(ctx, vm, func(s *session) error {
		// A save that was cut short would stop the machine again at its end.
		return errors.Join(s.call("migrate_cancel", nil, nil), s.call("cont", nil, nil))
	})
}

// Save implements [monitor.Monitor].
func (m *Monitor) Save(ctx context.Context, vm *monitor.VM, folder string) error {
	state, err := os.OpenFile(folder+stateFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(control(ctx, vm, func(s *session) error {
		if err := s.call("migrate-set-parameters", map[string]any{"max-bandwidth": 1 << 40}, nil); err != nil {
			return err
		}
		return s.migrate("migrate", state)
	}), state.Close())
}

func (m *Monitor) launch(vm *monitor.VM, more ...string) (err error) {
	cmd := exec.Command(m.path)
	defer func() {
		for _, file := range cmd.ExtraFiles {
			_ = file.Close()
		}
	}()
	pass := func(file *os.File, openErr error) string {
		cmd.ExtraFiles, err = append(cmd.ExtraFiles, file), errors.Join(err, openErr)
		return strconv.Itoa(2 + len(cmd.ExtraFiles))
	}
	passFile := func(path string) string { return "/proc/self/fd/" + pass(os.Open(path)) }
	socket := func(name string) string {
		return fmt.Sprintf("socket,id=%s,server=on,wait=off,fd=%s", name, pass(listen(vm, name)))
	}
	user := &syscall.Credential{Uid: uint32(vm.ID), Gid: uint32(vm.ID)}
	accelerator, processor, kernelArguments := "kvm", "host", "console=ttyS0 reboot=t panic=-1 pci=off "
	if m.counterKHz != 0 {
		// A later processor's features only slow an emulator down.
		accelerator, processor = "tcg,tb-size=128", "Nehalem"
		// The kernel cannot time an emulated processor, and hangs trying.
		kernelArguments += fmt.Sprintf("tsc_early_khz=%d tsc=reliable no_timer_check ", m.counterKHz)
		// With random addresses, each start of a program has all its code translated anew.
		kernelArguments += "norandmaps mitigations=off init_on_alloc=0 "
	} else {
		var device unix.Stat_t
		err = unix.Stat("/dev/kvm", &device)
		user.Groups = []uint32{device.Gid}
	}
	cmd.Args = append(cmd.Args,
		"-S", "-nodefaults", "-no-user-config", "-display", "none", "-no-reboot", "-serial", "stdio",
		"-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny",
		"-accel", accelerator, "-cpu", processor, "-machine", "microvm,acpi=on,pit=on,pic=on,rtc=on,usb=off,pcie=off,mem-merge=off",
		"-smp", fmt.Sprint(vm.CPUs), "-m", fmt.Sprint(vm.MemoryMiB),
		"-kernel", passFile(vm.Kernel), "-initrd", passFile(vm.Initrd), "-append", kernelArguments+vm.KernelArguments,
		"-chardev", socket(controlSocket), "-mon", "mode=control,chardev="+controlSocket,
		"-device", "virtio-serial-device,max_ports=3",
		"-chardev", socket(dataSocket), "-device", "virtserialport,name="+channel.DataPort+",chardev="+dataSocket,
		"-chardev", socket(bellSocket), "-device", "virtserialport,name="+channel.BellPort+",chardev="+bellSocket,
		"-drive", "id=root,if=none,format=raw,readonly=on,file.locking=off,file="+passFile(vm.RootDisk), "-device", "virtio-blk-device,drive=root",
	)
	addDisk := func(id, path string) {
		cmd.Args = append(cmd.Args, "-drive", "id="+id+",if=none,format=raw,cache=unsafe,file.locking=off,file="+passFile(path), "-device", "virtio-blk-device,drive="+id)
	}
	if vm.ScratchDisk != "" {
		addDisk("scratch", vm.ScratchDisk)
	}
	for index, path := range vm.Volumes {
		addDisk(fmt.Sprint("volume", index), path)
	}
	if err != nil {
		return err
	}
	cmd.Args, cmd.Dir, cmd.Env = append(cmd.Args, more...), "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user, Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS}
	return runtime.OnThrowawayThread(func() error {
		_, err := vm.Launch(cmd)
		return err
	})
}
