package database

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// CheckOf refuses a database that lacks a table which a service has always had, so that its migrations go into no other's.
func CheckOf(ctx context.Context, url, service, table string) error {
	pool, err := pgxpool.New(ctx, url)
	if err != nil {
		return fmt.Errorf("read the database URL: %w", err)
	}
	defer pool.Close()
	var found bool
	if err := pool.QueryRow(ctx, `SELECT to_regclass($1::text) IS NOT NULL`, table).Scan(&found); err != nil {
		return fmt.Errorf("connect to the database: %w", err)
	} else if !found {
		return fmt.Errorf("this is not the database of the service %s: it has no table %s", service, table)
	}
	return nil
}
