package scheduler

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/scheduler/dispatch"
)

// monitor leaves a scheduler without hosts ready, since requests can wait at it for one.
func monitor(ctx context.Context, d *dispatch.Dispatcher) {
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		totals := d.Totals()
		for tenancy, sum := range totals.ByTenancy {
			const hosts = "Hosts whose heartbeats are heard."
			s.Gauge("hosts", hosts, float64(sum.Hosts-sum.Cordoned), "tenancy", tenancy, "state", "open")
			s.Gauge("hosts", hosts, float64(sum.Cordoned), "tenancy", tenancy, "state", "cordoned")
			s.Gauge("vacant_hosts", "Empty hosts that a strict sandbox could claim.", float64(sum.Vacant), "tenancy", tenancy)
			s.Gauge("capacity_bytes", "The sum of memory limits that open hosts admit.", float64(sum.CapacityMiB<<20), "tenancy", tenancy)
			s.Gauge("capacity_free_bytes", "What a tenant without a host of its own could be given.", float64(sum.FreeMiB<<20), "tenancy", tenancy)
		}
		const queued = "Requests that wait at this replica for room."
		s.Gauge("queued_requests", queued, float64(totals.Waiting.Requests), "queue", "shared")
		s.Gauge("queued_requests", queued, float64(totals.WaitingStrict.Requests), "queue", "strict")
		return nil
	})
}
