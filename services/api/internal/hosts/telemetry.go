package hosts

import (
	"context"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

var declaredLost atomic.Int64

// Monitor exports the count of lost hosts.
func Monitor(ctx context.Context) {
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		s.Counter("hosts_lost_total", "Hosts that this replica has declared lost.", float64(declaredLost.Load()))
		return nil
	})
}
