package database

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
)

// Monitor makes the service's readiness depend on its database, and reports the pool.
func Monitor(ctx context.Context, pool *pgxpool.Pool) {
	telemetry.Need(ctx, "database", pool.Ping)
	telemetry.Collect(ctx, func(_ context.Context, s telemetry.Scrape) error {
		stat := pool.Stat()
		const name, help = "database_connections", "Connections in the pool."
		s.Gauge(name, help, float64(stat.AcquiredConns()), "state", "busy")
		s.Gauge(name, help, float64(stat.IdleConns()), "state", "idle")
		s.Gauge("database_max_connections", "The most that the pool may hold.", float64(stat.MaxConns()))
		s.Counter("database_wait_seconds_total", "Time spent waiting for a connection.", stat.EmptyAcquireWaitTime().Seconds())
		return nil
	})
}
