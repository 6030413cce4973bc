package billing

import (
	"context"
	"crypto/rand"
	"fmt"
	"math/big"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// maxEventValue is exact even as a float. What is beyond it goes into later events.
const maxEventValue = 1e15 - 1

// exporter sends usage to Stripe in two steps: plan commits what is new as events, and sendDue delivers those.
type exporter struct {
	pool   *pgxpool.Pool
	now    func() time.Time
	config StripeConfig
	stripe *stripeClient
}

// gap is a day's use of a meter, less what has been put into events.
type gap struct {
	day      time.Time
	quantity *big.Int
	// pending is set while an earlier event for the day is on its way, so that an outage piles up no events.
	pending bool
}

// closeGaps returns what to send for one meter. A gap is negative if a late reading has moved use to an earlier day.
// Stripe has that use already, so it cancels the oldest of the other gaps, and new use keeps its own day.
func closeGaps(gaps []gap) (send []gap) {
	ahead := new(big.Int)
	for _, g := range gaps {
		if g.quantity.Sign() < 0 {
			ahead.Sub(ahead, g.quantity)
		}
	}
	for _, g := range gaps {
		if g.quantity.Sign() <= 0 {
			continue
		}
		quantity := new(big.Int).Sub(g.quantity, ahead)
		if quantity.Sign() <= 0 {
			ahead.Neg(quantity)
			continue
		}
		ahead.SetInt64(0)
		if most := big.NewInt(maxEventValue); quantity.Cmp(most) > 0 {
			quantity = most
		}
		if !g.pending {
			send = append(send, gap{day: g.day, quantity: quantity})
		}
	}
	return send
}

var selectGaps = `SELECT meter, day, gap, EXISTS (
		SELECT FROM stripe_events e WHERE state = 'pending' AND tenant = $1 AND e.day = g.day AND e.meter = g.meter)
	FROM (
		SELECT m.meter, u.day, m.used - coalesce(
			(SELECT quantity FROM stripe_totals t WHERE t.tenant = $1 AND t.day = u.day AND t.meter = m.meter), 0) AS gap
		FROM usage_by_tenant u, unnest(ARRAY[` + eachMeter("'@'") + `], ARRAY[` + meterColumns + `]) AS m (meter, used)
		WHERE u.tenant = $1 AND u.day BETWEEN $2 AND $3 OFFSET 0
	) g WHERE gap <> 0 ORDER BY day`

const insertEvent = `WITH total AS (
		INSERT INTO stripe_totals AS t (tenant, day, meter, quantity) VALUES ($2, $3, $4, $5::bigint)
		ON CONFLICT (tenant, day, meter) DO UPDATE SET quantity = t.quantity + excluded.quantity
	)
	INSERT INTO stripe_events (identifier, tenant, day, meter, quantity, happened_at, customer, event_name, next_try_at)
	VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`

func (e *exporter) plan(ctx context.Context) (err error) {
	for tenant := range e.config.Mapping.customers {
		if failure := pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error { return e.planTenant(ctx, tx, tenant) }); failure != nil {
			err = fmt.Errorf("tenant %s: %w", tenant, failure)
		}
	}
	return err
}

func (e *exporter) planTenant(ctx context.Context, tx pgx.Tx, tenant string) error {
	// Replicas take turns, and each reads what the last has committed.
	if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtext('stripe'), hashtext($1))`, tenant); err != nil {
		return err
	}
	var (
		now, mapping = e.now(), e.config.Mapping
		gaps         = map[string][]gap{}
		name         string
		g            gap
		quantity     big.Int
		restoredOn   time.Time
	)
	if err := tx.QueryRow(ctx, `SELECT restored_on FROM billing`).Scan(&restoredOn); err != nil {
		return err
	} else if !dayOf(now).After(restoredOn) {
		return nil // The day of a restore is set aside whole, once it is over.
	}
	rows, _ := tx.Query(ctx, selectGaps, tenant, mapping.from, dayOf(now))
	_, err := pgx.ForEachRow(rows, []any{&name, &g.day, whole{&quantity}, &g.pending}, func() error {
		g.quantity = new(big.Int).Set(&quantity)
		gaps[name] = append(gaps[name], g)
		return nil
	})
	if err != nil {
		return err
	}
	var batch pgx.Batch
	for name, eventName := range mapping.eventNames {
		for _, g := range closeGaps(gaps[name]) {
			at := g.day.Add(24*time.Hour - time.Second)
			if now.Before(at) {
				at = now
			}
			batch.Queue(insertEvent, "glovebox_"+rand.Text(), tenant, g.day, name, g.quantity.Int64(), at, mapping.customers[tenant], eventName, now)
		}
	}
	batch.Queue(doubtRestored+` AND tenant = $1 AND day <= $2`, tenant, restoredOn)
	return tx.SendBatch(ctx, &batch).Close()
}
