package postgres

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// cutPatience is how long [OpenCut] tries for one instant.
const cutPatience = 5 * time.Second

// Cut has a connection to each of some databases, in a transaction that sees no later commit.
type Cut []*pgx.Conn

// OpenCut connects to the cluster at socketDir, as the account that started it, and holds up no writer.
//
// PostgreSQL shares no snapshot between databases, but its transactions are numbered across
// them. So the snapshots are taken again until no commit falls between them. If commits never
// leave that much room, each database is at least as new as those named before it.
func OpenCut(ctx context.Context, socketDir string, databases ...string) (cut Cut, err error) {
	defer func() {
		if err != nil {
			cut.Close()
		}
	}()
	for _, name := range databases {
		// A database's owner could otherwise have the superuser call a function of its own.
		conn, err := pgx.Connect(ctx, (&Cluster{socketDir: socketDir}).url(url.User(superuser), name)+"&search_path=pg_catalog")
		if err != nil {
			return cut, fmt.Errorf("connect to the database %s: %w", name, err)
		}
		cut = append(cut, conn)
	}
	for deadline := time.Now().Add(cutPatience); ; {
		seen := make([]string, len(cut))
		for _, conn := range cut {
			if _, err := conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
				return cut, err
			}
		}
		for i, conn := range cut {
			if err := conn.QueryRow(ctx, "SELECT pg_current_snapshot()::text").Scan(&seen[i]); err != nil {
				return cut, err
			}
		}
		if len(slices.Compact(seen)) == 1 || time.Now().After(deadline) {
			return cut, nil
		}
		for _, conn := range cut {
			if _, err := conn.Exec(ctx, "ROLLBACK"); err != nil {
				return cut, err
			}
		}
	}
}

// Close lets PostgreSQL vacuum what the cut could see.
func (c Cut) Close() {
	for _, conn := range c {
		_ = conn.Close(context.Background())
	}
}
