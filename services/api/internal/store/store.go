// Package store is the API's PostgreSQL database: its migrations, its
// statements (in queries/, compiled by sqlc into db/) and its connections.
package store

import (
	"context"
	"embed"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Migrations has the folder `migrations`.
func Migrations() embed.FS { return migrations }

// Store runs statements, each in its own transaction unless inside [Store.Tx].
type Store struct {
	*db.Queries
	pool *pgxpool.Pool
}

// Open connects and brings the schema up to date. Several replicas may do so at once.
func Open(ctx context.Context, url string) (*Store, error) {
	pool, err := database.Open(ctx, url, migrations)
	if err != nil {
		return nil, err
	}
	return &Store{Queries: db.New(pool), pool: pool}, nil
}

// Pool is for what keeps statements of its own.
func (s *Store) Pool() *pgxpool.Pool { return s.pool }

// Tx runs do in one transaction, which it commits unless do fails.
func (s *Store) Tx(ctx context.Context, do func(*db.Queries) error) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return do(s.WithTx(tx)) })
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Close waits for running statements and closes the connections.
func (s *Store) Close() { s.pool.Close() }

// NoRow reports whether a statement found nothing.
func NoRow(err error) bool { return errors.Is(err, pgx.ErrNoRows) }

// Find is the way from an id or a name that a caller gave to a row, and it looks in one tenant.
func Find[Row any](ctx context.Context, get func(ctx context.Context, tenant, key string) (Row, error), valid func(string) bool, noun, tenant, key string) (row Row, err error) {
	if !valid(key) {
		return row, fault.NotFound(noun, key)
	}
	if row, err = get(ctx, tenant, key); NoRow(err) {
		err = fault.NotFound(noun, key)
	}
	return row, err
}

// Duplicate reports whether a statement broke a unique constraint.
func Duplicate(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && refusal.Code == "23505"
}
