package compute

import (
	"context"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// budgetsOf returns those of a sandbox's task and tenant.
func budgetsOf(row *db.GetSandboxStandingRow) []store.Budget {
	tenant := row.Sandbox.Tenant
	return []store.Budget{
		{Tenant: tenant, TaskID: row.Sandbox.TaskID, Amount: row.TaskBudget, State: row.TaskBudgetState},
		{Tenant: tenant, Amount: row.TenantBudget, State: row.TenantBudgetState},
	}
}

// spentBudget returns the budget that has stopped a sandbox's task or tenant, if one has.
func spentBudget(row *db.GetSandboxStandingRow) (store.Budget, bool) {
	for _, budget := range budgetsOf(row) {
		if budget.State == store.BudgetStopped {
			return budget, true
		}
	}
	return store.Budget{}, false
}

// blameBudget makes the message of a run that a budget killed say so. Its host knows only that it was killed.
func (s *Service) blameBudget(run db.Run, result *hostv1.Result) {
	if result.Ending != endingKilled {
		return
	}
	ctx, cancel := context.WithTimeout(s.life, callTimeout)
	defer cancel()
	if row, err := s.store.GetSandboxStanding(ctx, run.Tenant, run.SandboxID); err == nil {
		if budget, spent := spentBudget(&row); spent {
			result.Message = phrase.SandboxKilled + ", because " + budget.Reason()
		}
	}
}
