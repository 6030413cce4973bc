package erasure

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/database"
)

// rows are those of one table that belong to the tenant $1.
type rows struct{ table, condition string }

const own = "tenant = $1"

// underWay is what the sweepers end, each with its event.
var underWay = []rows{
	{"sandboxes", own + " AND ended_at IS NULL"},
	{"runs", own + " AND finished_at IS NULL"},
	{"calls", own + " AND outcome = ''"},
}

// withObjects name something in a bucket or a secret store. Their own purges delete that first, and then the row.
var withObjects = []rows{
	{"artifacts", own},
	{"snapshots", own},
	{"volumes", own},
	{"volume_contents", own},
	{"layers", own},
	{"webhooks", own},
	{"secrets", own},
	{"secret_leases", own},
	{"secret_discards", own},
}

// plain are deleted here, in this order. The deletion's own transaction takes inputs, policies and members.
var plain = []rows{
	{"artifacts", own + " AND state IN ('rejected', 'expired') AND NOT in_staging"},
	{"outputs", "run_id IN (SELECT id FROM runs WHERE tenant = $1 AND has_output)"},
	{"runs", own + " AND finished_at IS NOT NULL"},
	{"executions", own},
	{"e2b_sandboxes", own},
	{"previews", own},
	{"departures", own},
	{"sandboxes", own + " AND ended_at IS NOT NULL"},
	{"calls", own + " AND outcome <> ''"},
	{"task_names", "key_id IN (SELECT id FROM keys WHERE tenant = $1)"},
	{"tasks", own},
	// These two also reach what was put before the API moved to Vault.
	{"secret_values", own},
	{"secret_discards", own + " AND store = 'embedded' AND erase_at <= now()"},
}

func (s *Service) deleteRows(ctx context.Context, tenant string) error {
	for _, r := range plain {
		if err := database.DeleteAll(ctx, s.Store.Pool(), r.table, r.condition, tenant); err != nil {
			return err
		}
	}
	return s.Store.BlankTenant(ctx, tenant)
}

func (s *Service) firstWithRows(ctx context.Context, among []rows, tenant string) (table string, err error) {
	for _, r := range among {
		if found, err := database.Exists(ctx, s.Store.Pool(), r.table, r.condition, tenant); err != nil || found {
			return "the table " + r.table, err
		}
	}
	return "", nil
}
