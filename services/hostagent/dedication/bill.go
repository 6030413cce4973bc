package dedication

import (
	"slices"
	"strconv"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	billEvery = time.Minute
	// syncTime is ample for the spool to sync what it was given.
	syncTime = time.Second
)

// bill reports the start and the end of a dedication, and its time once that has come to atLeast.
// An event is saved with the time that it covers before it is spooled, so after a
// crash it goes again under the same id, and the ledger counts it once.
func (k *Keeper) bill(tenure fleet.Tenure, witness string, atLeast time.Duration) error {
	next, now, dedicated := k.record, time.Now(), tenure.State == fleet.Dedicated
	synced := len(next.Unsynced) > 0 && !k.spooledAt.IsZero() && now.Sub(k.spooledAt) >= syncTime
	if synced {
		next.Unsynced = nil
	}
	var events [][]byte
	add := func(kind string, details map[string]string) {
		details["host"] = k.HostID
		events = append(events, ledgerlink.Encode(&v1.Event{Type: kind, Tenant: next.Tenant, SandboxId: witness, Details: details}))
	}
	switch span := now.Sub(next.BilledUntil); {
	case !next.billing() && dedicated && witness != "":
		next.Tenant, next.Sandbox, next.BilledUntil = tenure.Tenant, witness, now
		add("host.dedicated", map[string]string{})
	case next.billing() && (!dedicated || span >= atLeast):
		// Whole milliseconds, with the rest left for the next event. A clock that was set back bills none.
		span = max(span, 0).Truncate(time.Millisecond)
		next.Sandbox, next.BilledUntil = witness, next.BilledUntil.Add(span)
		add("usage.recorded", map[string]string{"meter": "dedicated_host_ms", "quantity": strconv.FormatInt(span.Milliseconds(), 10)})
		if !dedicated {
			next.Sandbox, next.BilledUntil = "", time.Time{}
			add("host.released", map[string]string{})
		}
	}
	if synced || len(events) > 0 {
		next.Unsynced = slices.Concat(next.Unsynced, events)
		if err := k.save(next); err != nil {
			return err
		}
		k.spooledAt = time.Time{}
	}
	if len(next.Unsynced) > 0 && k.spooledAt.IsZero() && k.Spool.Append(next.Unsynced...) == nil {
		k.spooledAt = time.Now()
	}
	return nil
}
