package console

import (
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/ledgerlink"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestOverviewAndUsage(t *testing.T) {
	t.Parallel()
	play(t, "overview usage", "BUSY_TENANT="+seedSpend(t))
}

// seedSpend makes a tenant whose ten tasks have cost 1 to 10 dollars, and returns its name.
func seedSpend(t *testing.T) string {
	const cpuMsPerDollar = 72_000_000
	tenant := sharedScene(t).newTenant(t)
	api, err := pgx.Connect(t.Context(), "postgres://cluster_owner@/api?sslmode=disable&host="+stack.Shared(t).RunPath("db"))
	stack.Check(t, err)
	defer func() { _ = api.Close(t.Context()) }()
	for dollars := 1; dollars <= 10; dollars++ {
		task, err := tenant.CreateTask(t.Context(), &v1.CreateTaskRequest{Name: fmt.Sprint("Batch ", dollars)})
		stack.Check(t, err)
		// The API sends the ledger whatever that has yet to confirm.
		_, err = api.Exec(t.Context(), `INSERT INTO unconfirmed (position, event) VALUES ($1, $2)`, -dollars, ledgerlink.Encode(&v1.Event{
			Type: "usage.recorded", Tenant: tenant.Name, TaskId: task.Id, KeyId: task.KeyId, Time: timestamppb.Now(),
			Details: map[string]string{"meter": "cpu_ms", "quantity": fmt.Sprint(dollars * cpuMsPerDollar)},
		}))
		stack.Check(t, err)
	}
	return tenant.Name
}
