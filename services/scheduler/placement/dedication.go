package placement

import (
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// stance is all that decides whose sandboxes a host takes, and how gladly.
type stance struct {
	state, tenant             string
	empty, cordoned, refusing bool
}

// stance is as it will be once the host has had what is reserved on it.
func (h *Host) stance() stance {
	s := stance{h.state, h.tenant, h.sandboxes == 0 && h.reserved.sandboxes == int64(h.strict), h.cordoned, h.refusing}
	if h.strict > 0 && (s.state == fleet.Shared || s.state == fleet.Vacant) {
		s.state, s.tenant = fleet.Draining, h.claimant
		if s.empty {
			s.state = fleet.Wiping
		}
	}
	return s
}

// public is the stance towards every tenant but the host's own, less whatever makes no difference to them.
func (s stance) public(tenancy string) stance {
	switch {
	case s.cordoned:
		return stance{cordoned: true}
	case s.state != fleet.Shared && s.state != fleet.Vacant:
		return stance{refusing: s.refusing}
	}
	return stance{state: s.state, empty: s.empty && tenancy != fleet.TenancyShared, refusing: s.refusing}
}

// owned reports whether the host treats its tenant better than others.
func (s stance) owned() bool {
	return s.tenant != "" && !s.cordoned && (s.state == fleet.Dedicated || s.state == fleet.Wiping || s.state == fleet.Draining)
}

// Owner is the tenant that the host is dedicated to, or is being emptied or wiped for, if there is one.
func (h *Host) Owner() string { return h.stance().tenant }

// Claimable reports whether a tenant other than its owner might claim the host now, or have it emptied.
func (h *Host) Claimable() (now, emptied bool) {
	s := h.stance().public(h.kind.tenancy)
	return s.empty, s.state == fleet.Shared && h.kind.tenancy == fleet.TenancyDrain
}

func (h *Host) verdict(r *Request) fleet.Verdict {
	s := h.stance()
	return fleet.Judge(&gloveboxv1.Dedication{Tenancy: h.kind.tenancy, State: s.state, Tenant: s.tenant}, s.empty, r.GetTenant(), r.GetDedicated())
}

func (h *Host) needsDraining(r *Request) bool {
	return r.GetDedicated() && h.verdict(r) == fleet.Drain
}

// upheaval is how much it changes to put the request here. A strict sandbox does best on its tenant's host, and
// then on one that needs no wipe. Any other does best on a shared one, since it keeps a dedicated one from being given back.
func (h *Host) upheaval(r *Request) int {
	switch verdict := h.verdict(r); {
	case verdict == fleet.Share, verdict == fleet.Join && r.GetDedicated():
		return 0
	case verdict == fleet.Join, h.stance().state == fleet.Vacant:
		return 1
	}
	return 2
}
