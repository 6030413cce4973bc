package billing

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

// doubtRestored has the pending events that it is given set aside when their turn comes. Their time is one that Stripe has long forgotten.
const doubtRestored = `UPDATE stripe_events SET unsure_since = 'epoch', reason = 'the ledger was restored from a backup' WHERE state = 'pending'`

// NoteRestore records that Stripe may have been sent anything of the days up to now.
func NoteRestore(ctx context.Context, pool *pgxpool.Pool, now time.Time) error {
	_, err := pool.Exec(ctx, `WITH noted AS (UPDATE billing SET restored_on = greatest(restored_on, $1::date)) `+doubtRestored, dayOf(now))
	return err
}
