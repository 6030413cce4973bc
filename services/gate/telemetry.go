package gate

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/outbox"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

func (s *service) monitor(ctx context.Context, nc *nats.Conn) {
	database.Monitor(ctx, s.pool)
	outbox.Monitor(ctx, s.pool)
	bus.Monitor(ctx, nc)
	telemetry.Collect(ctx, func(ctx context.Context, scrape telemetry.Scrape) error {
		pending, err := s.queries.MeasurePending(ctx)
		if err != nil {
			return err
		}
		scrape.Gauge("approvals_pending", "Approvals that wait for a person.", float64(pending.Count))
		scrape.Gauge("approvals_age_seconds", "How long the oldest of them has waited, or 0.", pending.AgeSeconds)
		return nil
	})
}
