// Package monitor is the seam between the microVM runtime and the program that runs its machines.
package monitor

import (
	"context"
	"net"
	"os/exec"
)

// VM is one machine. A restarted host agent passes the same Name, Dir and ID, and nothing else, for one that it has found.
type VM struct {
	// Name is unique on the host: up to 32 lower-case letters, digits and hyphens.
	Name string
	// Dir is an empty folder on a disk, which is the monitor's and is removed with the machine.
	// Its path may be too long for a socket's address.
	Dir string
	// ID is the uid and gid that the monitor must run as. Nothing else on the host has it.
	ID int

	CPUs, MemoryMiB uint32
	// Kernel, an uncompressed image, Initrd and RootDisk are shared by many machines. Anyone
	// may read them, and nobody may change them. They may be on another file system than Dir.
	Kernel, Initrd, RootDisk string
	// ScratchDisk is empty, or a file in Dir that belongs to ID. The guest finds it after RootDisk.
	ScratchDisk string
	// Volumes are like ScratchDisk, and the guest finds them after it.
	Volumes []string
	// KernelArguments go after those that the monitor needs for its own devices.
	KernelArguments string
	// Launch starts the monitor's program in the machine's cgroup, and in a session of its own, so that it
	// outlives the host agent. It takes its output, and reaps it. The channel closes when it has ended.
	// It must be called on a throwaway thread, which may be in namespaces made for the program.
	Launch func(*exec.Cmd) (ended <-chan struct{}, err error)
}

// Monitor runs machines without a network device. It keeps no state of its own.
// After an error from Boot or Restore the caller kills the machine's cgroup, and removes Dir.
type Monitor interface {
	// Program is its name and version. A snapshot opens only under the same one.
	Program() string
	// Boot returns once the machine's processors run.
	Boot(ctx context.Context, vm *VM) error
	// Restore is Boot, from what Save wrote. It only reads folder, whose files anyone may read
	// who gets to them. The caller may remove them once it returns, and has put the disks back.
	Restore(ctx context.Context, vm *VM, folder string) error
	// Dial opens the channel. It waits for the guest until ctx ends, or the monitor has.
	Dial(ctx context.Context, vm *VM) (net.Conn, error)
	// Pause stops the processors, and Resume lets them go on. Either does nothing if that is already so.
	Pause(ctx context.Context, vm *VM) error
	Resume(ctx context.Context, vm *VM) error
	// Save writes the memory and devices of a paused machine into folder, as files whose names begin with "vm.".
	// It may break the channel without a sign, even if it fails: close that, and Dial again after Resume.
	Save(ctx context.Context, vm *VM, folder string) error
}
