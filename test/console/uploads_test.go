package console

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/glovebox-dev/glovebox/internal/audit"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// uploads writes a task's numbered `file.written` entries straight into the ledger's tree.
// By way of the API and the bus, they would hold up every other tenant's events.
type uploads struct {
	ledger *pgxpool.Pool
	tenant string
	task   *v1.Task
	added  int
}

func (u *uploads) add(ctx context.Context, count int) error {
	return pgx.BeginFunc(ctx, u.ledger, func(tx pgx.Tx) error {
		// The ledger takes the same lock to add to this log.
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, u.tenant); err != nil {
			return err
		}
		var size int64
		if err := tx.QueryRow(ctx, `SELECT max(number) + 1 FROM entries WHERE tenant = $1`, u.tenant).Scan(&size); err != nil {
			return err
		}
		made := map[int64][]byte{}
		stored := tlog.HashReaderFunc(func(indexes []int64) (found []tlog.Hash, _ error) {
			for _, index := range indexes {
				number, level := audit.Locate(index)
				hashes := made[number]
				if number < size {
					if err := tx.QueryRow(ctx, `SELECT hashes FROM entries WHERE tenant = $1 AND number = $2`, u.tenant, number).Scan(&hashes); err != nil {
						return nil, err
					}
				}
				found = append(found, tlog.Hash(hashes[level*tlog.HashSize:]))
			}
			return found, nil
		})
		rows := make([][]any, count)
		for i := range rows {
			e := u.next(size + int64(i))
			payload, err := e.Payload()
			if err != nil {
				return err
			}
			hashes, err := tlog.StoredHashes(e.Number, payload, stored)
			if err != nil {
				return err
			}
			for _, hash := range hashes {
				made[e.Number] = append(made[e.Number], hash[:]...)
			}
			rows[i] = []any{e.Tenant, e.Number, e.ID, e.Time, e.Type, e.KeyID, e.TaskID, "", "", made[e.Number], payload}
		}
		columns := []string{"tenant", "number", "id", "time", "type", "key_id", "task_id", "sandbox_id", "run_id", "hashes", "payload"}
		_, err := tx.CopyFrom(ctx, pgx.Identifier{"entries"}, columns, pgx.CopyFromRows(rows))
		return err
	})
}

func (u *uploads) next(number int64) *audit.Entry {
	part := u.added
	u.added++
	return &audit.Entry{
		Number: number, Tenant: u.tenant, ID: ids.Event.New(), Type: "file.written", Source: "api", KeyID: u.task.KeyId, TaskID: u.task.Id,
		Time:    u.task.CreatedAt.AsTime().Truncate(time.Second).Add(time.Duration(part)*time.Second - 30*time.Hour),
		Details: map[string]string{"path": fmt.Sprintf("/work/part-%06d.csv", part), "bytes": fmt.Sprint(1000 + part%9000), "outcome": "done"},
	}
}
