package compute

import (
	"context"

	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// LoseAll ends every run and sandbox that is on a host as lost, in a database that no replica serves. It asks no host.
func LoseAll(ctx context.Context, st *store.Store, reason string) error {
	s := &Service{store: st, events: new(events.Log), life: ctx}
	runs, err := st.AllUnfinishedRuns(ctx)
	if err != nil {
		return err
	}
	for _, row := range runs {
		run, err := st.GetRun(ctx, row.Tenant, row.ID)
		if err == nil {
			_, err = s.recordOutcome(run, lost(reason))
		}
		if err != nil {
			return err
		}
	}
	sandboxes, err := st.AllLiveSandboxes(ctx)
	if err != nil {
		return err
	}
	for _, row := range sandboxes {
		if err := s.endSandbox(row.Sandbox, endingLost, "", idempotency.Claim{}); err != nil {
			return err
		}
	}
	return nil
}
