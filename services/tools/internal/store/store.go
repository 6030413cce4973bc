// Package store is the tool layer's PostgreSQL database: its migrations, its
// statements (in queries/, compiled by sqlc into db/) and its connections.
package store

import (
	"context"
	"embed"
	"errors"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrations has the folder `migrations`.
func Migrations() embed.FS { return migrations }

// Store runs statements, each in its own transaction unless inside [Store.Tx].
type Store struct {
	*db.Queries
	pool *pgxpool.Pool
	// turns has a channel for each tenant, which its one running change fills.
	turns sync.Map
}

// Open connects and brings the schema up to date. Several replicas may do so at once.
func Open(ctx context.Context, url string) (*Store, error) {
	pool, err := database.Open(ctx, url, migrations)
	if err != nil {
		return nil, err
	}
	return &Store{Queries: db.New(pool), pool: pool}, nil
}

// Pool is for what watches the connections.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Tx runs do in one transaction, which it commits unless do fails.
func (s *Store) Tx(ctx context.Context, do func(*db.Queries) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return do(s.WithTx(tx)) })
}

// Change is [Store.Tx] after every earlier change of the tenant, and before any later one.
func (s *Store) Change(ctx context.Context, tenant string, do func(*db.Queries) error) error {
	// Changes wait here first, so that one tenant's do not take every connection.
	stored, _ := s.turns.LoadOrStore(tenant, make(chan struct{}, 1))
	turn := stored.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	return s.Tx(ctx, func(q *db.Queries) error {
		if err := q.LockTenant(ctx, tenant); err != nil {
			return err
		}
		return do(q)
	})
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Close waits for running statements and closes the connections.
func (s *Store) Close() { s.pool.Close() }

// NoRow reports whether a statement found nothing.
func NoRow(err error) bool { return errors.Is(err, pgx.ErrNoRows) }
