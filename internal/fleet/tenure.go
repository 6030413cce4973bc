package fleet

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// DrainLimit is how long a host waits for its sandboxes to end before it is shared again.
const DrainLimit = 15 * time.Minute

// Tenure is whose a host is. It does no I/O and reads no clock, so that the
// scheduler's tests can race against the rule that hosts really follow.
//
//	shared ─> (draining) ─> wiping ─> dedicated ─> wiping ─> shared or vacant
type Tenure struct {
	Tenancy string
	// Idle is how long the host stays its tenant's after the last strict sandbox.
	Idle time.Duration

	State, Tenant string
	Since         time.Time
	// Fault is why the last wipe failed.
	Fault string
	// Clean is set while no sandbox has started since a wipe that left the host vacant.
	Clean bool
	// Sandboxes counts each from its admission until nothing of it is left.
	Sandboxes int

	// needed is when the host last had a strict sandbox, or became its tenant's.
	needed time.Time
}

// NewTenure is that of a host agent which starts. tenant is whose the host was, if anybody's.
func NewTenure(tenancy string, idle time.Duration, tenant string, now time.Time) Tenure {
	t := Tenure{Tenancy: tenancy, Idle: idle}
	switch {
	case tenant != "":
		t.move(Dedicated, tenant, now)
	case tenancy == TenancyDedicated:
		t.move(Draining, "", now) // It may have been shared until now.
	default:
		t.move(Shared, "", now)
	}
	return t
}

func (t *Tenure) move(state, tenant string, now time.Time) {
	t.State, t.Tenant, t.Since, t.needed = state, tenant, now, now
}

// Admit reports whether a new sandbox may come. If so, [Tenure.Enter] must follow
// at once, and a strict one must not start until the state is [Dedicated].
func (t *Tenure) Admit(tenant string, strict bool, now time.Time) bool {
	verdict := Judge(&gloveboxv1.Dedication{Tenancy: t.Tenancy, State: t.State, Tenant: t.Tenant}, t.Sandboxes == 0, tenant, strict)
	switch verdict {
	case Claim:
		t.move(Wiping, tenant, now)
	case Drain:
		t.move(Draining, tenant, now)
	}
	return verdict.Takes()
}

// Enter counts a sandbox that was admitted, by this host agent or an earlier one.
func (t *Tenure) Enter() { t.Sandboxes++ }

// Leave undoes [Tenure.Enter].
func (t *Tenure) Leave(strict bool, now time.Time) {
	if t.Sandboxes--; strict {
		t.needed = now
	}
}

// Advance makes the changes that come with time, or with being empty.
func (t *Tenure) Advance(now time.Time) {
	switch empty := t.Sandboxes == 0; {
	case t.State == Draining && empty:
		t.move(Wiping, t.Tenant, now)
	case t.State == Draining && t.Tenant != "" && now.Sub(t.Since) >= DrainLimit:
		t.move(Shared, "", now)
	case t.State == Dedicated && empty && now.Sub(t.needed) >= t.Idle:
		t.move(Wiping, "", now)
	}
}

// Wiped ends the state [Wiping].
func (t *Tenure) Wiped(now time.Time) {
	switch {
	case t.Tenant != "":
		t.move(Dedicated, t.Tenant, now)
	case t.Tenancy == TenancyDedicated:
		t.move(Vacant, "", now)
	default:
		t.move(Shared, "", now)
	}
	t.Fault, t.Clean = "", t.State == Vacant
}

// WipeFailed leaves the host wiping, for nobody. The sandboxes that waited for it must never start.
func (t *Tenure) WipeFailed(fault string) { t.Tenant, t.Fault = "", fault }

// Report is for a heartbeat.
func (t *Tenure) Report() *gloveboxv1.Dedication {
	return &gloveboxv1.Dedication{Tenancy: t.Tenancy, State: t.State, Tenant: t.Tenant, Since: timestamppb.New(t.Since), Fault: t.Fault}
}
