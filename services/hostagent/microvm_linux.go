package hostagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	goruntime "runtime"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/image"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/qemu"
)

// chooseMonitor says whether the processor must be emulated, and which monitor goes with that.
func chooseMonitor(virtualization error, named string, allowEmulation bool) (monitor string, emulated bool, err error) {
	switch {
	case goruntime.GOARCH != "amd64":
		return "", false, errors.New("the guest image exists only for amd64")
	case virtualization == nil:
		return cmp.Or(named, "firecracker"), false, nil
	case named == "firecracker":
		return "", false, fmt.Errorf("%w, which Firecracker needs", virtualization)
	case !allowEmulation:
		return "", false, fmt.Errorf("%w; for trials, an operator can start the host with --allow-emulation", virtualization)
	}
	return "qemu", true, nil
}

func (a *agent) openMicroVM(ctx context.Context, trust runtime.Trust) (opened, error) {
	processor := runtime.ThisProcessor()
	name, emulated, err := chooseMonitor(processor.Virtualization(), a.Monitor, a.AllowEmulation)
	if err != nil {
		return opened{}, err
	}
	config := microvm.Config{Emulated: emulated, Processor: processor.Fingerprint(), Trust: trust.ForGuest()}
	if name == "qemu" {
		err = useQEMU(ctx, &config)
	} else {
		err = useFirecracker(&config, a.diskRate())
	}
	if err != nil {
		return opened{}, err
	}
	if config.Disks, err = image.FindDisks(ctx); err != nil {
		return opened{}, err
	}
	if config.Image, err = a.templates.EnsurePart(ctx, image.Part, false, cmp.Or(a.Progress, io.Discard)); err != nil {
		return opened{}, err
	}
	if config.Slots, err = a.openSlots("microvm"); err != nil {
		return opened{}, err
	}
	rt, err := microvm.New(config)
	if err != nil {
		return opened{}, err
	}
	return a.firstThatStarts(ctx, rt, []string{name}, func(string) (runtime.Runtime, error) { return rt, nil })
}

func useQEMU(ctx context.Context, config *microvm.Config) error {
	found, err := qemu.New(ctx, config.Emulated)
	if err != nil {
		return err
	}
	if config.Monitor, config.Link = found, channel.BySerial; config.Emulated {
		config.Processor = found.EmulatedProcessor()
	}
	return nil
}

func useFirecracker(config *microvm.Config, rate cgroup.DiskRate) error {
	program, jailer, err := firecracker.Find()
	if err != nil {
		return err
	}
	// What a machine's state means depends on the host's kernel too.
	kernel, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	config.Link, config.Processor = channel.ByVsock, config.Processor+" linux "+majorMinor.FindString(string(kernel))
	monitor, err := firecracker.New(program, jailer)
	if err != nil {
		return err
	}
	monitor.DriveBytes, monitor.DriveOperations = int64(rate.Bytes), int64(rate.Operations)
	config.Monitor = monitor
	return nil
}

var majorMinor = regexp.MustCompile(`^\d+\.\d+`)
