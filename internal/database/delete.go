package database

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"
)

// DeleteAll deletes the rows that meet a condition, a few in each transaction, so that
// a call which is cut short has got somewhere. The table and the condition are SQL.
func DeleteAll(ctx context.Context, pool *pgxpool.Pool, table, condition string, args ...any) error {
	const batch = 2000
	statement := fmt.Sprintf(`DELETE FROM %s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s WHERE %s LIMIT %d FOR UPDATE))`, table, condition, batch)
	for {
		// A row that was updated meanwhile has moved, and is left to the next statement.
		if _, err := pool.Exec(ctx, statement, args...); err != nil {
			return fmt.Errorf("delete from %s: %w", table, err)
		}
		if left, err := Exists(ctx, pool, table, condition, args...); err != nil || !left {
			return err
		}
	}
}

// Exists reports whether a row meets a condition. The table and the condition are SQL.
func Exists(ctx context.Context, pool *pgxpool.Pool, table, condition string, args ...any) (found bool, err error) {
	err = pool.QueryRow(ctx, fmt.Sprintf(`SELECT EXISTS (SELECT FROM %s WHERE %s)`, table, condition), args...).Scan(&found)
	return found, err
}
