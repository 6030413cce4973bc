// Package placement chooses a host for a sandbox. It reads no clock and does no I/O.
//
// [Place] is the rule: a pure function that looks at every host. An [Index] applies
// the same filters and scorers to a fleet of any size, and looks at a few.
package placement

import (
	"cmp"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
)

// Request is a sandbox to place.
type Request = schedulerv1.PlaceRequest

// Decision is the outcome for one request.
type Decision struct {
	// Host is the winner, or nil.
	Host *Host
	// Warm is whether the winner has a started sandbox for the request.
	Warm bool
	// Emulated is whether the winner emulates the request's isolation.
	Emulated bool
	// Losses holds every other host. From an index, one loss may stand for many, and a winner may come with none.
	Losses []Loss
}

// Loss is why a host was not chosen.
type Loss struct {
	Host   *Host
	Reason Reason
}

func (l Loss) beingDrained() bool { return l.Reason == BeingDrained }

// willing reports whether the host is only full for now.
func (l Loss) willing() bool { return l.Reason >= Taken && !l.Host.refusing }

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
	return d.conclude(request)
}

// conclude drops a winner that is worse than waiting.
func (d Decision) conclude(request *Request) Decision {
	switch {
	case d.Host == nil:
	case d.Host.refusing && slices.ContainsFunc(d.Losses, Loss.willing):
		d.Host, d.Losses = nil, append(d.Losses, Loss{d.Host, Refusing})
	case d.Host.needsDraining(request) && slices.ContainsFunc(d.Losses, Loss.beingDrained): // One drain at a time is enough for a tenant.
		d.Host, d.Losses = nil, append(d.Losses, Loss{d.Host, NeedsDraining})
	default:
		d.Warm, d.Emulated = d.Host.isWarm(request), d.Host.emulates(request)
	}
	return d
}

// AwaitsDrain reports whether a request could have a host emptied, but for the one that is being emptied for its tenant already.
func (d Decision) AwaitsDrain() bool {
	return d.Host == nil && len(d.Losses) > 0 && d.Losses[len(d.Losses)-1].Reason == NeedsDraining
}

// Compromise reports whether a host that is not known yet might be better in more than speed.
func (d Decision) Compromise(request *Request) bool {
	return d.Host.standing(request) != standing{}
}

// standing holds the scores that come before warmth, from the weightiest down. Lower is better.
type standing [4]uint8

var standingReasons = [len(standing{})]Reason{Refusing, NeedsDraining, Emulating, MoreUpheaval}

func (h *Host) standing(r *Request) standing {
	// Refusing is not a filter: where every host refuses, the tenant gets the host's reason at once.
	return standing{oneIf(h.refusing), oneIf(h.needsDraining(r)), oneIf(h.emulates(r)), uint8(h.upheaval(r))}
}

func oneIf(so bool) uint8 {
	if so {
		return 1
	}
	return 0
}

func (a standing) compare(b standing) (int, Reason) {
	for i, reason := range standingReasons {
		if order := cmp.Compare(a[i], b[i]); order != 0 {
			return order, reason
		}
	}
	return 0, Tied
}

// rank is negative if a is the better host, and gives the first scorer that tells them apart.
func rank(a, b *Host, request *Request) (int, Reason) {
	if order, reason := a.standing(request).compare(b.standing(request)); order != 0 {
		return order, reason
	}
	if order := cmp.Compare(oneIf(!a.isWarm(request)), oneIf(!b.isWarm(request))); order != 0 {
		return order, Cold
	}
	if order := cmp.Compare(a.share(request.GetMemoryMib()), b.share(request.GetMemoryMib())); order != 0 {
		return order, Busier
	}
	return cmp.Compare(a.ID, b.ID), Tied
}
