package outbox

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/telemetry"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxCounted keeps a scrape cheap while the backlog is long. The age goes on growing.
const maxCounted = 100_000

// Monitor reports the backlog of a database's outbox, which is the same from each replica.
func Monitor(ctx context.Context, pool *pgxpool.Pool) {
	telemetry.Collect(ctx, func(ctx context.Context, s telemetry.Scrape) error {
		for table, awaited := range map[string]string{"outbox": "nats", "unconfirmed": "ledger"} {
			var count int64
			var first []byte
			if err := pool.QueryRow(ctx, `SELECT (SELECT count(*) FROM (SELECT FROM `+table+` LIMIT $1) counted),
				(SELECT event FROM `+table+` ORDER BY position LIMIT 1)`, maxCounted).Scan(&count, &first); err != nil {
				return err
			}
			var age time.Duration
			if event := new(v1.Event); proto.Unmarshal(first, event) == nil && event.Time != nil {
				age = max(time.Since(event.Time.AsTime()), 0)
			}
			s.Gauge("outbox_events", "Events that wait in the database, up to 100,000.", float64(count), "waits_for", awaited)
			s.Gauge("outbox_age_seconds", "The age of the first event that waits, or 0.", age.Seconds(), "waits_for", awaited)
		}
		return nil
	})
}
