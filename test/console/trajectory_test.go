package console

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	longTaskEvents = 100_000
	floodEvents    = 2000
)

func TestTrajectory(t *testing.T) {
	t.Parallel()
	tenant := sharedScene(t).newTenant(t)
	ledger, err := pgxpool.New(t.Context(), "postgres://cluster_owner@/ledger?sslmode=disable&host="+stack.Shared(t).RunPath("db"))
	stack.Check(t, err)
	t.Cleanup(ledger.Close)
	newTask := func(name string, events int) *uploads {
		task, err := tenant.CreateTask(t.Context(), &v1.CreateTaskRequest{Name: name})
		stack.Check(t, err)
		stack.Eventually(t, func() error {
			return ledger.QueryRow(t.Context(), `SELECT FROM entries WHERE task_id = $1 AND task_id <> ''`, task.Id).Scan()
		})
		log := &uploads{ledger: ledger, tenant: tenant.Name, task: task}
		stack.Check(t, log.add(t.Context(), events))
		return log
	}
	forged := newTask("Reconcile invoices", 6)
	stack.Check(t, tamper(t.Context(), forged))
	long := newTask("Crawl the archive", longTaskEvents)

	flood := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := long.add(r.Context(), floodEvents); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}))
	t.Cleanup(flood.Close)
	play(t, "trajectory proofs long-task", within(tenant), "FORGED_TASK="+forged.task.Id, "LONG_TASK="+long.task.Id, "FLOOD="+flood.URL)
}

// tamper drops the log's payloads up to the first upload, as retention does, and then changes the next four as the database's owner could.
func tamper(ctx context.Context, u *uploads) error {
	var first int64
	err := u.ledger.QueryRow(ctx, `SELECT min(number) FROM entries WHERE tenant = $1 AND type = 'file.written'`, u.tenant).Scan(&first)
	if err != nil {
		return err
	}
	const replace = `UPDATE entries SET payload = overlay(payload PLACING %s::bytea FROM position('part-'::bytea IN payload)) WHERE number = $2::bigint + %d`
	for _, change := range []string{
		`UPDATE entries SET payload = NULL WHERE number <= $2`,
		`UPDATE logs SET dropped = $2::bigint + 1 WHERE true`,
		fmt.Sprintf(replace, `'harmless'`, 1),
		`UPDATE entries SET type = 'file.read' WHERE number = $2::bigint + 2`,
		`UPDATE entries SET payload = NULL WHERE number = $2::bigint + 3`,
		fmt.Sprintf(replace, `'\xff'`, 4),
	} {
		if _, err := u.ledger.Exec(ctx, change+` AND tenant = $1`, u.tenant, first); err != nil {
			return fmt.Errorf("%s: %w", change, err)
		}
	}
	return nil
}
