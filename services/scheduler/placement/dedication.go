package placement

import (
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// verdict is what the host will do with the request, once it has had what is reserved on it.
func (h *Host) verdict(r *Request) fleet.Verdict {
	host := h.Beat.GetHost()
	dedication, empty := host.GetDedication(), host.GetSandboxes() == 0 && h.Reserved.Sandboxes == h.Reserved.Strict
	if state := dedication.GetState(); h.Reserved.Strict > 0 && (state == fleet.Shared || state == fleet.Vacant) {
		dedication = &gloveboxv1.Dedication{Tenancy: dedication.GetTenancy(), State: fleet.Draining, Tenant: h.Reserved.Claimant}
		if empty {
			dedication.State = fleet.Wiping
		}
	}
	return fleet.Judge(dedication, empty, r.GetTenant(), r.GetDedicated())
}

func (h *Host) needsDraining(r *Request) bool { return h.verdict(r) == fleet.Drain }

// upheaval is how much it changes to put the request here. A strict sandbox does best on its tenant's host, and
// then on one that needs no wipe. Any other does best on a shared one, since it keeps a dedicated one from being given back.
func (h *Host) upheaval(r *Request) int {
	switch verdict := h.verdict(r); {
	case verdict == fleet.Share, verdict == fleet.Join && r.GetDedicated():
		return 0
	case verdict == fleet.Join, h.Beat.GetHost().GetDedication().GetState() == fleet.Vacant:
		return 1
	}
	return 2
}
