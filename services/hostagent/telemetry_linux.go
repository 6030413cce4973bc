package hostagent

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
	"github.com/glovebox-dev/glovebox/services/hostagent/sandbox"
)

// monitor leaves a cordoned host ready: it does as it was told.
func (a *agent) monitor(ctx context.Context, conn *nats.Conn) {
	bus.Monitor(ctx, conn)
	telemetry.Need(ctx, "spool", func(context.Context) error { return a.spool.Err() })
	if a.egress != nil {
		telemetry.Need(ctx, "egress", a.egress.Answers)
	}
	if a.lease != nil {
		monitorLease(ctx, a.lease)
	}
	sandbox.Monitor(ctx, slices.Collect(maps.Keys(a.runtimes)))
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		size, limit := a.spool.Size()
		s.Gauge("sandboxes", "Live sandboxes on this host, its pools aside.", float64(a.table.Count()))
		s.Gauge("spool_bytes", "The size of the events that wait on this host for the ledger.", float64(size))
		s.Gauge("spool_limit_bytes", "The size at which the host takes no new work.", float64(limit))
		return nil
	})
}

func monitorLease(ctx context.Context, held *lease.Lease) {
	telemetry.Need(ctx, "lease", func(context.Context) error {
		if held.Lapsed() {
			return lease.ErrLapsed
		}
		return nil
	})
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		s.Gauge("lease_remaining_seconds", "Time until the host freezes its sandboxes, unless it renews its lease.", max(time.Until(held.Ends()), 0).Seconds())
		return nil
	})
}
