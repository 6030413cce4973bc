package bus

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// Monitor makes the service's readiness depend on a round trip to NATS, and reports the connection.
func Monitor(ctx context.Context, conn *nats.Conn) {
	telemetry.Need(ctx, "nats", func(ctx context.Context) error {
		if err := Check(conn); err != nil {
			return err
		}
		return conn.FlushWithContext(ctx)
	})
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		s.Counter("nats_reconnects_total", "Times that the connection to NATS was made again.", float64(conn.Stats().Reconnects))
		return nil
	})
}
