package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// ProbeEvery is how often a listener proves that its connection is alive.
const ProbeEvery = time.Second

// ListenForPacks calls changed with each tenant that AnnouncePacks names, until the connection
// fails or ctx ends. It calls heard with a time up to which nothing since its first call was missed.
func (s *Store) ListenForPacks(ctx context.Context, changed func(tenant string), heard func(until time.Time)) error {
	const patience = 3 * time.Second
	within := func(most time.Duration, do func(context.Context) error) error {
		ctx, cancel := context.WithTimeout(ctx, most)
		defer cancel()
		return do(ctx)
	}
	var conn *pgx.Conn
	if err := within(patience, func(ctx context.Context) (err error) {
		conn, err = pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
		return err
	}); err != nil {
		return err
	}
	defer func() { _ = within(patience, conn.Close) }()
	for {
		// Repeating it changes nothing, so it is the probe too.
		asked := time.Now()
		if err := within(patience, func(ctx context.Context) error {
			_, err := conn.Exec(ctx, "LISTEN packs")
			return err
		}); err != nil {
			return err
		}
		heard(asked)
		err := within(ProbeEvery, func(ctx context.Context) error {
			for {
				notification, err := conn.WaitForNotification(ctx)
				if err != nil {
					return err
				}
				changed(notification.Payload)
			}
		})
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}
