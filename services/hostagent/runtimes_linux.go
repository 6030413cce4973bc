package hostagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/cgroup"
	"github.com/glovebox-dev/glovebox/services/hostagent/pool"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/gvisor"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/process"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/slot"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Isolations are those that a host can offer, from the thinnest.
var Isolations = []string{"process", "gvisor", "microvm"}

// opened is a runtime, and the instances that an earlier host agent left in it.
type opened struct {
	runtime runtime.Runtime
	left    []runtime.Instance
}

// openRuntimes offers an isolation only once a sandbox of it has started.
func (a *agent) openRuntimes(ctx context.Context, trust runtime.Trust) (map[runtime.Runtime][]runtime.Instance, error) {
	a.runtimes, a.unavailable = map[string]runtime.Runtime{}, map[string]string{}
	left := map[runtime.Runtime][]runtime.Instance{}
	open := map[string]func(context.Context, runtime.Trust) (opened, error){"process": a.openProcess, "gvisor": a.openGvisor, "microvm": a.openMicroVM}
	for _, isolation := range Isolations {
		named := slices.Contains(a.Isolations, isolation)
		found, err := opened{}, errors.New("the operator has left it out of --isolations")
		if named || len(a.Isolations) == 0 {
			found, err = open[isolation](ctx, trust)
		}
		switch {
		case err == nil:
			a.runtimes[isolation], left[found.runtime] = found.runtime, found.left
		case named || ctx.Err() != nil || isolation == "process" && len(a.Isolations) == 0:
			return nil, errors.Join(fmt.Errorf("isolation %s: %w", isolation, err), a.closeUnused(left))
		default:
			slog.Info("an isolation is not offered", "isolation", isolation, "because", err)
			a.unavailable[isolation] = forTenants(err)
			a.abandon(isolation)
		}
	}
	return left, nil
}

// closeUnused leaves alone the runtimes whose sandboxes the next host agent may take over.
func (a *agent) closeUnused(left map[runtime.Runtime][]runtime.Instance) (err error) {
	for rt, instances := range left {
		if len(instances) == 0 {
			err = errors.Join(err, rt.Close())
		}
	}
	return err
}

// abandon ends the sandboxes of an isolation that an earlier host agent offered, since nothing would keep their deadlines.
func (a *agent) abandon(isolation string) {
	if _, err := os.Stat(filepath.Join(a.RunDir, isolation)); err != nil {
		return
	}
	slots, err := a.openSlots(isolation)
	if err == nil {
		var found []*slot.Slot
		found, err = slots.Find()
		for _, taken := range found {
			err = errors.Join(err, taken.Destroy())
		}
		err = errors.Join(err, slots.Close())
	}
	if err != nil {
		slog.Error("cannot clean up after the last host agent", "isolation", isolation, "error", err)
	}
}

func (a *agent) cgroupFolder(isolation string) string {
	if isolation == "process" {
		return "glovebox-" + a.HostID
	}
	return "glovebox-" + a.HostID + "." + isolation
}

func (a *agent) openSlots(isolation string) (*slot.Slots, error) {
	return slot.Open(slot.Config{
		StateDir: filepath.Join(a.RunDir, isolation), DataDir: filepath.Join(a.DataDir, isolation), CgroupFolder: a.cgroupFolder(isolation), GuestBinary: a.GuestBinary,
	})
}

