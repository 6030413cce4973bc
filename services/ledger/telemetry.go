package ledger

import (
	"context"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

var lag = telemetry.NewTimer("ledger_lag_seconds", "Time from an event to its commit in the audit log.")

func (s *service) monitor(ctx context.Context, nc *nats.Conn) {
	database.Monitor(ctx, s.pool)
	bus.Monitor(ctx, nc)
	lag.WithLabelValues()
	telemetry.Export(ctx, lag)
	telemetry.Collect(ctx, func(ctx context.Context, scrape telemetry.Scrape) error {
		status, err := s.GetStatus(ctx, nil)
		if err != nil {
			return err
		}
		var aside int64
		for _, group := range status.SetAside {
			aside += group.Count
		}
		scrape.Gauge("ledger_waiting_events", "Hosts' events that wait for the API to place their sandbox.", float64(status.Waiting))
		scrape.Gauge("ledger_set_aside_events", "Events that were refused a place in the audit log.", float64(aside))
		return nil
	})
}

// observeLag is for a batch that has been committed.
func (in *intake) observeLag() {
	observer, now := lag.WithLabelValues(), time.Now()
	for _, a := range in.arrivals {
		if !a.Live {
			observer.Observe(max(now.Sub(a.Time), 0).Seconds())
		}
	}
}
