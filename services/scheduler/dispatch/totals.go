package dispatch

import "github.com/glovebox-dev/glovebox/services/scheduler/placement"

// Totals sums up one scheduler. Each replica sees all hosts, and has queues of its own.
type Totals struct {
	// Ready is whether it has heard the hosts, and there are some.
	Ready bool
	// ByTenancy has an entry for each tenancy.
	ByTenancy map[string]Capacity
	// WaitingStrict waits for dedicated hosts, and Waiting for any.
	Waiting, WaitingStrict Demand
}

// Capacity sums up the live hosts of one tenancy.
type Capacity = placement.Capacity

// Demand sums up requests.
type Demand struct{ Requests, MemoryMiB int64 }

// Totals looks at every host, so it is for a scrape and not for a request.
func (d *Dispatcher) Totals() Totals {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.serve(d.now())
	return Totals{Ready: d.hearing.knowledge >= informed, ByTenancy: d.table.index.Capacities(), Waiting: d.queues.waiting[0], WaitingStrict: d.queues.waiting[1]}
}
