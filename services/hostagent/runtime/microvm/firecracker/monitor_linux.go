package firecracker

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/firecracker-microvm/firecracker-go-sdk/client/models"
	"github.com/firecracker-microvm/firecracker-go-sdk/client/operations"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
)

const (
	// MaxCPUs is the most processors that Firecracker gives a machine.
	MaxCPUs = 32

	// kernelArguments replace Firecracker's own, which forbid modules and turn off the serial port.
	// A reset through the keyboard controller is the one way for a guest to end Firecracker.
	kernelArguments = "console=ttyS0 reboot=k panic=-1 i8042.noaux i8042.nomux i8042.dumbkbd swiotlb=noforce"
	// guestCID can be the same everywhere, since the host's end is a Unix socket in the jail.
	guestCID = 3

	// What each drive may do in a second.
	driveBytes      = 256 << 20
	driveOperations = 20_000
)

// Monitor implements [monitor.Monitor].
type Monitor struct {
	// DriveBytes and DriveOperations, if set, replace what a drive may do in a second.
	DriveBytes, DriveOperations int64

	firecracker, jailer, version string
}

var _ monitor.Monitor = (*Monitor)(nil)

// Program implements [monitor.Monitor].
func (m *Monitor) Program() string { return "firecracker " + strings.TrimPrefix(m.version, "v") }

// Boot implements [monitor.Monitor].
func (m *Monitor) Boot(ctx context.Context, vm *monitor.VM) error {
	if vm.CPUs < 1 || vm.CPUs > MaxCPUs {
		return fmt.Errorf("a Firecracker machine has 1 to %d processors, not %d", MaxCPUs, vm.CPUs)
	}
	drives := disks(vm)
	api, err := m.start(ctx, vm, append(drives, share{name: kernelFile, source: vm.Kernel}, share{name: initrdFile, source: vm.Initrd}))
	if err != nil {
		return err
	}
	if _, err := api.PutMachineConfiguration(&operations.PutMachineConfigurationParams{Context: ctx, Body: &models.MachineConfiguration{
		VcpuCount: new(int64(vm.CPUs)), MemSizeMib: new(int64(vm.MemoryMiB)),
	}}); err != nil {
		return err
	}
	if _, err := api.PutGuestBootSource(&operations.PutGuestBootSourceParams{Context: ctx, Body: &models.BootSource{
		KernelImagePath: new("/" + kernelFile), InitrdPath: "/" + initrdFile,
		BootArgs: strings.TrimSpace(kernelArguments + " " + vm.KernelArguments),
	}}); err != nil {
		return err
	}
	// The guest finds them in this order. Neither is a root device to Firecracker, since the initrd mounts them.
	for _, drive := range drives {
		if _, err := api.PutGuestDriveByID(&operations.PutGuestDriveByIDParams{Context: ctx, DriveID: drive.name, Body: &models.Drive{
			DriveID: &drive.name, PathOnHost: new("/" + drive.name), IsReadOnly: new(!drive.writable), IsRootDevice: new(false),
			RateLimiter: &models.RateLimiter{Bandwidth: perSecond(cmp.Or(m.DriveBytes, driveBytes)), Ops: perSecond(cmp.Or(m.DriveOperations, driveOperations))},
		}}); err != nil {
			return err
		}
	}
	if _, err := api.PutGuestVsock(&operations.PutGuestVsockParams{Context: ctx, Body: &models.Vsock{
		GuestCid: new(int64(guestCID)), UdsPath: new("/" + vsockSocket),
	}}); err != nil {
		return err
	}
	_, err = api.CreateSyncAction(&operations.CreateSyncActionParams{Context: ctx, Info: &models.InstanceActionInfo{
		ActionType: new(models.InstanceActionInfoActionTypeInstanceStart),
	}})
	return err
}

func disks(vm *monitor.VM) []share {
	shares := []share{{name: rootDisk, source: vm.RootDisk}}
	if vm.ScratchDisk != "" {
		shares = append(shares, share{name: scratchDisk, source: vm.ScratchDisk, writable: true})
	}
	for index, path := range vm.Volumes {
		shares = append(shares, share{name: fmt.Sprint("volume", index), source: path, writable: true})
	}
	return shares
}

func perSecond(size int64) *models.TokenBucket {
	return &models.TokenBucket{Size: &size, RefillTime: new(int64(1000))}
}

// Pause implements [monitor.Monitor].
func (*Monitor) Pause(ctx context.Context, vm *monitor.VM) error {
	return setState(ctx, vm, models.VMStatePaused)
}

// Resume implements [monitor.Monitor].
func (*Monitor) Resume(ctx context.Context, vm *monitor.VM) error {
	return setState(ctx, vm, models.VMStateResumed)
}

func setState(ctx context.Context, vm *monitor.VM, state string) error {
	_, err := newClient(jailOf(vm)).PatchVM(&operations.PatchVMParams{Context: ctx, Body: &models.VM{State: &state}})
	return err
}