// firstThatStarts tries the ways to set up a runtime in turn, since which of them work depends on the kernel.
// use returns the runtime as it is with one. All those share their state, and the first recovers it.
func (a *agent) firstThatStarts(ctx context.Context, shared runtime.Runtime, ways []string, use func(way string) (runtime.Runtime, error)) (found opened, err error) {
	base, err := a.templates.Resolve(template.Base)
	if err != nil {
		return found, err
	}
	left, err := shared.Recover()
	if err != nil {
		return found, fmt.Errorf("find the sandboxes of the last host agent: %w", err)
	}
	var failures error
	for _, way := range ways {
		var trial *pool.Machine
		rt, err := use(way)
		if err == nil {
			trial, err = pool.Boot(context.WithoutCancel(ctx), rt, fleet.DefaultShape(rt.Describe().Isolation), base)
		}
		if err == nil {
			if failures != nil {
				slog.Warn("using a slower way to start sandboxes", "way", way, "because", failures)
			}
			return opened{rt, left}, trial.Destroy()
		}
		failures = errors.Join(failures, fmt.Errorf("with %s: %w", way, err))
	}
	if len(left) == 0 {
		failures = errors.Join(failures, shared.Close())
	}
	return found, fmt.Errorf("%w: %w", errTrial, failures)
}

var errTrial = errors.New("a trial start failed")

// forTenants keeps the host's paths and mirrors out of a reason that any tenant may be told.
func forTenants(err error) string {
	const more = "; the host's log says why"
	switch {
	case errors.Is(err, errTrial):
		return errTrial.Error() + more
	case strings.ContainsAny(strings.ReplaceAll(err.Error(), "/dev/kvm", ""), "/\n"):
		return "it could not be set up" + more
	}
	return err.Error()
}

// diskRate keeps a sandbox's writes from queueing ahead of its neighbours' and of every commit.
func (c Config) diskRate() cgroup.DiskRate {
	const defaultMiB, defaultOperations = 256, 20_000
	mib := uint64(cmp.Or(c.DiskRateMiB, defaultMiB))
	return cgroup.DiskRate{Bytes: mib << 20, Operations: mib * defaultOperations / defaultMiB}
}

func (a *agent) openProcess(ctx context.Context, trust runtime.Trust) (opened, error) {
	cgroups, err := cgroup.Open(a.cgroupFolder("process"))
	if err != nil {
		return opened{}, err
	}
	rt, err := process.New(process.Config{
		StateDir: filepath.Join(a.RunDir, "process"), DiskDir: filepath.Join(a.DataDir, "disks"), GuestBinary: a.GuestBinary, Cgroups: cgroups, Trust: trust,
		DiskRate: a.diskRate(),
	})
	if err != nil {
		return opened{}, errors.Join(err, cgroups.Close())
	}
	ways := process.OCIRuntimes
	if a.OCIRuntime != "" {
		ways = []string{a.OCIRuntime}
	}
	return a.firstThatStarts(ctx, rt, ways, func(name string) (runtime.Runtime, error) { return rt, rt.Use(name) })
}

func (a *agent) openGvisor(ctx context.Context, trust runtime.Trust) (opened, error) {
	runsc, err := gvisor.Examine(ctx, cmp.Or(a.Runsc, "runsc"))
	if err != nil && a.Runsc == "" {
		var folder string
		if folder, err = a.templates.EnsurePart(ctx, gvisor.Part, false, cmp.Or(a.Progress, io.Discard)); err == nil {
			runsc, err = gvisor.Examine(ctx, folder+gvisor.PartProgram)
		}
	}
	if err != nil {
		return opened{}, err
	}
	slots, err := a.openSlots("gvisor")
	if err != nil {
		return opened{}, err
	}
	on := func(platform string) runtime.Runtime {
		return gvisor.New(gvisor.Config{Slots: slots, Runsc: runsc, Platform: platform, Trust: trust.ForGuest()})
	}
	platforms := gvisor.Platforms(runtime.ThisProcessor())
	return a.firstThatStarts(ctx, on(platforms[0]), platforms, func(platform string) (runtime.Runtime, error) { return on(platform), nil })
}

func (a *agent) describeRuntimes() (all []*gloveboxv1.Runtime) {
	for _, isolation := range Isolations {
		if rt := a.runtimes[isolation]; rt != nil {
			all = append(all, rt.Describe())
		} else {
			all = append(all, &gloveboxv1.Runtime{Isolation: isolation, Unavailable: a.unavailable[isolation]})
		}
	}
	return all
}
