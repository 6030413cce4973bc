package console

import (
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const longTaskEvents = 100_000

// The test has an instance of its own, since other tests' events would wait behind its long task.
func TestTrajectory(t *testing.T) {
	t.Parallel()
	scene, instance := ownScene(t)
	tenant := scene.newTenant(t)
	tasks := seedTasks(t, instance.RunPath("db"), tenant)
	scene.play(t, "trajectory", append(tasks, within(tenant))...)
}

// seedTasks makes a long task, and one whose entries the database's owner has changed. It returns the variables that name them.
func seedTasks(t *testing.T, sockets string, tenant *stack.Tenant) []string {
	ctx := t.Context()
	open := func(database string) *pgx.Conn {
		conn, err := pgx.Connect(ctx, "postgres://cluster_owner@/"+database+"?sslmode=disable&host="+sockets)
		stack.Check(t, err)
		t.Cleanup(func() { _ = conn.Close(ctx) })
		return conn
	}
	api, ledger := open("api"), open("ledger")

	// Events go where the API keeps those that the ledger has yet to confirm, and take the usual way from there.
	var rows [][]any
	began := time.Now().Add(-30 * time.Hour)
	newTask := func(name string, events int) string {
		task, err := tenant.CreateTask(ctx, &v1.CreateTaskRequest{Name: name})
		stack.Check(t, err)
		for i := range events {
			rows = append(rows, []any{len(rows) - 2*longTaskEvents, ledgerlink.Encode(&v1.Event{
				Type: "file.written", Tenant: tenant.Name, TaskId: task.Id, KeyId: task.KeyId, Time: timestamppb.New(began.Add(time.Duration(i) * time.Second)),
				Details: map[string]string{"path": fmt.Sprintf("/work/part-%06d.csv", i), "bytes": fmt.Sprint(1000 + i%9000), "outcome": "done"},
			})})
		}
		return task.Id
	}
	forged, long := newTask("Reconcile invoices", 3), newTask("Crawl the archive", longTaskEvents)
	_, err := api.CopyFrom(ctx, pgx.Identifier{"unconfirmed"}, []string{"position", "event"}, pgx.CopyFromRows(rows))
	stack.Check(t, err)
	// Each step is a condition of its own, so that a slow machine has time for all.
	for logged := 10_000; logged <= longTaskEvents; logged += 10_000 {
		stack.Eventually(t, func() error {
			return ledger.QueryRow(ctx, `SELECT FROM entries WHERE tenant = $1 AND number = $2`, tenant.Name, logged).Scan()
		})
	}
	stack.Eventually(t, func() error {
		return api.QueryRow(ctx, `SELECT WHERE NOT EXISTS (SELECT FROM unconfirmed)`).Scan()
	})

	for path, change := range map[string]string{
		"part-000000": `payload = replace(convert_from(payload, 'UTF8'), 'part-000000', 'harmless')::bytea`,
		"part-000001": `type = 'file.read'`,
	} {
		_, err := ledger.Exec(ctx, `UPDATE entries SET `+change+` WHERE task_id = $1 AND task_id <> '' AND position($2 IN payload) > 0`, forged, []byte(path))
		stack.Check(t, err)
	}
	return []string{"LONG_TASK=" + long, "FORGED_TASK=" + forged}
}
