// Package admit decides what a request may have. Its functions are pure: they
// take a request and a tenant's settings, and return a plan or an error that
// names the field at fault.
package admit

import (
	"fmt"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// isolations runs from the weakest boundary to the strongest.
var isolations = []string{"process", "gvisor", "microvm"}

const (
	trustReadOnly = "read-only"
	trustCode     = "code"
	trustStrict   = "strict"
)

var leastIsolation = map[string]string{
	trustReadOnly: "process",
	"api":         "process",
	trustCode:     "gvisor",
	"untrusted":   "microvm",
	trustStrict:   "microvm",
}

// Dedicated reports whether a sandbox of this trust needs a host that holds no other tenant.
func Dedicated(trust string) bool { return trust == trustStrict }

// Weaker reports whether isolation a is a weaker boundary than b.
func Weaker(a, b string) bool { return slices.Index(isolations, a) < slices.Index(isolations, b) }

func strongest(a, b string) string {
	if Weaker(a, b) {
		return b
	}
	return a
}

// Boundary is a trust and an isolation. In a request either may be empty.
type Boundary struct{ Trust, Isolation string }

// Resolve returns the boundary that a request gets. An isolation that was
// asked for is granted as it is, or refused.
func Resolve(asked Boundary, floor, defaultIsolation string) (Boundary, error) {
	if asked == (Boundary{}) {
		if defaultIsolation != "" {
			return Boundary{Isolation: strongest(defaultIsolation, floor)}, nil
		}
		asked.Trust = trustCode
	}
	least, known := leastIsolation[asked.Trust]
	switch {
	case !known && asked.Trust != "":
		return Boundary{}, fault.Invalid("trust", "%q is not a trust level", asked.Trust)
	case asked.Isolation == "":
		return Boundary{asked.Trust, strongest(least, floor)}, nil
	case Weaker(asked.Isolation, least):
		return Boundary{}, fault.Invalid("isolation", "trust %s needs at least %s, not %s; raise the isolation or leave one of them out",
			asked.Trust, least, asked.Isolation)
	case Weaker(asked.Isolation, floor):
		return Boundary{}, fault.Invalid("isolation", "%s is below this tenant's min_isolation of %s; ask for that, or ask an operator to lower it",
			asked.Isolation, floor)
	}
	return asked, nil
}

// Instead says how a tenant's request can get one of the isolations that are offered. It never advises what [Resolve] refuses.
func Instead(asked Boundary, tenant, floor string, offered []string) string {
	best := slices.MaxFunc(offered, func(a, b string) int { return slices.Index(isolations, a) - slices.Index(isolations, b) })
	update := "glovebox tenant update " + tenant
	switch least := leastIsolation[asked.Trust]; {
	case Weaker(best, least):
		return fmt.Sprintf("Trust %s needs at least %s; only a lower --trust, or none, can go with %s", asked.Trust, least, best)
	case Weaker(best, floor):
		return fmt.Sprintf("This tenant's min_isolation is %s; an operator can add a host that offers it, or lower it with `%s --min-isolation %s --default-isolation %[3]s`",
			floor, update, best)
	case asked == Boundary{}:
		return fmt.Sprintf("Pass --isolation %s, or have an operator make that the default with `%s --default-isolation %[1]s`", best, update)
	}
	return "Pass --isolation " + best
}
