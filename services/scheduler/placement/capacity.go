package placement

import "github.com/glovebox-dev/glovebox/internal/fleet"

// Capacity sums up some live hosts, by their heartbeats. Its memory is that of the hosts that are not cordoned.
type Capacity struct {
	Hosts, Cordoned, Sandboxes int64
	// Vacant counts the hosts that a strict sandbox of any tenant could claim now.
	Vacant                    int64
	CapacityMiB, CommittedMiB int64
	// FreeMiB is what a tenant without a host of its own could be given.
	FreeMiB int64
}

// Capacities has an entry for each tenancy. It looks at every host.
func (x *Index) Capacities() map[string]Capacity {
	sums := map[string]Capacity{}
	for _, tenancy := range fleet.Tenancies {
		sums[tenancy] = Capacity{}
	}
	for _, s := range x.shelves[scope{}] {
		tenancy, as := s.standIn.kind.tenancy, s.standIn.filedAs
		sum, known := sums[tenancy]
		if !known {
			continue
		}
		for _, h := range s.hosts {
			sum.Hosts, sum.Sandboxes = sum.Hosts+1, sum.Sandboxes+int64(h.sandboxes)
			if h.cordoned {
				sum.Cordoned++
				continue
			}
			sum.CapacityMiB, sum.CommittedMiB = sum.CapacityMiB+int64(h.capacity), sum.CommittedMiB+int64(h.committed)
			if s.open() && !h.refusing && h.hasFreeMemory && h.freeSlots > 0 {
				sum.FreeMiB += max(int64(h.capacity)-int64(h.committed), 0)
				sum.Vacant += int64(oneIf(as.empty))
			}
		}
		sums[tenancy] = sum
	}
	return sums
}
