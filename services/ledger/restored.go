package ledger

import (
	"context"
	"io/fs"
	"time"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/billing"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store"
	"github.com/glovebox-dev/glovebox/services/ledger/internal/store/db"
)

// Migrations has those of the ledger's database, in the folder `migrations`.
func Migrations() fs.FS { return store.Migrations }

// Restored keeps a restored database from sending Stripe what it may have sent after the backup.
// It runs as the database's owner, while no replica does. It can be repeated.
func Restored(ctx context.Context, ownerURL string) error {
	if err := database.CheckOf(ctx, ownerURL, "ledger", "entries"); err != nil {
		return err
	}
	pool, err := database.Open(ctx, ownerURL, store.Migrations)
	if err != nil {
		return err
	}
	defer pool.Close()
	return billing.NoteRestore(ctx, pool, time.Now())
}

// TakeOver has events of a host that is gone logged at the next start, as if the host had sent them. Repeats are dropped then.
func TakeOver(ctx context.Context, ownerURL, hostID string, events [][]byte) error {
	pool, err := database.Connect(ctx, ownerURL)
	if err != nil {
		return err
	}
	defer pool.Close()
	in, waiting := &intake{Queries: db.New(pool)}, db.InsertWaitingParams{Source: bus.SourceHost(hostID)}
	for _, encoded := range events {
		in.add(waiting.Source, encoded, false)
	}
	for _, a := range in.arrivals {
		waiting.SandboxIds, waiting.Ids, waiting.Events = append(waiting.SandboxIds, a.SandboxID), append(waiting.Ids, a.ID), append(waiting.Events, a.encoded)
	}
	if err := in.storeAside(ctx); err != nil {
		return err
	}
	return in.InsertWaiting(ctx, waiting)
}
