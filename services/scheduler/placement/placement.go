// Package placement chooses a host for a sandbox. It is a pure function: it
// reads no clock, keeps no state and changes none of its arguments.
package placement

import (
	"cmp"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
)

// Request is a sandbox to place.
type Request = schedulerv1.PlaceRequest

// Host is a live host.
type Host struct {
	Beat *hostv1.Heartbeat
	// Reserved is what was placed on it and is not yet in Beat's figures.
	Reserved Load
	// PeakDiskMiB is the most free disk that it ever reported. A heartbeat has
	// no total, so this tells a disk that is busy from one that is too small.
	PeakDiskMiB uint32
}

// Load is what some sandboxes take of a host.
type Load struct {
	Sandboxes int64
	MemoryMiB int64
	DiskMiB   int64
	// Warm counts those that will come out of a pool, by its key.
	Warm map[string]int64
	// Strict counts those that need a dedicated host, and Claimant is the tenant of the latest.
	Strict   int64
	Claimant string
}

// Decision is the outcome for one request.
type Decision struct {
	// Host is the winner, or nil.
	Host *Host
	// Warm is whether the winner has a started sandbox for the request.
	Warm bool
	// Emulated is whether the winner emulates the request's isolation.
	Emulated bool
	// Losses holds every other host.
	Losses []Loss
}

// Loss is why a host was not chosen.
type Loss struct {
	Host   *Host
	Reason Reason
}

// Place filters hosts, and picks the best of the rest. The order of hosts does not matter.
func Place(hosts []*Host, request *Request) Decision {
	d := Decision{Losses: make([]Loss, 0, len(hosts))}
	for _, host := range hosts {
		reason, ruledOut := filter(host, request)
		if !ruledOut {
			if d.Host == nil {
				d.Host = host
				continue
			}
			var order int
			if order, reason = rank(host, d.Host, request); order < 0 {
				host, d.Host = d.Host, host
			}
		}
		d.Losses = append(d.Losses, Loss{host, reason})
	}
	// One drain at a time is enough for a tenant.
	if d.Host != nil && d.Host.needsDraining(request) && slices.ContainsFunc(d.Losses, func(l Loss) bool { return l.Reason == BeingDrained }) {
		d.Host, d.Losses = nil, append(d.Losses, Loss{d.Host, NeedsDraining})
	}
	if d.Host != nil {
		d.Warm, d.Emulated = d.Host.isWarm(request), d.Host.emulates(request)
	}
	return d
}

// scorers go from the weightiest down. The host with the lower score is better.
var scorers = []struct {
	reason Reason
	score  func(*Host, *Request) int
}{
	// Not a filter: where every host refuses, the tenant gets the host's reason at once.
	{Refusing, against(func(h *Host, _ *Request) bool { return h.Beat.GetRefusing() })},
	{NeedsDraining, against((*Host).needsDraining)},
	{Emulating, against((*Host).emulates)},
	{MoreUpheaval, (*Host).upheaval},
	{Cold, against(func(h *Host, r *Request) bool { return !h.isWarm(r) })},
}

func against(flaw func(*Host, *Request) bool) func(*Host, *Request) int {
	return func(h *Host, r *Request) int {
		if flaw(h, r) {
			return 1
		}
		return 0
	}
}

// rank is negative if a is the better host, and gives the first scorer that tells them apart.
func rank(a, b *Host, request *Request) (int, Reason) {
	for _, scorer := range scorers {
		if order := scorer.score(a, request) - scorer.score(b, request); order != 0 {
			return order, scorer.reason
		}
	}
	if order := cmp.Compare(a.share(request), b.share(request)); order != 0 {
		return order, Busier
	}
	return cmp.Compare(a.Beat.GetHost().GetId(), b.Beat.GetHost().GetId()), Tied
}

func (h *Host) emulates(request *Request) bool { return h.runtime(request).GetEmulated() }

func (h *Host) isWarm(request *Request) bool {
	for _, pool := range h.Beat.GetHost().GetPools() {
		if pool.GetKey() == request.GetPoolKey() {
			return int64(pool.GetReady()) > h.Reserved.Warm[pool.GetKey()]
		}
	}
	return false
}

// committedWith is the sum of the host's memory limits once it has taken the request.
func (h *Host) committedWith(request *Request) int64 {
	return int64(h.Beat.GetHost().GetCommittedMib()) + h.Reserved.MemoryMiB + int64(request.GetMemoryMib())
}

func (h *Host) share(request *Request) float64 {
	return float64(h.committedWith(request)) / float64(max(h.Beat.GetHost().GetCapacityMib(), 1))
}
