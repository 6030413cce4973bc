package calls

import (
	"context"
	"errors"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	sweepEvery = 2 * time.Second
	purgeEvery = time.Minute
	// keepFor is how long a call stays in its task's history. The audit log keeps it.
	keepFor = 7 * 24 * time.Hour
)

// Sweep ends the calls of a tool layer that has died, until ctx ends.
func (s *Service) Sweep(ctx context.Context) {
	pace.Repeat(ctx, sweepEvery, "tool calls were not swept", func(ctx context.Context) error {
		lapsed, err := s.Store.LapsedCalls(ctx)
		for _, call := range lapsed {
			err = errors.Join(err, s.sweep(ctx, call))
		}
		return err
	})
}

// sweep leaves a write that was under way to the gate, whose own lease makes its outcome unknown.
func (s *Service) sweep(ctx context.Context, call db.LapsedCallsRow) error {
	outcome := "abandoned"
	if call.Verdict == goAhead {
		outcome = "lost"
	}
	defer s.Events.Nudge()
	swept, err := s.Store.SweepCall(ctx, db.SweepCallParams{Tenant: call.Tenant, ID: call.ID, Verdict: call.Verdict, Outcome: outcome, Event: finished(outcome, nil)})
	if store.NoRow(err) {
		return nil
	} else if err != nil || call.Verdict == goAhead {
		return err
	}
	return s.returnGrant(ctx, db.Call{Tenant: call.Tenant, ID: call.ID, TaskID: swept.TaskID, ApprovalID: swept.ApprovalID})
}

// Purge deletes old calls until ctx ends.
func (s *Service) Purge(ctx context.Context) {
	pace.Repeat(ctx, purgeEvery, "old tool calls were not purged", func(ctx context.Context) error {
		for {
			if deleted, err := s.Store.PurgeCalls(ctx, time.Now().Add(-keepFor)); err != nil || deleted == 0 {
				return err
			}
		}
	})
}
