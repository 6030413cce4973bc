package gate

import (
	"context"
	"io/fs"
	"time"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store"
	"github.com/glovebox-dev/glovebox/services/gate/internal/store/db"
)

// Migrations has those of the gate's database, in the folder `migrations`.
func Migrations() fs.FS { return store.Migrations }

// Restored closes every approval that is open in a restored database, since it may
// have been decided and used after the backup. No replica may be running. It can be repeated.
func Restored(ctx context.Context, databaseURL string) error {
	if err := database.CheckOf(ctx, databaseURL, "gate", "approvals"); err != nil {
		return err
	}
	pool, err := database.Open(ctx, databaseURL, store.Migrations)
	if err != nil {
		return err
	}
	defer pool.Close()
	s := &service{pool: pool, queries: db.New(pool)}
	for afterAll := time.Now().AddDate(1000, 0, 0); ; {
		open, err := s.queries.LapsedApprovals(ctx, afterAll)
		if err != nil || len(open) == 0 {
			return err
		}
		_, err = transact(ctx, s, func(t *transaction) (*approval, error) {
			for _, row := range open {
				if err := t.closeRestored(ctx, row.Tenant, row.ID); err != nil {
					return nil, err
				}
			}
			return nil, nil
		})
		if err != nil {
			return err
		}
	}
}

func (t *transaction) closeRestored(ctx context.Context, tenant, id string) error {
	a, err := t.lock(ctx, tenant, id)
	switch {
	case err != nil:
		return err
	case a.State == pending, a.isGranted():
		return t.end(ctx, a, void, "the instance was restored from a backup, and this may have been done since", "")
	case a.Outcome == sending:
		return t.loseTrack(ctx, a)
	}
	return nil
}
