package main

import (
	"context"
	"fmt"
)

// idle measures what a sandbox that has run a command takes while it does nothing.
func idle(ctx context.Context) error {
	return withInstance(func(g *instance) error {
		before, err := g.memory(ctx)
		if err != nil {
			return err
		}
		if _, err := g.resize(ctx, nil, *alive); err != nil {
			return err
		}
		after, err := g.memory(ctx)
		if err != nil {
			return err
		}
		if after.guests != *alive {
			return fmt.Errorf("found %d guests, not %d", after.guests, *alive)
		}
		each := func(kib float64) float64 { return kib / 1024 / float64(*alive) }
		inside, services := each(after.inside), each(after.services-before.services)
		fmt.Printf("MiB for each of %d sandboxes: %.2f inside, %.2f in the services\n", *alive, inside, services)
		fmt.Printf("the machine's available memory, which counts the kernel's share, fell by %.2f each\n", each(before.available-after.available))
		atMost("proportional MiB for each idle sandbox", inside+services, 5)
		return nil
	}, "--pool-min=-1", "--overcommit=1000")
}

// memoryUse is in KiB. The first two are proportional set sizes.
type memoryUse struct {
	inside, services, available float64
	guests                      int
}

func (g *instance) memory(ctx context.Context) (use memoryUse, err error) {
	status, err := g.Status(ctx)
	if err != nil {
		return use, err
	}
	for _, pid := range status.PIDs {
		size, err := kibibytes(fmt.Sprintf("/proc/%d/smaps_rollup", pid), "Pss")
		if err != nil {
			return use, err
		}
		use.services += size
	}
	for _, process := range g.sandboxProcesses() {
		size, err := kibibytes(process+"/smaps_rollup", "Pss")
		if err != nil {
			return use, err
		}
		use.inside, use.guests = use.inside+size, use.guests+1
	}
	use.available, err = kibibytes("/proc/meminfo", "MemAvailable")
	return use, err
}
