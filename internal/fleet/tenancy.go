package fleet

import "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"

// A host's tenancy, as in [gloveboxv1.Dedication].
const (
	TenancyAny       = "any"
	TenancyDrain     = "drain"
	TenancyShared    = "shared"
	TenancyDedicated = "dedicated"
)

// Tenancies are all of them.
var Tenancies = []string{TenancyAny, TenancyDrain, TenancyShared, TenancyDedicated}

// A host's state, as in [gloveboxv1.Dedication].
const (
	Shared    = "shared"
	Draining  = "draining"
	Wiping    = "wiping"
	Dedicated = "dedicated"
	Vacant    = "vacant"
)

// Verdict is what a host does with a new sandbox, as far as dedication goes.
type Verdict int

const (
	// Never means that its operator keeps it for other work.
	Never Verdict = iota
	// NotNow means that it may take the sandbox once it is in another state.
	NotNow
	// Await means that it is already being drained for this tenant.
	Await
	// Drain means that it refuses the sandbox, and begins to empty itself for the tenant.
	Drain
	// Claim means that it takes the sandbox, and becomes the tenant's before that starts.
	Claim
	// Join means that it is the tenant's, and takes the sandbox.
	Join
	// Share means that it takes the sandbox beside any tenant's.
	Share
)

// Takes reports whether the sandbox gets onto the host.
func (v Verdict) Takes() bool { return v >= Claim }

// Judge is the one rule on dedication. A scheduler applies it to a heartbeat, and
// the host to the truth. strict is whether the sandbox needs a dedicated host.
func Judge(host *gloveboxv1.Dedication, empty bool, tenant string, strict bool) Verdict {
	if host == nil { // A host agent that knows nothing of dedication.
		host = &gloveboxv1.Dedication{Tenancy: TenancyShared, State: Shared}
	}
	own := tenant != "" && tenant == host.Tenant
	switch {
	case strict && (host.Tenancy == TenancyShared || tenant == ""), !strict && host.Tenancy == TenancyDedicated:
		return Never
	case own && (host.State == Dedicated || strict && host.State == Wiping):
		return Join
	case own && strict && host.State == Draining:
		return Await
	case !strict && host.State == Shared:
		return Share
	case strict && empty && (host.State == Shared || host.State == Vacant):
		return Claim
	case strict && host.State == Shared && host.Tenancy == TenancyDrain:
		return Drain
	}
	return NotNow
}
