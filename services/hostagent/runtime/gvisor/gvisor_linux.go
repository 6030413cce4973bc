// Package gvisor is the `gvisor` isolation: runsc, with ids of its own and a
// network that has only a loopback interface, around a guest that assembles the sandbox inside it.
package gvisor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/glovebox-dev/glovebox/services/hostagent/template"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/confine"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
)

// Config is what the runtime is made from.
type Config struct {
	Slots *slot.Slots
	Runsc Runsc
	// Platform is one of [Platforms].
	Platform string
	Trust    *guestv1.Trust
}

// Runtime starts `gvisor` sandboxes.
type Runtime struct {
	*slot.Slots
	config      Config
	description *gloveboxv1.Runtime
}

// Platforms are the ways in which runsc might catch system calls here, the fastest first.
func Platforms(processor runtime.Processor) []string {
	// Inside a virtual machine, kvm is the slowest.
	if processor.Virtualization() == nil && !slices.Contains(processor, "hypervisor") {
		return []string{"kvm", "systrap", "ptrace"}
	}
	return []string{"systrap", "ptrace"}
}

// New starts nothing.
func New(config Config) *Runtime {
	return &Runtime{Slots: config.Slots, config: config, description: &gloveboxv1.Runtime{
		Isolation:      "gvisor",
		Program:        fmt.Sprintf("runsc %s (%s)", config.Runsc.Version, config.Platform),
		Preserves:      []string{runtime.Files, runtime.Memory},
		SnapshotFormat: fmt.Sprintf("gvisor-1 %s %s %s", config.Runsc.Version, config.Platform, runtime.ThisProcessor().Fingerprint()),
		Differences: []string{
			runtime.Spliced, runtime.OpenProc, runtime.ListsByMount, runtime.KillsOneThread, runtime.LooseLimits, runtime.RootChangesInputs, runtime.NoDevTTY,
		},
	}}
}

// Describe implements [runtime.Runtime].
func (r *Runtime) Describe() *gloveboxv1.Runtime { return r.description }

// Trust implements [runtime.OwnKernel].
func (r *Runtime) Trust() *guestv1.Trust { return r.config.Trust }

// Start implements [runtime.Runtime].
func (r *Runtime) Start(ctx context.Context, shape *hostv1.Shape, root template.Template) (runtime.Instance, *guestv1.Setup, error) {
	setup, err := confine.OwnKernel(shape, r.Trust(), true)
	if err != nil {
		return nil, nil, err
	}
	instance, err := r.start(ctx, shape, root, "")
	return instance, setup, err
}

// Restore implements [runtime.Runtime].
func (r *Runtime) Restore(ctx context.Context, shape *hostv1.Shape, root template.Template, folder string) (runtime.Instance, *guestv1.Setup, error) {
	instance, err := r.start(ctx, shape, root, folder)
	return instance, nil, err
}

func (r *Runtime) start(ctx context.Context, shape *hostv1.Shape, root template.Template, snapshot string) (runtime.Instance, error) {
	size := size{MilliCPUs: shape.MilliCpus, Memory: int64(shape.MemoryMib) << 20, Processes: shape.MaxProcesses}
	taken, err := r.Take(size.outerLimits())
	if err != nil {
		return nil, err
	}
	i := &instance{Slot: taken, runtime: r, size: size}
	if err := i.start(ctx, shape, root, snapshot); err != nil {
		return nil, errors.Join(err, i.Destroy())
	}
	return i, nil
}

// Recover implements [runtime.Runtime].
func (r *Runtime) Recover() (instances []runtime.Instance, err error) {
	found, err := r.Find()
	for _, taken := range found {
		i := &instance{Slot: taken, runtime: r}
		i.recoverSize()
		instances = append(instances, i)
	}
	return instances, err
}
