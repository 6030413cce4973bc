package broker

import (
	"context"
	"errors"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// monitor makes a member ready only once its streams are current, so that a rolling restart can wait for that.
func monitor(ctx context.Context, s *server.Server) {
	telemetry.Need(ctx, "jetstream", func(context.Context) error {
		if health := s.Healthz(nil); health.Error != "" {
			return errors.New(health.Error)
		}
		return nil
	})
	telemetry.Collect(ctx, func(_ context.Context, scrape telemetry.Scrape) error {
		scrape.Gauge("nats_peers", "The other members that this one is connected to.", float64(s.NumRemotes()))
		scrape.Gauge("nats_clients", "The connections of services and hosts to this member.", float64(s.NumClients()))
		return nil
	})
}
