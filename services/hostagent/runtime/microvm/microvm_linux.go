// Package microvm is the `microvm` isolation: a Linux kernel of its own for each
// sandbox, under a [monitor.Monitor], around a guest that assembles the sandbox inside it.
//
// A kernel boots once for each template and size. It is saved before it has been told
// anything, and later machines are restored from that. A large one, or one with a scratch disk or a volume, boots anew.
package microvm

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/confine"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/image"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/monitor"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/seed"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

const (
	// maxSeeds bounds the booted kernels that are kept on disk.
	maxSeeds = 8
	// maxSeedMiB leaves out machines that are quicker to boot than to save: Firecracker writes all of their memory.
	maxSeedMiB = 2048
)

// Config is what the runtime is made from.
type Config struct {
	Slots   *slot.Slots
	Monitor monitor.Monitor
	// Link is how the monitor's guests reach the host, as in [channel.LinkVariable].
	Link string
	// Emulated is set if the monitor emulates the processor.
	Emulated bool
	// Processor is equal on two hosts if a machine can go from one to the other.
	Processor string
	// Image is the folder of [image.Part].
	Image string
	Disks image.Disks
	Trust *guestv1.Trust
}

// Runtime starts `microvm` sandboxes.
type Runtime struct {
	*slot.Slots
	config      Config
	seeds       *seed.Cache
	description *gloveboxv1.Runtime
}

// New starts nothing.
func New(config Config) (r *Runtime, err error) {
	r = &Runtime{Slots: config.Slots, config: config, description: &gloveboxv1.Runtime{
		Isolation:      "microvm",
		Program:        config.Monitor.Program(),
		Emulated:       config.Emulated,
		Preserves:      []string{runtime.Files, runtime.Memory},
		SnapshotFormat: fmt.Sprintf("microvm-1 %s erofs %s %s", config.Monitor.Program(), config.Disks.Version, config.Processor),
		Differences:    []string{runtime.Spliced},
	}}
	if r.seeds, err = seed.Open(r.DataDir+"/seeds", maxSeeds); err != nil {
		return nil, err
	}
	return r, image.WriteInitrd(r.initrd(), config.Image, r.Guest())
}

func (r *Runtime) initrd() string { return r.DataDir + "/initrd" }

// Describe implements [runtime.Runtime].
func (r *Runtime) Describe() *gloveboxv1.Runtime { return r.description }

// Trust implements [runtime.OwnKernel].
func (r *Runtime) Trust() *guestv1.Trust { return r.config.Trust }

// Prepare implements [runtime.Preparer].
func (r *Runtime) Prepare(ctx context.Context, root template.Template) error {
	return r.config.Disks.Ensure(ctx, root)
}

// Wipe removes the booted kernels, which know their templates.
func (r *Runtime) Wipe() error { return r.seeds.Wipe() }

// Start implements [runtime.Runtime].
func (r *Runtime) Start(ctx context.Context, shape *hostv1.Shape, root template.Template) (runtime.Instance, *guestv1.Setup, error) {
	setup, err := confine.OwnKernel(shape, r.Trust(), false)
	if err != nil {
		return nil, nil, err
	}
	if shape.DiskMib == 0 && len(shape.Volumes) == 0 && shape.MemoryMib <= maxSeedMiB {
		started, err := r.start(shape, root, func(i *instance) error {
			key := fmt.Sprint(root.Digest, " ", i.vm.CPUs, " ", i.vm.MemoryMiB)
			return r.seeds.Use(ctx, key, func(folder string) error { return i.plant(ctx, folder) }, func(folder string) error { return i.restore(ctx, folder) })
		})
		if err == nil || ctx.Err() != nil {
			return started, setup, err
		}
		slog.Warn("a microVM boots without its saved kernel", "error", err)
	}
	started, err := r.start(shape, root, func(i *instance) error { return i.boot(ctx, shape) })
	return started, setup, err
}

// Restore implements [runtime.Runtime].
func (r *Runtime) Restore(ctx context.Context, shape *hostv1.Shape, root template.Template, folder string) (runtime.Instance, *guestv1.Setup, error) {
	instance, err := r.start(shape, root, func(i *instance) error { return i.restore(ctx, folder) })
	return instance, nil, err
}

func (r *Runtime) start(shape *hostv1.Shape, root template.Template, launch func(*instance) error) (runtime.Instance, error) {
	const (
		// kernelMiB is for the kernel, the guest and the inputs. Only what is touched costs the host anything.
		kernelMiB = 256
		// monitorMiB also covers an emulator's translated code.
		monitorMiB = 224
		// The guest gets a share of its own, as under `process`.
		guestMilliCPUs, monitorThreads = 1000, 256
	)
	cpus, memory := (shape.MilliCpus+999)/1000, shape.MemoryMib+shape.MemoryMib/32+kernelMiB
	memory += memory % 2
	taken, err := r.Take(cgroup.Limits{MilliCPUs: shape.MilliCpus + guestMilliCPUs, MemoryBytes: uint64(memory+monitorMiB) << 20, Processes: cpus + monitorThreads})
	if err != nil {
		return nil, err
	}
	i := r.instanceIn(taken)
	i.vm.CPUs, i.vm.MemoryMiB = cpus, memory
	i.vm.Kernel, i.vm.Initrd, i.vm.RootDisk = r.config.Image+image.KernelFile, r.initrd(), r.config.Disks.Path(root)
	i.vm.KernelArguments = fmt.Sprintf("%s GOMAXPROCS=1 GOMEMLIMIT=96MiB %s=%s", kernelArguments, channel.LinkVariable, r.config.Link)
	if len(shape.Volumes) > 0 {
		i.vm.KernelArguments += fmt.Sprintf(" %s=%d", channel.VolumesVariable, len(shape.Volumes))
	}
	if err = i.noteRootDisk(); err == nil {
		err = i.Explain(launch(i))
	}
	if err != nil {
		return nil, errors.Join(err, i.Destroy())
	}
	return i, nil
}

// kernelArguments leave out what slows a boot, or wakes an idle machine.
const kernelArguments = "quiet loglevel=3 cryptomgr.notests nowatchdog audit=0 transparent_hugepage=never"

// Recover implements [runtime.Runtime].
func (r *Runtime) Recover() (instances []runtime.Instance, err error) {
	found, err := r.Find()
	for _, taken := range found {
		i := r.instanceIn(taken)
		i.found = true
		instances = append(instances, i)
	}
	return instances, err
}
